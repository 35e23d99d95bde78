package checksum

import (
	"bytes"
	"crypto/sha256"
	"runtime"
	"testing"
	"time"
)

func TestSlicesOfOneArrayHaveTheirOwnSums(t *testing.T) {
	data := bytes.Repeat([]byte("abc"), minRemembered)
	for range 2 {
		for _, part := range [][]byte{nil, data[:3], data, data[1:], data[:len(data)-1]} {
			if Of(part) != sha256.Sum256(part) {
				t.Errorf("wrong sum of %d bytes", len(part))
			}
		}
	}
}

func TestALargeSliceIsHashedOnceAndThenForgotten(t *testing.T) {
	data := make([]byte, minRemembered)
	first := Of(data)
	if data[0]++; Of(data) != first {
		t.Error("the slice was hashed again")
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		runtime.GC()
		left := 0
		sums.Range(func(any, any) bool { left++; return true })
		if left == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d sums outlive their slices", left)
		}
	}
}
