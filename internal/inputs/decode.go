package inputs

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kubejson "sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const maxListedFields = 3

// decodeResource decodes one of the provider's resources. A value that its Go type cannot hold is left out,
// and the resource is marked, so that SpecFault or StatusFault names the field. Every other field is decoded.
func decodeResource(data []byte, into client.Object) error {
	var d fieldDecoder
	if !d.decode(data, reflect.ValueOf(into).Elem(), "") && into.GetName() == "" {
		return errors.New("the answer is not a resource; check any proxy in front of the control plane")
	}
	into.SetManagedFields(nil)
	if len(d.spec) > 0 {
		setMark(into, markSpecFault, abbreviate.Clauses(d.spec, maxListedFields))
	}
	if len(d.status) > 0 {
		setMark(into, markStatusFault, abbreviate.Clauses(d.status, maxListedFields))
	}
	return nil
}

// A fieldDecoder decodes field by field wherever decoding a whole value fails, and describes the values that it leaves out.
type fieldDecoder struct{ spec, status []string }

// decode returns false if the value, or a field that it requires, was left out. The nearest pointer or
// list element above such a value is left out too, so that what remains is valid and can be saved.
func (d *fieldDecoder) decode(data []byte, into reflect.Value, path string) bool {
	if into.SetZero(); kubejson.UnmarshalCaseSensitivePreserveInts(data, into.Addr().Interface()) == nil {
		return true
	}
	into.SetZero()
	var fields map[string]json.RawMessage
	var elements []json.RawMessage
	_, decodesItself := into.Addr().Interface().(json.Unmarshaler)
	switch {
	case into.Kind() == reflect.Pointer:
		if value := reflect.New(into.Type().Elem()); d.decode(data, value.Elem(), path) {
			into.Set(value)
		}
		return true
	case !decodesItself && into.Kind() == reflect.Struct && json.Unmarshal(data, &fields) == nil:
		return d.decodeFields(fields, into, path)
	case into.Kind() == reflect.Slice && json.Unmarshal(data, &elements) == nil:
		for i, element := range elements {
			if value := reflect.New(into.Type().Elem()).Elem(); d.decode(element, value, fmt.Sprintf("%s[%d]", path, i)) {
				into.Set(reflect.Append(into, value))
			}
		}
		return true
	}
	fault := strings.TrimPrefix(path, ".") + " is not " + describeType(into.Type())
	if strings.HasPrefix(path, ".status") {
		d.status = append(d.status, fault)
	} else {
		d.spec = append(d.spec, fault)
	}
	return false
}

func (d *fieldDecoder) decodeFields(fields map[string]json.RawMessage, into reflect.Value, path string) bool {
	complete := true
	for field, value := range into.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			complete = d.decodeFields(fields, value, path) && complete
		} else if data, set := fields[name]; set && name != "" && !d.decode(data, value, path+"."+name) {
			complete = complete && strings.Contains(options, "omit")
		}
	}
	return complete
}

// describeType says what a field must hold. Messages never quote the value that it has.
func describeType(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[metav1.Duration]():
		return "a duration such as 10m, of at most 2562047h"
	case reflect.TypeFor[metav1.Time]():
		return "a time such as 2026-01-31T12:00:00Z"
	case reflect.TypeFor[intstr.IntOrString]():
		return "a string or a 32-bit integer"
	case reflect.TypeFor[runtime.RawExtension]():
		return "JSON"
	}
	switch t.Kind() {
	case reflect.Int32:
		return "an integer from -2147483648 to 2147483647"
	case reflect.Int, reflect.Int64:
		return "a 64-bit integer"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Map:
		return "a map with values of the right type"
	default:
		return "an object"
	}
}
