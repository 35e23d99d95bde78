// Package checksum hashes inputs that are never changed in place. It hashes a large slice
// only once, however many reconciles ask, and does not keep the slice alive.
package checksum

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"
)

// minRemembered is the size below which hashing again costs no more than remembering.
const minRemembered = 16 << 10

// A Sum is a SHA-256.
type Sum = [sha256.Size]byte

type sliceID struct {
	first  weak.Pointer[byte]
	length int
}

// sums maps a sliceID to its Sum.
var sums sync.Map

// Of returns the SHA-256 of data, which nobody may change afterwards.
func Of(data []byte) Sum {
	if len(data) < minRemembered {
		return sha256.Sum256(data)
	}
	id := sliceID{weak.Make(&data[0]), len(data)}
	if sum, known := sums.Load(id); known {
		return sum.(Sum) //nolint:forcetypeassert // Only sums are stored.
	}
	sum := sha256.Sum256(data)
	sums.Store(id, sum)
	runtime.AddCleanup(&data[0], func(id sliceID) { sums.Delete(id) }, id)
	return sum
}
