package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

// A place is where in its document an object stands.
type place struct {
	document document.Document
	path     []any
}

func (p place) in(steps ...any) place {
	return place{p.document, slices.Concat(p.path, steps)}
}

func (p place) line() int { return p.document.Line(p.path...) }

func (p place) fail(format string, args ...any) *document.Error {
	return &document.Error{Line: p.line(), Reason: fmt.Sprintf(format, args...)}
}

// An identity leaves out the version: every version serves the same object.
type identity struct{ group, kind, namespace, name string }

// collect adds the object, or the objects of the list, that value is.
func (o *output) collect(at place, value any, list map[string]any) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		return o.collectEach(at, value, nil)
	case map[string]any:
		inheritType(value, list)
		if isList(value) {
			return o.collectList(at, value)
		}
		return o.add(at, value)
	}
	return at.fail("the document is not an object: it needs apiVersion, kind and metadata.name")
}

func (o *output) collectEach(at place, items []any, list map[string]any) error {
	for i, item := range items {
		if err := o.collect(at.in(i), item, list); err != nil {
			return err
		}
	}
	return nil
}

// isList tells a ConfigMapList from a custom kind such as AllowList by its name.
func isList(fields map[string]any) bool {
	kind, _ := fields["kind"].(string)
	metadata, _ := fields["metadata"].(map[string]any)
	_, hasItems := fields["items"]
	return kind == "List" || (strings.HasSuffix(kind, "List") && hasItems && metadata["name"] == nil)
}

func (o *output) collectList(at place, list map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(list)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			fault := at.in(key).fail("a List holds its objects in items and has no such field")
			fault.Quote = key
			return fault
		}
	}
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return at.in("items").fail("items must be a list")
	}
	return o.collectEach(at.in("items"), items, list)
}

// inheritType allows for API servers, which leave the type off a list's items.
func inheritType(item, list map[string]any) {
	kind, _ := list["kind"].(string)
	if kind = strings.TrimSuffix(kind, "List"); kind != "" && item["kind"] == nil && item["apiVersion"] == nil {
		item["apiVersion"], item["kind"] = list["apiVersion"], kind
	}
}

func (o *output) add(at place, fields map[string]any) error {
	j := o.job
	object := Object{Source: o.source.Name, Line: o.sourceLine(at.line()), Keep: o.source.Keep, Wave: o.source.Wave}
	if fault := (manifest{at, fields}).read(&object); fault != nil {
		return fault
	}
	if len(j.objects) == MaxObjects {
		return at.fail("the render has more than the limit of %d objects; split the bundle", MaxObjects)
	}
	id := identity{groupOf(object.APIVersion), object.Kind, cmp.Or(object.Namespace, j.namespace), object.Name}
	if i, seen := j.seen[id]; seen {
		first := j.objects[i]
		return at.fail("duplicate object: %s %s is defined twice, first in %s at line %d",
			id.kind, strings.TrimPrefix(object.Namespace+"/"+id.name, "/"), first.Source, first.Line)
	}
	if o.source.Secret {
		j.deriveSecrets(fields)
	}
	var err error
	if object.JSON, err = canonical(fields); err != nil {
		return err
	}
	if j.progress.bytes.Add(int64(len(object.JSON))) > MaxBytes {
		return errTooLarge
	}
	j.progress.objects.Add(1)
	j.seen[id] = len(j.objects)
	j.objects = append(j.objects, object)
	return nil
}

// deriveSecrets takes all but an object's identity, which is public.
func (j *job) deriveSecrets(fields map[string]any) {
	metadata, _ := fields["metadata"].(map[string]any)
	for key, value := range metadata {
		if key != "name" && key != "namespace" {
			j.secrets.Derive(value)
		}
	}
	for key, value := range fields {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			j.secrets.Derive(value)
		}
	}
}

func groupOf(apiVersion string) string {
	return apiVersion[:max(0, strings.IndexByte(apiVersion, '/'))]
}

func canonical(fields map[string]any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, errors.Wrap(err, "cannot encode an object")
	}
	return out.Bytes()[:out.Len()-1], nil // Without the newline.
}
