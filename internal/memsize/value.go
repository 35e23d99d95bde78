// Package memsize tells how much memory a value or a process takes.
package memsize

import (
	"reflect"
	"time"
)

// alignment is the step in which small values are allocated.
const alignment = 16

// Of estimates the bytes of a decoded value with all that it refers to, which can be ten times its length as JSON.
// The value must have no cycle.
func Of(value any) int { return sizeOf(reflect.ValueOf(value)) }

func sizeOf(v reflect.Value) int {
	if !v.IsValid() {
		return 0
	}
	return typeSize(v.Type()) + referredSize(v)
}

func typeSize(t reflect.Type) int { return int(t.Size()) } //nolint:gosec // No type is that large.

// referredSize is the size of what v points to.
func referredSize(v reflect.Value) (size int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer, reflect.Interface:
		// All times share their location.
		if v.Type() != reflect.TypeFor[*time.Location]() {
			return (sizeOf(v.Elem()) + alignment - 1) / alignment * alignment
		}
	case reflect.Struct:
		for i := range v.NumField() {
			size += referredSize(v.Field(i))
		}
	case reflect.Slice:
		size = v.Cap() * typeSize(v.Type().Elem())
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			size += referredSize(v.Index(i))
		}
	case reflect.Map:
		return mapSize(v)
	default:
	}
	return size
}

// mapSize counts a map as half empty, and as having at least one group of slots.
func mapSize(v reflect.Value) int {
	const headerSize, groupSlots = 48, 8
	if v.Len() == 0 {
		return headerSize
	}
	size := headerSize + max(groupSlots, 2*v.Len())*(typeSize(v.Type().Key())+typeSize(v.Type().Elem())+1)
	for entries := v.MapRange(); entries.Next(); {
		size += referredSize(entries.Key()) + referredSize(entries.Value())
	}
	return size
}
