package answer

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// endless yields a unit over and over, and counts the bytes.
type endless struct {
	unit string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	for n := 0; n < len(p); {
		copied := copy(p[n:], e.unit[e.read%len(e.unit):])
		n, e.read = n+copied, e.read+copied
	}
	return len(p), nil
}

func after(start, unit string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{unit: strings.Repeat(unit, 1+1024/len(unit))})
}

func wantLimit(t *testing.T, err error, part string) {
	t.Helper()
	if !IsLimit(err) || !strings.Contains(err.Error(), part) {
		t.Errorf("Got the error %v, want a limit with %q", err, part)
	}
}

// A page is accepted only if it is valid JSON, and an array's items are those that encoding/json finds, however the bytes arrive.
func FuzzPage(f *testing.F) {
	for _, seed := range []string{`[]`, `null`, ` [ {"a":"}\"\\"} , [1,[2]],"\\\\\"", -1.5e3 ,true]`, `[1,]`, `[{]}]`, `[],"x":{"items":1}`, `[]}{`, `[1 2]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, items string) {
		text := `{"items":` + items + `}`
		var want []json.RawMessage
		isArray := json.Unmarshal([]byte(items), &want) == nil
		for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []json.RawMessage
			err := NewSource().Listing("").ReadPage(t.Context(), body, Page{Items: "items", Visit: func(item []byte) error {
				got = append(got, item)
				return decodeField(item, nil)
			}})
			hasLongNumber := err != nil && len(items) >= maxLiteral
			switch {
			case err == nil && !json.Valid([]byte(text)):
				t.Fatalf("%q was accepted", text)
			case !isArray || hasLongNumber:
				continue
			case err != nil || len(got) != len(want):
				t.Fatalf("Got %q and the error %v, want %q", got, err, want)
			}
			for i := range want {
				if !bytes.Equal(got[i], want[i]) {
					t.Errorf("Item %d is %q, want %q", i, got[i], want[i])
				}
			}
		}
	})
}

func TestAPageWithoutEndIsOverALimit(t *testing.T) {
	large := `"` + strings.Repeat("x", 1<<20) + `",`
	for name, tc := range map[string]struct{ start, unit, want string }{
		"OneItem":    {`{"items":["`, "x", "larger than 12 MiB"},
		"DenseItem":  {`{"items":[[`, "{},", "48 MiB to decode"},
		"NestedItem": {`{"items":[`, "[", "48 MiB to decode"},
		"SmallItems": {`{"items":[`, "{},", "250000 objects"},
		"LargeItems": {`{"items":[`, large, "larger than 512 MiB"},
		"Members":    {`{`, `"a":1,`, "250000 objects"},
		"Arrays":     {`{`, `"items":[],`, "250000 objects"},
		"AName":      {`{"`, "x", "larger than 12 MiB"},
		"Space":      {`{"items":[`, " ", "white space"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := fair.WithFlow(t.Context(), fair.Flow{Namespace: t.Name()})
				wantLimit(t, NewSource().Listing("").ReadPage(ctx, after(tc.start, tc.unit), Page{Items: "items", Visit: func([]byte) error { return nil }}), tc.want)
			})
		})
	}
}

func TestAPageThatBreaksOffIsNoShortList(t *testing.T) {
	const text = `{"items":[{"a":1},2],"kind":"List"}`
	for n := 1; n < len(text); n++ {
		err := NewSource().Listing("").ReadPage(t.Context(), strings.NewReader(text[:n]), Page{Items: "items", Visit: func([]byte) error { return nil }})
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gives the error %v", text[:n], err)
		}
	}
}

func TestAFloodSlowsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := func(namespace string, source *Source, mebibytes int) time.Duration {
			ctx, start := fair.WithFlow(t.Context(), fair.Flow{Namespace: t.Name() + namespace}), time.Now()
			for range mebibytes {
				if err := source.pace(ctx, 1<<20); err != nil {
					t.Fatal(err)
				}
			}
			return time.Since(start)
		}
		flood := NewSource()
		if got := took("a", flood, (sourceBurst+namespaceBurst+60*namespaceRate)>>20); got < 59*time.Second {
			t.Errorf("The flood took %s, want a minute", got)
		}
		if got := took("a", NewSource(), 10) + took("b", flood, 100); got > 0 {
			t.Errorf("Another connection and another namespace waited for %s", got)
		}
	})
}

func TestAListThatIsSlowedPastItsDeadlineDoesNotBlameTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(fair.WithFlow(t.Context(), fair.Flow{Namespace: t.Name()}), 20*time.Second)
		defer cancel()
		source := NewSource()
		var err error
		for err == nil {
			err = source.pace(ctx, stretch)
		}
		wantLimit(t, err, "did not end in time at the 8 MiB a second")
	})
}
