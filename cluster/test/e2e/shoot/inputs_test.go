package shoot_test

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// It is not parallel, because each write of this resource takes the API server long.
func TestAnExtraSpecThatGrowsWhenDecodedIsRefused(t *testing.T) {
	framework.LoadTest(t)
	f := newFixture(t)
	f.CappedProvider()
	f.apply("large", forProvider(`extraSpec: {tolerations: [`+strings.Repeat("0,", 210_000)+`]}`))
	f.WaitNotSynced(kind, "large", "LimitExceeded", "extraSpec", "limit of 4 MiB or 200000 entries")
}
