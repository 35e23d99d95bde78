package rke1cluster

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"math"
	"syscall"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// slowDigestTime returns the least processor time that this machine takes for the digest of a cluster with secrets.
func slowDigestTime(t *testing.T) time.Duration {
	t.Helper()
	used := func() time.Duration {
		var usage syscall.Rusage
		framework.Check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	least := time.Duration(math.MaxInt64)
	for range 10 {
		start := used()
		_, err := pbkdf2.Key(sha256.New, "password", []byte("salt"), 100_000, 16)
		framework.Check(t, err)
		least = min(least, used()-start)
	}
	return least
}

// It runs alone, as it compares processor times.
func TestSecretsCostNothingAtRest(t *testing.T) {
	f := newFixture(t, standin.Admin, standin.Options{})
	f.CappedProvider()
	f.applyAndWait(twoPools)
	without := f.CostOfAReconcile(kind, name)

	f.PutSecret("passwords", "config.yaml", []byte(`privateRegistries: [{url: registry.example.org, user: robot, password: `+f.Canary()+`}]`))
	f.applyAndWait(twoPools + `, rkeConfigSecretRef: {name: passwords}`)
	with, digest := f.CostOfAReconcile(kind, name), slowDigestTime(t)
	t.Logf("A reconcile takes %s without secrets and %s with them; their digest takes %s", without, with, digest)
	if with-without > digest/2 {
		t.Error("The digest is computed at rest")
	}
}
