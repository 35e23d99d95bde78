package rke1cluster

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func TestARancherThatHangsDelaysNoOtherRancher(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.CappedProvider()
	sick := newFixtureIn(t, e, standin.Admin, standin.Options{})
	hang := sick.proxy.Inject(faultproxy.Match{}, faultproxy.Hang())
	defer hang.Remove()
	e.PutSecret("sick", "token", []byte(sick.user.Token))
	e.Applyf(`{kind: ProviderConfig, metadata: {name: sick}, spec: {rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: sick, key: token}}}}}`,
		sick.proxy.URL+"/v3", sick.proxy.CA)
	for i := range 50 {
		e.Applyf(`{kind: RKE1Cluster, metadata: {name: %s}, spec: {providerConfigRef: {kind: ProviderConfig, name: sick}, forProvider: {}}}`, fmt.Sprint("sick-", i))
	}
	sick.waitUntil("requests that hang", func() bool { return hang.Hits() >= 16 })

	well := newFixtureIn(t, e, standin.Admin, standin.Options{})
	well.apply("")
	well.waitUntil("a request to the other Rancher", func() bool { return len(well.requests()) > 0 })
	for i := range 50 {
		if o := e.Get(kind, fmt.Sprint("sick-", i)); o.Field("status.conditions.0.observedGeneration") != nil {
			t.Fatalf("The other Rancher was asked only after a request had timed out: %s", o.Summary())
		}
	}
}
