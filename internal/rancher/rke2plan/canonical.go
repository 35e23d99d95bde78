package rke2plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// Rancher writes its objects through Go types, which drop some zero values and add others. These fields are the exceptions.
var (
	// freeFormFields hold the user's own keys, whose zero values count.
	freeFormFields = []string{
		"chartValues", "machineGlobalConfig", "config", "rewrite", "matchLabels",
		"labels", "annotations", "machineDeploymentLabels", "machineDeploymentAnnotations",
	}
	// registryFields have an entry for each registry, which counts even if it is empty.
	registryFields = []string{"mirrors", "configs"}
	// pointerFields tell a zero from a missing value.
	pointerFields = []string{
		"ignoreDaemonSets", "enableNetworkPolicy", "quantity", "autoscalingMinSize", "autoscalingMaxSize", "maxSurge", "maxUnavailable",
	}
	durationFields = []string{"drainBeforeDeleteTimeout", "nodeStartupTimeout", "unhealthyNodeTimeout"}
)

// longExponent matches a quantity that would take long to expand.
var longExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

// canonical returns a copy of one of Rancher's objects, or of a part of one, that is equal to another's if they mean the same.
func canonical(object jsontree.Object) jsontree.Object {
	result := jsontree.Object{}
	for key, value := range object {
		value = canonicalField(key, value)
		if value != nil && (!isZero(value) || slices.Contains(pointerFields, key)) {
			result[key] = value
		}
	}
	return result
}

func canonicalField(key string, value any) any {
	switch value := value.(type) {
	case jsontree.Object:
		switch {
		case slices.Contains(freeFormFields, key):
			return withFloats(value)
		case key == "limits" || key == "requests":
			return mapValues(value, canonicalQuantity)
		case slices.Contains(registryFields, key):
			return mapValues(value, func(entry any) any { return canonicalField("", entry) })
		}
		return canonical(value)
	case []any:
		return mapItems(value, func(item any) any { return canonicalField("", item) })
	case string:
		if duration, err := time.ParseDuration(value); err == nil && slices.Contains(durationFields, key) {
			return duration.String()
		}
		if key == "caBundle" {
			return strings.Join(strings.Fields(value), "")
		}
	}
	return withFloats(value)
}

func canonicalQuantity(value any) any {
	const maxLength = 24
	if text := fmt.Sprint(value); len(text) <= maxLength && !longExponent.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil {
			return fmt.Sprint(quantity.MilliValue(), "m")
		}
	}
	return withFloats(value)
}

// withFloats returns a copy with every number as a float64, which is how Rancher holds those of free-form fields.
func withFloats(value any) any {
	switch value := value.(type) {
	case jsontree.Object:
		return mapValues(value, withFloats)
	case []any:
		return mapItems(value, withFloats)
	case json.Number:
		if number, err := value.Float64(); err == nil {
			return number
		}
	case int:
		return float64(value)
	}
	return value
}

func mapValues(object jsontree.Object, convert func(any) any) jsontree.Object {
	result := make(jsontree.Object, len(object))
	for key, value := range object {
		result[key] = convert(value)
	}
	return result
}

func mapItems(list []any, convert func(any) any) []any {
	result := make([]any, len(list))
	for i, item := range list {
		result[i] = convert(item)
	}
	return result
}

func isZero(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case jsontree.Object:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return reflect.ValueOf(value).IsZero()
}

func equivalent(a, b jsontree.Object) bool { return reflect.DeepEqual(canonical(a), canonical(b)) }

// sameAt reports whether two documents have the same value at a path, or both have none.
func sameAt(a, b jsontree.Object, path jsontree.Path) bool {
	inA, foundA := jsontree.Lookup(a, path...)
	inB, foundB := jsontree.Lookup(b, path...)
	return foundA == foundB && reflect.DeepEqual(inA, inB)
}
