package apply

import (
	"bytes"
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
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// unprintable matches what JSON may hold as it is, and the YAML parser that reads an apply refuses or folds.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// An Object is a rendered object as it is to be on the cluster.
type Object struct {
	ID   inventory.ID
	JSON []byte
	// Content is a digest of JSON.
	Content [sha256.Size]byte
	Keep    bool
	// Ignore holds JSON pointers to the fields that keep their live value.
	Ignore []string
}

// Digest changes whenever the object has to be applied again. It is never zero.
func (o Object) Digest() uint64 {
	sum := o.Content
	if o.Keep || len(o.Ignore) > 0 {
		sum = sha256.Sum256(fmt.Appendf(sum[:], "%t%q", o.Keep, o.Ignore))
	}
	return max(binary.BigEndian.Uint64(sum[:]), 1)
}

// A tree is decoded JSON whose numbers keep their digits.
type tree = map[string]any

func decodeTree(data []byte) (tree, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded tree
	err := decoder.Decode(&decoded)
	return decoded, errors.Wrap(err, "cannot decode the object")
}

// branch returns the map under a key, which it makes if there is none.
func branch(parent tree, key string) tree {
	child, ok := parent[key].(tree)
	if !ok {
		child = tree{}
		parent[key] = child
	}
	return child
}

// A precondition is the state of an object that a write was decided on.
type precondition struct{ uid, version string }

// absent makes an apply a create. No object has so low a version, and the server ignores it on a new one.
var absent = precondition{version: "1"}

// body returns what is sent to apply o. current is the live object, where ignored fields are to be read from it.
func (o Object) body(holder Holder, own bool, current tree, on precondition) ([]byte, error) {
	object, err := decodeTree(o.JSON)
	if err != nil {
		return nil, err
	}
	dropPlaceholders(o.ID, object)
	if current != nil {
		keepLive(o.ID, o.Ignore, object, current)
	}
	metadata := branch(object, "metadata")
	for _, key := range []string{"managedFields", "creationTimestamp", "generation", "uid", "resourceVersion", "namespace"} {
		delete(metadata, key)
	}
	for key, value := range map[string]string{"name": o.ID.Name, "namespace": o.ID.Namespace, "uid": on.uid, "resourceVersion": on.version} {
		if value != "" {
			metadata[key] = value
		}
	}
	o.mark(metadata, holder, own)
	encoded, err := json.Marshal(object)
	return escapeUnprintable(encoded), errors.Wrap(err, "cannot encode the object")
}

// mark replaces any marks that came with a manifest that was read from a cluster.
func (o Object) mark(metadata tree, holder Holder, own bool) {
	labels, annotations := branch(metadata, "labels"), branch(metadata, "annotations")
	for _, keys := range []tree{labels, annotations} {
		maps.DeleteFunc(keys, func(key string, _ any) bool { return isMark(key) })
	}
	labels[holder.Label] = labelValue(o.ID)
	if own {
		annotations[ownership.AnnotationOwner] = holder.Mark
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

// dropPlaceholders leaves out the fields that manifests carry for a controller to fill in, which would start a fight.
func dropPlaceholders(id inventory.ID, object tree) {
	switch kindOf(id) {
	case clusterRoleKind:
		if object["aggregationRule"] != nil {
			delete(object, "rules")
		}
	case mutatingWebhookKind, validatingWebhookKind:
		webhooks, _ := object["webhooks"].([]any)
		for _, webhook := range webhooks {
			dropEmptyAuthority(webhook, "clientConfig")
		}
	case crdKind:
		dropEmptyAuthority(object, "spec", "conversion", "webhook", "clientConfig")
	case apiServiceKind:
		dropEmptyAuthority(object, "spec")
	}
}

func dropEmptyAuthority(node any, path ...string) {
	const newline = "Cg=="
	found, _ := lookUp(node, path)
	if config, ok := found.(tree); ok && (config["caBundle"] == nil || config["caBundle"] == "" || config["caBundle"] == newline) {
		delete(config, "caBundle")
	}
}
