package faultproxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"sync"
)

// openString begins a JSON document that stays well-formed however many letters follow, so that no parser gives up early.
const openString = `{"metadata":{"name":"`

// Endless answers 200 with a JSON document that never ends, as fast as the client reads it. The request does not reach the server.
func Endless() Fault { return Repeating(http.StatusOK, openString, "x") }

// Repeating answers with start, and then with unit over and over, until the client leaves or the rule is removed. The request does not reach the server.
func Repeating(code int, start, unit string) Fault {
	chunk := bytes.Repeat([]byte(unit), 1+(64<<10)/len(unit))
	return unending(code, start, func(int) []byte { return chunk })
}

// Numbered is Repeating for a unit that is a format, with the number of the repetition as its only argument. It answers 200.
func Numbered(start, unit string) Fault {
	return unending(http.StatusOK, start, func(n int) []byte { return fmt.Appendf(nil, unit, n) })
}

func unending(code int, start string, nth func(n int) []byte) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		removed, _ := r.Context().Value(removedKey{}).(chan struct{})
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		buffered := bufio.NewWriterSize(w, 32<<10)
		_, err := buffered.WriteString(start)
		for n := 1; err == nil; n++ {
			select {
			case <-removed:
				panic(http.ErrAbortHandler)
			default:
				_, err = buffered.Write(nth(n))
			}
		}
	}
}

// Inflating answers 200 with 1 MiB of gzip that unpacks to a JSON document of 1 GiB. The request does not reach the server.
func Inflating() Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(GzipBomb()) // The client may have left.
	}
}

// GzipBomb returns the body that Inflating sends. A gzip stream may consist of many members, so one of 1 MiB is packed once and repeated.
var GzipBomb = sync.OnceValue(func() []byte {
	letters := pack(bytes.Repeat([]byte("x"), 1<<20))
	return bytes.Join([][]byte{pack([]byte(openString)), bytes.Repeat(letters, 1<<10), pack([]byte(`"}}`))}, nil)
})

func pack(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A buffer takes every write.
	_ = w.Close()
	return packed.Bytes()
}
