package vcluster

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestValuesThatGrowWhenParsedAreRefused(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	f.PutSecret("aliases", "values.yaml", []byte("a: &a "+strings.Repeat("x", 1_000_000)+"\nb: ["+strings.Repeat("*a,", 15)+"]"))
	f.PutSecret("tiny", "values.yaml", []byte("a: ["+strings.Repeat("x,", 500_000)+"]"))
	for _, secret := range []string{"tiny", "aliases"} {
		f.applyDev("valuesFrom: [%s]", strings.Repeat("{secretRef: {name: "+secret+"}},", 100))
		f.WaitNotSynced(kind, "dev", "LimitExceeded", "Secret "+secret, "limit of 4 MiB or 200000 entries")
	}
}

func TestAPolicyThatQuotesPartOfAValueLeaksNothing(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	start := framework.Random(20)
	f.Protect(start)
	f.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {token: "+start+framework.Random(20)+"}}}"))
	f.host.Quote("services", "!('token' in object.metadata.labels)", "'starts with ' + object.metadata.labels.token.substring(0, 20)", "Deny")
	f.applyDev("valuesFrom: [{secretRef: {name: private}}]")
	f.WaitNotSynced(kind, "dev", "CLIFailed", "starts with [redacted]")
}
