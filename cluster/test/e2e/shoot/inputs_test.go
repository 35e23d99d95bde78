package shoot_test

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAnExtraSpecThatGrowsWhenDecodedIsRefused(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.CappedProvider()
	f := &fixture{Env: e, t: t, garden: e.NewProject()}
	f.apply("large", forProvider(`extraSpec: {tolerations: [`+strings.Repeat("0,", 210_000)+`]}`))
	f.WaitNotSynced(kind, "large", "LimitExceeded", "extraSpec", "limit of 4 MiB or 200000 entries")
}
