package rke1cluster

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func TestAConfigThatGrowsWhenParsedIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.CappedProvider()
	var documents strings.Builder
	for range 100 {
		documents.WriteString("---\na: &a [" + strings.Repeat("{a: b},", 250) + "]\nb: [" + strings.Repeat("*a,", 250) + "]\n")
	}
	f.PutSecret("rke", "config.yaml", []byte(documents.String()))
	f.apply(twoPools + `, rkeConfigSecretRef: {name: rke}`)
	f.WaitNotSynced(kind, name, "LimitExceeded", "Secret rke key config.yaml", "limit of 4 MiB or 200000 entries")

	f.PutSecret("rancher", "token", []byte(strings.Repeat("x", 1<<20)))
	f.WaitNotSynced(kind, name, "InvalidConfig", "limit of 16 KiB")
}

func TestPartsOfASecretThatRancherQuotesAreRedacted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.CappedProvider()
	start, end := framework.Random(20), framework.Random(20)
	f.Protect(start, end)
	f.PutSecret("rke", "config.yaml", []byte("privateRegistries: [{url: images.example.org, user: robot, password: "+start+end+"}]"))
	f.applyAndWait(twoPools + `, rkeConfigSecretRef: {name: rke}`)
	f.rancher.FailRKE(f.cluster().ID, "cannot log in with "+start+"... or ..."+end)
	f.apply(twoPools + `, rkeConfig: {addons: a}, rkeConfigSecretRef: {name: rke}`)
	f.WaitNotReady(kind, name, "ClusterNotActive", "cannot log in with [redacted]... or ...[redacted]")
}
