package shoot_test

import (
	"strings"
	"testing"
)

// It is not parallel, because each write of this resource takes the API server long.
func TestAnExtraSpecThatGrowsWhenDecodedIsRefused(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	f.apply("large", forProvider(`extraSpec: {tolerations: [`+strings.Repeat("0,", 210_000)+`]}`))
	f.WaitNotSynced(kind, "large", "LimitExceeded", "extraSpec", "limit of 4 MiB or 200000 entries")
}
