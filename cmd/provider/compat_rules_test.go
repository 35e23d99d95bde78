package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// breakingChanges describes, in order, each way in which input that a release accepted may now be refused or
// mean something else. New items break nothing, unless an existing item requires them.
//
// Whether a new CEL rule or pattern refuses more cannot be computed. Each is reported unless its description is
// among the reviewed ones. So is a flag's new default; nothing else can be excused that way.
func breakingChanges(released, current listing, reviewed []string) []string {
	var changes []string
	for item, before := range released {
		after, found := current[item]
		if !found {
			changes = append(changes, item+": it is gone")
			continue
		}
		names := maps.Clone(before)
		maps.Copy(names, after)
		for name := range names {
			if isBoundOfType(name, before, after) {
				continue
			}
			for _, problem := range compareAttribute(name, before[name], after[name]) {
				change := fmt.Sprintf("%s: %s %s", item, name, problem)
				reviewable := name == "rules" || name == "pattern" || name == "default" && strings.Contains(item, " --")
				if !reviewable || !slices.Contains(reviewed, change) {
					changes = append(changes, change)
				}
			}
		}
	}
	slices.Sort(changes)
	return changes
}

// isBoundOfType reports whether an attribute is a new bound that refuses only numbers which the field's Go type never held.
func isBoundOfType(name string, before, after attributes) bool {
	bound, isBound := map[string]float64{"minimum": math.MinInt32, "maximum": math.MaxInt32}[name]
	return isBound && before["format"] == "int32" && before[name] == nil && after[name] == bound
}

// compareAttribute returns what is wrong with a change of one attribute. An absent attribute is nil.
func compareAttribute(name string, before, after any) []string {
	if jsonText(before) == jsonText(after) {
		return nil
	}
	compatible := false
	switch name {
	case "aliases", "categories", "env", "shortNames", "subresources": // These lists may grow.
		return missingFrom(after, before, "lost")
	case "required", "rules": // These may shrink.
		return missingFrom(before, after, "gained")
	case "enum": // It may grow, or go.
		if before != nil && after != nil {
			return missingFrom(after, before, "lost")
		}
		compatible = after == nil
	case "maximum", "maxItems", "maxLength", "maxProperties":
		compatible = after == nil || (before != nil && after.(float64) > before.(float64))
	case "minimum", "minItems", "minLength", "minProperties":
		compatible = after == nil || (before != nil && after.(float64) < before.(float64))
	case "pattern":
		compatible = after == nil
	case "negatable", "nullable", "served", "short", "x-kubernetes-preserve-unknown-fields": // These may be added.
		compatible = before == nil
	default: // Types, defaults and all that is not named above must stay as they are.
	}
	if compatible {
		return nil
	}
	return []string{fmt.Sprintf("changed from %s to %s", jsonText(before), jsonText(after))}
}

// missingFrom describes each of the wanted values that the list lacks.
func missingFrom(list, wanted any, verb string) []string {
	have, _ := list.([]any)
	want, _ := wanted.([]any)
	var problems []string
	for _, value := range want {
		if !slices.ContainsFunc(have, func(other any) bool { return jsonText(other) == jsonText(value) }) {
			problems = append(problems, verb+" "+jsonText(value))
		}
	}
	return problems
}
