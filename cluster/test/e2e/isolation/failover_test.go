package isolation

import (
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAStandbyWorksWithin20sOfACrash(t *testing.T) {
	const limit = 20 * time.Second
	election := []string{"--leader-election", "--leader-election-namespace=default"}
	f := newSerialFixture(t, election...)
	f.tenant.edit()
	leader := f.Provider
	standby := f.NewProvider(stack.ProviderOptions{Flags: append(election, "--watch-selector="+framework.ShardLabel+"="+f.Namespace)})
	standby.Start()
	standby.Cap()
	f.tenant.edit()
	standby.WantStandby(leader)

	crash := time.Now()
	leader.Kill()
	f.tenant.edit()
	took := time.Since(crash)
	t.Logf("The edit was live %s after the crash", took.Round(time.Millisecond))
	if took > limit {
		t.Errorf("want it live within %s", limit)
	}
}
