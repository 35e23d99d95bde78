package inputs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"
)

func TestTheDependenciesOfANamespaceHaveALimit(t *testing.T) {
	store, long := emptyStore(), strings.Repeat("x", 1<<20)
	track := func(namespace, name string) (*Reader, error) {
		reader := store.NewReader(namespace, func() {})
		return reader, reader.track(dependency{kind: secretKind, namespace: namespace, name: name})
	}
	var readers []*Reader
	for err := error(nil); !errors.Is(err, errTooManyReferences); {
		if len(readers) > 2*namespaceTrackedBytes>>20 {
			t.Fatal("nothing is refused")
		}
		var reader *Reader
		reader, err = track("noisy", fmt.Sprint(long, len(readers)))
		readers = append(readers, reader)
	}
	for namespace, name := range map[string]string{"noisy": "short", "quiet": long} {
		reader, err := track(namespace, name)
		if readers = append(readers, reader); err != nil {
			t.Errorf("%s: %v", namespace, err)
		}
	}
	for _, reader := range readers {
		reader.Close()
	}
	if len(store.trackedBytes)+len(store.readers) > 0 {
		t.Errorf("%v is still counted", store.trackedBytes)
	}
}
