package rke1plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	configKey      = "rancherKubernetesEngineConfig"
	appliedKey     = "appliedSpec"
	versionKey     = "kubernetesVersion"
	nameKey        = "name"
	descriptionKey = "description"
	labelsKey      = "labels"
	annotationsKey = "annotations"

	// Rancher gives each of its own structures a type key with this prefix.
	typeKey      = "type"
	schemaPrefix = "/v3/schemas/"
)

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// path leads from the top of a cluster to one of its fields.
type path []string

func (p path) child(key string) path { return append(slices.Clip(p), key) }

// pointer is the path as a JSON pointer.
func (p path) pointer() string {
	var b strings.Builder
	for _, key := range p {
		b.WriteString("/" + pointerEscaper.Replace(key))
	}
	return b.String()
}

func parsePointer(pointer string) path {
	p := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i := range p {
		p[i] = pointerUnescaper.Replace(p[i])
	}
	return p
}

// display is the path as the resource's spec spells it.
func (p path) display() string {
	return strings.Replace(strings.Join(p, "."), configKey, "rkeConfig", 1)
}

// normalise returns a copy made of plain JSON values, without nulls or Rancher's type keys.
func normalise(document map[string]any) (map[string]any, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the cluster")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var result map[string]any
	if err := decoder.Decode(&result); err != nil {
		return nil, errors.Wrap(err, "cannot decode the cluster")
	}
	dropNoise(result)
	return result, nil
}

func dropNoise(value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			if child == nil || isTypeMarker(key, child) {
				delete(v, key)
			}
			dropNoise(child)
		}
	case []any:
		for _, item := range v {
			dropNoise(item)
		}
	}
}

func isTypeMarker(key string, value any) bool {
	s, _ := value.(string)
	return key == typeKey && strings.HasPrefix(s, schemaPrefix)
}

func clone(document map[string]any) map[string]any { return runtime.DeepCopyJSON(document) }

// lookup returns the value at a path through maps, or nil.
func lookup(document map[string]any, p path) any {
	var value any = document
	for _, key := range p {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// block returns the map at a path, making it if need be.
func block(document map[string]any, p path) map[string]any {
	for _, key := range p {
		child, ok := document[key].(map[string]any)
		if !ok {
			child = map[string]any{}
			document[key] = child
		}
		document = child
	}
	return document
}

// overlay merges maps and replaces everything else.
func overlay(target, source map[string]any) {
	for key, value := range source {
		if child, ok := value.(map[string]any); ok {
			overlay(block(target, path{key}), child)
		} else {
			target[key] = value
		}
	}
}

// leaves lists, as sorted pointers, the scalars, lists and empty maps of a document.
func leaves(p path, document map[string]any) []string {
	var pointers []string
	for _, key := range slices.Sorted(maps.Keys(document)) {
		child, isMap := document[key].(map[string]any)
		if isMap && (len(child) > 0 || key == configKey) {
			pointers = append(pointers, leaves(p.child(key), child)...)
		} else {
			pointers = append(pointers, p.child(key).pointer())
		}
	}
	return pointers
}

// text is a scalar as Rancher compares to it: Rancher trims strings, and
// converts between strings, numbers and booleans to suit its schema.
func text(value any) string {
	if value == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(value))
}

// fingerprint is short on purpose: it tells values apart and cannot identify one.
func fingerprint(value any) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // The value came from JSON.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}

func anyMap(source map[string]string) map[string]any {
	result := make(map[string]any, len(source))
	for key, value := range source {
		result[key] = value
	}
	return result
}

func stringMap(value any) map[string]string {
	source, _ := value.(map[string]any)
	result := make(map[string]string, len(source))
	for key, item := range source {
		result[key], _ = item.(string)
	}
	return result
}
