package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// A fieldDiff is a field whose live value is not the desired one. The digest of
// its JSON is saved in the resource's status, so its field names must not change.
type fieldDiff struct {
	Path          string
	Desired, Live any
}

// diffFields returns the fields of desired that have another value in live, in a stable order.
// It ignores fields that only live has.
func diffFields(path string, desired, live Object) []fieldDiff {
	var out []fieldDiff
	for _, key := range slices.Sorted(maps.Keys(desired)) {
		fieldPath := path + "." + key
		object, isObject := desired[key].(Object)
		items, isList := desired[key].([]any)
		switch {
		case isObject && !isRawConfig(key):
			liveObject, _ := live[key].(Object)
			out = append(out, diffFields(fieldPath, object, liveObject)...)
		case isList && mergeKeys[key] != "" && hasUniqueKey(items, mergeKeys[key]):
			liveItems, _ := live[key].([]any)
			out = append(out, diffItems(fieldPath, mergeKeys[key], items, liveItems)...)
		case !jsonEqual(desired[key], live[key]):
			out = append(out, fieldDiff{fieldPath, desired[key], live[key]})
		}
	}
	return out
}

func diffItems(path, key string, desired, live []any) []fieldDiff {
	var out []fieldDiff
	for _, item := range objectsIn(desired) {
		fieldPath := path + "[" + stringAt(item, key) + "]"
		if liveItem := findItem(live, key, stringAt(item, key)); liveItem != nil {
			out = append(out, diffFields(fieldPath, item, liveItem)...)
		} else {
			out = append(out, fieldDiff{Path: fieldPath, Desired: item})
		}
	}
	return out
}

// isRawConfig reports whether Gardener stores the field as one opaque value.
func isRawConfig(key string) bool {
	return key == InfrastructureConfig || key == ControlPlaneConfig || key == "providerConfig" || key == "config"
}

// jsonEqual compares whole values. An empty list equals a missing one. A false or
// zero does not equal a missing value, because the field may have another default.
func jsonEqual(desired, live any) bool {
	if items, ok := desired.([]any); ok && len(items) == 0 && live == nil {
		return true
	}
	return bytes.Equal(toJSON(desired), toJSON(live))
}

// removedFields returns the paths of the fields that previous has and desired does not.
func removedFields(path string, previous, desired Object) []string {
	var out []string
	for _, key := range slices.Sorted(maps.Keys(previous)) {
		fieldPath := path + "." + key
		object, isObject := previous[key].(Object)
		items, isList := previous[key].([]any)
		switch {
		case desired[key] == nil:
			out = append(out, fieldPath)
		case isObject:
			desiredObject, _ := desired[key].(Object)
			out = append(out, removedFields(fieldPath, object, desiredObject)...)
		case isList && mergeKeys[key] != "":
			desiredItems, _ := desired[key].([]any)
			out = append(out, removedItems(fieldPath, mergeKeys[key], items, desiredItems)...)
		}
	}
	return out
}

func removedItems(path, key string, previous, desired []any) []string {
	var out []string
	for _, item := range objectsIn(previous) {
		fieldPath := path + "[" + stringAt(item, key) + "]"
		if desiredItem := findItem(desired, key, stringAt(item, key)); desiredItem != nil {
			out = append(out, removedFields(fieldPath, item, desiredItem)...)
		} else {
			out = append(out, fieldPath)
		}
	}
	return out
}

// joinDigests returns a short digest of each difference, separated by commas.
func joinDigests(diffs []fieldDiff) string {
	out := make([]string, len(diffs))
	for i, d := range diffs {
		out[i] = d.digest()
	}
	return strings.Join(out, ",")
}

func (d fieldDiff) digest() string {
	sum := sha256.Sum256(toJSON(d))
	return hex.EncodeToString(sum[:6])
}
