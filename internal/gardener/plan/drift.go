package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// A difference is a field whose live value is not the desired one.
type difference struct {
	Path          string
	Desired, Live any
}

// differences lists the fields of desired that live does not hold, in a stable
// order. Fields that only live has do not count.
func differences(path string, desired, live Object) []difference {
	var out []difference
	for _, key := range slices.Sorted(maps.Keys(desired)) {
		at := path + "." + key
		block, isBlock := desired[key].(Object)
		items, isList := desired[key].([]any)
		switch {
		case isBlock && !isRawConfig(key):
			liveBlock, _ := live[key].(Object)
			out = append(out, differences(at, block, liveBlock)...)
		case isList && mergeKeys[key] != "" && identifies(items, mergeKeys[key]):
			liveItems, _ := live[key].([]any)
			out = append(out, itemDifferences(at, mergeKeys[key], items, liveItems)...)
		case !holds(desired[key], live[key]):
			out = append(out, difference{at, desired[key], live[key]})
		}
	}
	return out
}

func itemDifferences(path, key string, desired, live []any) []difference {
	var out []difference
	for _, item := range objects(desired) {
		at := path + "[" + text(item, key) + "]"
		if liveItem := find(live, key, text(item, key)); liveItem != nil {
			out = append(out, differences(at, item, liveItem)...)
		} else {
			out = append(out, difference{Path: at, Desired: item})
		}
	}
	return out
}

// isRawConfig reports whether Gardener stores the field as one opaque value.
func isRawConfig(key string) bool {
	return key == InfrastructureConfig || key == ControlPlaneConfig || key == "providerConfig" || key == "config"
}

// holds compares whole values. An absent false or zero counts as different,
// because the field may default to something else.
func holds(desired, live any) bool {
	if items, ok := desired.([]any); ok && len(items) == 0 && live == nil {
		return true
	}
	return bytes.Equal(encode(desired), encode(live))
}

// dropped lists the fields of before that are gone from after.
func dropped(path string, before, after Object) []string {
	var out []string
	for _, key := range slices.Sorted(maps.Keys(before)) {
		at := path + "." + key
		block, isBlock := before[key].(Object)
		items, isList := before[key].([]any)
		switch {
		case after[key] == nil:
			out = append(out, at)
		case isBlock:
			afterBlock, _ := after[key].(Object)
			out = append(out, dropped(at, block, afterBlock)...)
		case isList && mergeKeys[key] != "":
			afterItems, _ := after[key].([]any)
			out = append(out, droppedItems(at, mergeKeys[key], items, afterItems)...)
		}
	}
	return out
}

func droppedItems(path, key string, before, after []any) []string {
	var out []string
	for _, item := range objects(before) {
		at := path + "[" + text(item, key) + "]"
		if afterItem := find(after, key, text(item, key)); afterItem != nil {
			out = append(out, dropped(at, item, afterItem)...)
		} else {
			out = append(out, at)
		}
	}
	return out
}

// digests returns a short digest of each difference, separated by commas.
func digests(diffs []difference) string {
	out := make([]string, len(diffs))
	for i, d := range diffs {
		out[i] = d.digest()
	}
	return strings.Join(out, ",")
}

func (d difference) digest() string {
	sum := sha256.Sum256(encode(d))
	return hex.EncodeToString(sum[:6])
}
