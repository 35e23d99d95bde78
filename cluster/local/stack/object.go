package stack

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// An Object is an object of any kind, read by paths such as "spec.ports.0.name".
type Object struct{ *unstructured.Unstructured }

// Field returns the value at path, or nil. The keys continue the path, and may contain dots.
func (o Object) Field(path string, keys ...string) any {
	var value any = o.Object
	for _, key := range append(strings.Split(path, "."), keys...) {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// Str returns the value at path as text, or "" if there is none.
func (o Object) Str(path string, keys ...string) string {
	if value := o.Field(path, keys...); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Int returns the integer at path, or 0 if there is none. It panics for a value of another type.
func (o Object) Int(path string, keys ...string) int64 {
	if value := o.Field(path, keys...); value != nil {
		return value.(int64)
	}
	return 0
}

// Into fills a typed object. It panics if the type does not fit.
func (o Object) Into(typed any) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed); err != nil {
		panic(err)
	}
}

// A Condition is one of an object's status conditions.
type Condition struct {
	Type, Status, Reason, Message string
	// Current is true if the condition's observedGeneration is the object's generation.
	Current bool
}

func (c Condition) String() string {
	text := fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason)
	if !c.Current {
		text += " (not of this generation)"
	}
	if c.Message != "" {
		text += ": " + c.Message
	}
	return text
}

// Condition returns the condition of a type. If there is none, the result has an empty Status.
func (o Object) Condition(conditionType string) Condition {
	conditions, _ := o.Field("status.conditions").([]any)
	for i := range conditions {
		at := fmt.Sprintf("status.conditions.%d", i)
		if o.Str(at, "type") == conditionType {
			return Condition{
				Type: conditionType, Status: o.Str(at, "status"), Reason: o.Str(at, "reason"), Message: o.Str(at, "message"),
				Current: o.Int(at, "observedGeneration") == o.GetGeneration(),
			}
		}
	}
	return Condition{Type: conditionType}
}

// Ready reports whether Ready and Synced are both true at the current generation.
func (o Object) Ready() bool {
	ready, synced := o.Condition("Ready"), o.Condition("Synced")
	return ready.Status == "True" && ready.Current && synced.Status == "True" && synced.Current
}

// Summary returns the object's kind, name, and Ready and Synced conditions on one line.
func (o Object) Summary() string {
	return fmt.Sprintf("%s %s: %s; %s", o.GetKind(), o.GetName(), o.Condition("Ready"), o.Condition("Synced"))
}
