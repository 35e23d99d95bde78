package rancher

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// store converts a sent value into what Rancher stores. It drops unknown fields and nulls, trims strings and converts
// scalars. With omitEmpty, it also drops the zero value of a field that is not optional, as Rancher's Go types do.
func (all schemas) store(kind string, value any, omitEmpty bool) (any, error) {
	switch kind[0] {
	case '[':
		items, _ := value.([]any)
		stored := make([]any, len(items))
		for i, item := range items {
			var err error
			if stored[i], err = all.store(kind[1:len(kind)-1], item, omitEmpty); err != nil {
				return nil, err
			}
		}
		return stored, nil
	case '{':
		entries, _ := value.(object)
		stored := object{}
		for key, entry := range entries {
			var err error
			if stored[key], err = all.store(kind[1:len(kind)-1], entry, omitEmpty); err != nil {
				return nil, err
			}
		}
		return stored, nil
	}
	if _, isSchema := all[kind]; isSchema {
		fields, _ := value.(object)
		return all.storeFields(kind, fields, omitEmpty)
	}
	return storeScalar(kind, value)
}

func (all schemas) storeFields(schema string, sent object, omitEmpty bool) (object, error) {
	stored := object{}
	for _, f := range all[schema] {
		if sent[f.name] == nil {
			continue
		}
		value, err := all.store(f.kind, sent[f.name], omitEmpty)
		if err != nil {
			return nil, errors.Errorf("%s=InvalidFormat 422: %v", f.name, err)
		}
		if !omitEmpty || f.optional || !isEmpty(value) {
			stored[f.name] = value
		}
	}
	return stored, nil
}

func storeScalar(kind string, value any) (any, error) {
	switch kind {
	case "string":
		return strings.TrimSpace(str(value)), nil
	case "bool":
		return str(value) == "true", nil
	case "int":
		_, err := strconv.ParseInt(str(value), 10, 64)
		return json.Number(str(value)), err
	}
	return value, nil
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case object:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || value == "" || value == false || value == json.Number("0")
}

// show converts a stored object into what Rancher returns: with its type and
// the defaults of absent fields, and without secrets.
func (all schemas) show(schema string, stored object) object {
	shown := object{"type": "/v3/schemas/" + schema}
	for _, f := range all[schema] {
		value := stored[f.name]
		element := strings.Trim(f.kind, "[]")
		switch {
		case f.hidden:
		case all[f.kind] != nil && (value != nil || !f.optional):
			shown[f.name] = all.show(f.kind, child(stored, f.name))
		case all[element] != nil && value != nil:
			items, _ := value.([]any)
			list := make([]any, len(items))
			for i, item := range items {
				fields, _ := item.(object)
				list[i] = all.show(element, fields)
			}
			shown[f.name] = list
		case value != nil:
			shown[f.name] = value
		case f.fallback != nil:
			shown[f.name] = f.fallback
		}
	}
	return shown
}

// merge is a plain PUT: it merges schemas, and replaces lists and plain maps whole.
func (all schemas) merge(schema string, stored, sent object) object {
	merged := object{}
	maps.Copy(merged, stored)
	for _, f := range all[schema] {
		switch value, found := sent[f.name]; {
		case found && all[f.kind] != nil:
			merged[f.name] = all.merge(f.kind, child(stored, f.name), child(sent, f.name))
		case found:
			merged[f.name] = value
		}
	}
	return merged
}

// keepSecrets keeps the hidden fields that a replace omits, as long as the replace still has their parent object.
func (all schemas) keepSecrets(schema string, old, next object) {
	for _, f := range all[schema] {
		if f.hidden && next[f.name] == nil && old[f.name] != nil {
			next[f.name] = old[f.name]
		}
		if all[f.kind] != nil && child(next, f.name) != nil {
			all.keepSecrets(f.kind, child(old, f.name), child(next, f.name))
		}
	}
}

// keepRegistryPasswords keeps a password only while its registry's URL and user stay the same.
func keepRegistryPasswords(old, next object) {
	before, _ := old["privateRegistries"].([]any)
	after, _ := next["privateRegistries"].([]any)
	for _, b := range before {
		for _, a := range after {
			was, _ := b.(object)
			if is, _ := a.(object); is["password"] == nil && was["password"] != nil && is["url"] == was["url"] && is["user"] == was["user"] {
				is["password"] = was["password"]
			}
		}
	}
}

// ensure returns the object at a path, and creates it if it is missing.
func ensure(o object, path ...string) object {
	for _, key := range path {
		if child(o, key) == nil {
			o[key] = object{}
		}
		o = child(o, key)
	}
	return o
}
