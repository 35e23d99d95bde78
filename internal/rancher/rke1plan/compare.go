package rke1plan

import (
	"encoding/json"
	"slices"
	"strconv"
)

// compare calls differs for each wanted field that the live value does not
// have. It says nothing about fields that are not wanted, or never returned.
func compare(p path, want, have any, differs func(p path, have any)) {
	if isHidden(p, want) || matchesAny(overwrittenFields, p) {
		return
	}
	switch w := want.(type) {
	case map[string]any:
		compareMaps(p, w, have, differs)
	case []any:
		compareLists(p, w, have, differs)
	default:
		// Exported configurations carry the type keys without their prefix.
		if text(want) != text(have) && text(have) != schemaPrefix+text(want) {
			differs(p, have)
		}
	}
}

func compareMaps(p path, want map[string]any, have any, differs func(path, any)) {
	live, isMap := have.(map[string]any)
	missed := false
	for key, child := range want {
		if isMap {
			compare(p.child(key), child, live[key], differs)
		} else {
			compare(p.child(key), child, nil, func(path, any) { missed = true })
		}
	}
	if missed {
		differs(p, have)
	}
}

func compareLists(p path, want []any, have any, differs func(path, any)) {
	hidden := func(item any) bool { return isHidden(p.child("*"), item) }
	live, _ := have.([]any)
	want, live = slices.DeleteFunc(slices.Clone(want), hidden), slices.DeleteFunc(slices.Clone(live), hidden)
	if len(want) != len(live) {
		differs(p, have)
		return
	}
	for i := range want {
		compare(p.child(strconv.Itoa(i)), want[i], live[i], differs)
	}
}

// indispensable fields are never withdrawn, whatever a record says.
var indispensable = []string{"/" + nameKey, "/" + configKey + "/" + versionKey}

// withdraw removes the fields that were set before and are no longer wanted,
// and the blocks that this leaves without content. It returns their names.
func withdraw(body map[string]any, pointers []string, wanted map[string]any) []string {
	var removed []string
	for _, pointer := range pointers {
		p := parsePointer(pointer)
		// An empty block that has since been given content is not a removal.
		if lookup(wanted, p) != nil {
			continue
		}
		removed = append(removed, p.display())
		for depth := len(p); depth > 0 && lookup(wanted, p[:depth]) == nil; depth-- {
			if parent, ok := lookup(body, p[:depth-1]).(map[string]any); ok && removable(p[:depth], parent[p[depth-1]]) {
				delete(parent, p[depth-1])
			}
		}
	}
	return removed
}

func removable(p path, value any) bool {
	if slices.Contains(indispensable, p.pointer()) {
		return false
	}
	if _, isMap := value.(map[string]any); !isMap || matchesAny(switchBlocks, p) {
		return true
	}
	return isVacant(value) && !matchesAny(keptBlocks, p)
}

// isVacant reports whether a value is only what Rancher shows for an unset
// one. In a plain map, such as extraArgs, even an empty value was set by someone.
func isVacant(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		if !isTypeMarker(typeKey, v[typeKey]) {
			return len(v) == 0
		}
		for key, child := range v {
			if key != typeKey && !isVacant(child) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil || value == false || value == "" || value == json.Number("0")
}

// Unapplied names the parts of a live cluster's RKE configuration that Rancher
// has stored but not yet applied. A cluster reads active for a moment after such a change.
func Unapplied(live map[string]any) []string {
	stored, _ := live[configKey].(map[string]any)
	applied, _ := lookup(live, path{appliedKey, configKey}).(map[string]any)
	if stored == nil || applied == nil {
		return nil
	}
	var names []string
	for name := range armedTriggers(stored) {
		names = append(names, path{configKey, name}.display())
	}
	stored, applied = clone(stored), clone(applied)
	// Rancher derives the first two for the applied copy alone.
	for _, key := range append([]string{"nodes", "systemImages"}, triggerNames...) {
		delete(stored, key)
		delete(applied, key)
	}
	for _, pair := range [][2]map[string]any{{stored, applied}, {applied, stored}} {
		compare(path{configKey}, pair[0], pair[1], func(p path, have any) {
			if have != nil || !isVacant(lookup(pair[0], p[1:])) {
				names = append(names, p.display())
			}
		})
	}
	endpoint := path{"localClusterAuthEndpoint", "enabled"}
	if was := lookup(live, append(path{appliedKey}, endpoint...)); was != nil && (was == true) != (lookup(live, endpoint) == true) {
		names = append(names, endpoint.display())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
