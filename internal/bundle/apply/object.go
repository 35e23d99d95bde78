package apply

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// unprintable matches characters that JSON allows unescaped, but that the server's YAML parser refuses or folds in an apply.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// An Object is the desired state of one object.
type Object struct {
	ID   inventory.ID
	JSON []byte
	// ContentDigest is the SHA-256 of JSON.
	ContentDigest [sha256.Size]byte
	Keep          bool
	// Ignore holds JSON pointers to the fields that keep their live value.
	Ignore []string
	// Applied means that the live object once matched this very render, so Compare has only its values to check.
	Applied bool
	// HookRun is set for a hook, from the function of that name.
	HookRun string
}

// Digest changes whenever the object has to be applied again. It is never zero.
func (o Object) Digest() uint64 {
	sum := o.ContentDigest
	if o.Keep || len(o.Ignore) > 0 {
		sum = sha256.Sum256(fmt.Appendf(sum[:], "%t%q", o.Keep, o.Ignore))
	}
	return max(binary.BigEndian.Uint64(sum[:]), 1)
}

func decodeObject(data []byte) (jsontree.Object, error) {
	object, err := jsontree.Decode(data)
	return object, errors.Wrap(err, "cannot decode the object")
}

// A precondition is the UID and resource version that an object must have for a write to succeed.
type precondition struct{ uid, version string }

// mustNotExist makes an apply fail unless it creates the object: no existing object has version 1, and a create ignores the version.
var mustNotExist = precondition{version: "1"}

// desired returns the object as the bundle sends it. Ignored fields are copied from current, the live object, unless that is nil.
func (o Object) desired(owner Owner, own bool, current jsontree.Object) (jsontree.Object, error) {
	object, err := decodeObject(o.JSON)
	if err != nil {
		return nil, err
	}
	dropPlaceholders(o.ID, object)
	dropNulls(o.ID, object)
	if current != nil {
		copyIgnoredFields(o.ID, o.Ignore, object, current)
	}
	normalize(o.ID, object)
	metadata := jsontree.Ensure(object, "metadata")
	for _, key := range []string{"managedFields", "creationTimestamp", "generation", "uid", "resourceVersion", "namespace"} {
		delete(metadata, key)
	}
	if metadata["name"] = o.ID.Name; o.ID.Namespace != "" {
		metadata["namespace"] = o.ID.Namespace
	}
	o.mark(metadata, owner, own)
	return object, nil
}

// encode returns a request body that holds an object and a precondition.
func encode(object jsontree.Object, on precondition) ([]byte, error) {
	object, metadata := maps.Clone(object), maps.Clone(jsontree.Ensure(object, "metadata"))
	object["metadata"] = metadata
	for key, value := range map[string]string{"uid": on.uid, "resourceVersion": on.version} {
		if value != "" {
			metadata[key] = value
		}
	}
	encoded, err := json.Marshal(object)
	return escapeUnprintable(encoded), errors.Wrap(err, "cannot encode the object")
}

// mark sets the bundle's marks. It first removes any that the manifest has, as one exported from a cluster would.
func (o Object) mark(metadata jsontree.Object, owner Owner, own bool) {
	labels, annotations := jsontree.Ensure(metadata, "labels"), jsontree.Ensure(metadata, "annotations")
	for _, keys := range []jsontree.Object{labels, annotations} {
		maps.DeleteFunc(keys, func(key string, _ any) bool { return isMark(key) })
	}
	labels[owner.Label] = labelValue(o.ID)
	if own {
		annotations[ownership.AnnotationOwner] = owner.Mark
	}
	if delete(annotations, annotationHookRun); o.HookRun != "" {
		annotations[annotationHookRun] = o.HookRun
	}
	if o.Keep {
		annotations[render.AnnotationKeep] = strconv.FormatBool(true)
	}
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
}

func escapeUnprintable(encoded []byte) []byte {
	if !slices.ContainsFunc(encoded, func(b byte) bool { return b >= 0x7f }) {
		return encoded
	}
	return unprintable.ReplaceAllFunc(encoded, func(match []byte) []byte {
		r, _ := utf8.DecodeRune(match)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}

// dropPlaceholders removes fields that manifests leave empty for a controller to fill in. Applying them would undo its work each time.
func dropPlaceholders(id inventory.ID, object jsontree.Object) {
	switch kindOf(id) {
	case clusterRoleKind:
		if object["aggregationRule"] != nil {
			delete(object, "rules")
		}
	case mutatingWebhookKind, validatingWebhookKind:
		webhooks, _ := object["webhooks"].([]any)
		for _, webhook := range webhooks {
			dropEmptyCABundle(webhook, "clientConfig")
		}
	case crdKind:
		dropEmptyCABundle(object, "spec", "conversion", "webhook", "clientConfig")
	case apiServiceKind:
		dropEmptyCABundle(object, "spec")
	}
}

func dropEmptyCABundle(node any, path ...string) {
	const newline = "Cg=="
	found, _ := jsontree.Lookup(node, path...)
	if config, ok := found.(jsontree.Object); ok && (config["caBundle"] == nil || config["caBundle"] == "" || config["caBundle"] == newline) {
		delete(config, "caBundle")
	}
}
