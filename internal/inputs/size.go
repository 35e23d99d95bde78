package inputs

import (
	"reflect"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// mapEntryOverhead is what a map needs for an entry beyond its key and value, at its usual load.
	mapEntryOverhead = 24
	// labelIndexBytes is what the cache's index needs for a label that no other resource has.
	labelIndexBytes = 400
)

// Footprint estimates the bytes of memory that a resource takes, or would take if it were not a stub.
func Footprint(object client.Object) int {
	if size, err := strconv.Atoi(object.GetAnnotations()[markStub]); err == nil {
		return size
	}
	return sizeOf(object) + len(object.GetLabels())*labelIndexBytes
}

// sizeOf estimates the bytes that a value refers to. Its length as JSON can be a tenth of that.
func sizeOf(value any) int { return referencedBytes(reflect.ValueOf(value)) }

func referencedBytes(value reflect.Value) (size int) {
	switch value.Kind() {
	case reflect.String:
		return value.Len()
	case reflect.Pointer:
		if !value.IsNil() && value.Type() != reflect.TypeFor[*time.Location]() {
			return inlineBytes(value.Type().Elem()) + referencedBytes(value.Elem())
		}
	case reflect.Struct:
		for i := range value.NumField() {
			size += referencedBytes(value.Field(i))
		}
	case reflect.Slice:
		size = value.Cap() * inlineBytes(value.Type().Elem())
		for i := 0; i < value.Len() && value.Type().Elem().Kind() != reflect.Uint8; i++ {
			size += referencedBytes(value.Index(i))
		}
	case reflect.Map:
		size = value.Len() * (inlineBytes(value.Type().Key()) + inlineBytes(value.Type().Elem()) + mapEntryOverhead)
		for key, element := range value.Seq2() {
			size += referencedBytes(key) + referencedBytes(element)
		}
	default:
	}
	return size
}

func inlineBytes(t reflect.Type) int { return int(t.Size()) } //nolint:gosec // No type is that large.
