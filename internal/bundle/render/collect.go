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

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A position is the path to a value within a document. It gives errors their line number.
type position struct {
	document document.Document
	path     []any
}

func (p position) child(steps ...any) position {
	return position{p.document, slices.Concat(p.path, steps)}
}

func (p position) line() int { return p.document.Line(p.path...) }

func (p position) errorf(format string, args ...any) *document.Error {
	return &document.Error{Line: p.line(), Reason: fmt.Sprintf(format, args...)}
}

// An objectKey identifies an object, to detect duplicates. It has no API version, because
// all versions of a kind serve the same object. Hooks of different events may have the same name.
type objectKey struct {
	group, kind, namespace, name string
	event                        HookEvent
}

func (j *job) keyOf(r Ref) objectKey {
	return objectKey{group: groupOf(r.APIVersion), kind: r.Kind, namespace: cmp.Or(r.Namespace, j.namespace), name: r.Name}
}

func isCRD(o Object) bool {
	return o.Kind == "CustomResourceDefinition" && groupOf(o.APIVersion) == "apiextensions.k8s.io"
}

// collect adds value to the job's objects, or its items if it is an array or a List.
// list is the List that contains value, or nil.
func (o *output) collect(pos position, value any, list map[string]any) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		return o.collectEach(pos, value, nil)
	case map[string]any:
		inheritType(value, list)
		if isList(value) {
			return o.collectList(pos, value)
		}
		return o.add(pos, value)
	}
	return pos.errorf("the document is not an object: it needs apiVersion, kind and metadata.name")
}

func (o *output) collectEach(pos position, items []any, list map[string]any) error {
	for i, item := range items {
		if err := o.collect(pos.child(i), item, list); err != nil {
			return err
		}
	}
	return nil
}

// isList reports whether fields is a List or a typed list such as ConfigMapList. A custom kind that
// only ends in List, such as AllowList, differs from those in having a metadata.name.
func isList(fields map[string]any) bool {
	kind, _ := fields["kind"].(string)
	metadata, _ := fields["metadata"].(map[string]any)
	_, hasItems := fields["items"]
	return kind == "List" || (strings.HasSuffix(kind, "List") && hasItems && metadata["name"] == nil)
}

func (o *output) collectList(pos position, list map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(list)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			docErr := pos.child(key).errorf("a List holds its objects in items and has no such field")
			docErr.Quote = key
			return docErr
		}
	}
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return pos.child("items").errorf("items must be a list")
	}
	return o.collectEach(pos.child("items"), items, list)
}

// inheritType gives an item without a type that of its typed list. API servers omit it from items.
func inheritType(item, list map[string]any) {
	kind, _ := list["kind"].(string)
	if kind = strings.TrimSuffix(kind, "List"); kind != "" && item["kind"] == nil && item["apiVersion"] == nil {
		item["apiVersion"], item["kind"] = list["apiVersion"], kind
	}
}

// add patches one object, and stores it unless a patch deletes it or it is a hook to leave out.
// Validation comes last, so a patch can mend a vendor's object, and a hook may have a generated name.
func (o *output) add(pos position, fields map[string]any) error {
	j, source := o.job, o.source
	object := Object{Source: source.Name, Line: o.sourceLine(pos.line()), Keep: source.Keep, Recreate: source.Recreate, Wave: source.Wave}
	fields, patches, err := j.patcher.apply(fields, object)
	if err != nil || fields == nil {
		return err
	}
	if o.release != nil {
		if !o.placeInChart(&object, fields) {
			return nil
		}
	} else if !source.AllHooks && isSkippedHook(fields) {
		j.skippedHooks = append(j.skippedHooks, describe(patch.Identify(fields)))
		return nil
	}
	err = o.store(pos, object, fields)
	if docErr := (*document.Error)(nil); len(patches) > 0 && errors.As(err, &docErr) {
		docErr.Reason = "after " + abbreviate.List(patches, maxNamed) + ": " + docErr.Reason
	}
	return err
}

// store validates and normalizes one object, checks the limits, and appends it to the job's objects.
func (o *output) store(pos position, object Object, fields map[string]any) error {
	j := o.job
	status, owners := fields["status"], jsontree.Get(fields, "metadata", "ownerReferences")
	if docErr := (manifest{pos, fields}).normalize(&object); docErr != nil {
		return docErr
	}
	if o.source.ForValidation {
		restoreValidatedFields(fields, status, owners)
	}
	// Releases accepted any value here, so another one is not an error.
	if wait := jsontree.Get(fields, "metadata", "annotations", AnnotationWait); wait != nil && wait != "true" && wait != "false" {
		j.invalidWaits = append(j.invalidWaits, describe(patch.Identify(fields)))
	}
	if len(j.objects) == MaxObjects {
		return pos.errorf("the render has more than the limit of %d objects; split the bundle", MaxObjects)
	}
	if first := j.claimKeys(object); first != nil {
		if object.FromCRDs && first.Release != 0 {
			if first.FromCRDs && object.Wave < first.Wave {
				first.Wave, first.Release = object.Wave, object.Release
			}
			return nil // Subcharts often ship the same CRD, and Helm skips one that exists.
		}
		return pos.errorf("duplicate object: %s %s is defined twice, first in %s",
			object.Kind, strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"), strings.Replace(first.Origin(), " line ", " at line ", 1))
	}
	if object.Release != 0 {
		j.generator.KeepChecksums(j.generatedObject(object, fields))
	}
	if o.source.Secret {
		j.recordSecrets(fields)
	}
	var err error
	if object.JSON, err = canonicalJSON(fields); err != nil {
		return err
	}
	if j.progress.bytes.Add(int64(len(object.JSON))) > MaxBytes {
		return errTooLarge
	}
	j.progress.objects.Add(1)
	j.objects = append(j.objects, object)
	return nil
}

// claimKeys notes that o is the job's next object. If it is a duplicate, it returns the first.
func (j *job) claimKeys(o Object) *Object {
	key, events := j.keyOf(o.ref()), []HookEvent{""}
	if o.Hook != nil {
		events = o.Hook.Events
	}
	for _, key.event = range events {
		if i, seen := j.seen[key]; seen {
			return &j.objects[i]
		}
		j.seen[key] = len(j.objects)
	}
	return nil
}

// recordSecrets records every value of an object from a secret source as secret, except
// for its apiVersion, kind, namespace and name, which are public.
func (j *job) recordSecrets(fields map[string]any) {
	metadata, _ := fields["metadata"].(map[string]any)
	for key, value := range metadata {
		if key != "name" && key != "namespace" {
			j.secrets.AddDerived(value)
		}
	}
	for key, value := range fields {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			j.secrets.AddDerived(value)
		}
	}
}

func groupOf(apiVersion string) string {
	return apiVersion[:max(0, strings.IndexByte(apiVersion, '/'))]
}

// canonicalJSON encodes fields with sorted keys. Inventories store digests of these bytes, so
// they must not change between releases.
func canonicalJSON(fields map[string]any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return nil, errors.Wrap(err, "cannot encode an object")
	}
	return out.Bytes()[:out.Len()-1], nil // Without the newline.
}
