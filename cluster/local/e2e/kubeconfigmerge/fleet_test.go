package kubeconfigmerge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/local/harness"
)

const (
	fleetSize     = 200
	silentEvery   = 10
	probeDeadline = 5 * time.Second
	rotationLimit = 2 * time.Second
)

// publishFleet merges 200 sources, each with an address, a CA and a token of its own, in front of
// one real API server. Every tenth never answers. It times the first result and one rotation.
func publishFleet(f fleet) (published, rotated time.Duration) {
	var names, good []string
	var last *harness.Proxy
	for i := range fleetSize {
		name := fmt.Sprintf("c%03d", i)
		names, last = append(names, name), f.target.Proxy()
		if i%silentEvery == 0 {
			last.Inject(faultproxy.Match{}, faultproxy.Hang())
		} else {
			good = append(good, name)
		}
		token, err := f.target.ServiceAccountToken(f.t.Context(), f.Namespace, name, time.Hour)
		harness.Check(f.t, err)
		kubeconfig, err := last.Front(f.target.TokenKubeconfig(token))
		harness.Check(f.t, err)
		f.put(name, kubeconfig)
	}
	start := time.Now()
	f.merge(secretSources(names...))
	f.waitText("name: " + strings.Join(good, "\nname: "))
	published = time.Since(start)
	harness.Check(f.t, f.hasContexts(good...))
	f.expectUser("c101", "c101")

	next := f.behind(last, "rotated")
	start = time.Now()
	f.put(names[fleetSize-1], next)
	f.waitText(f.parse(next).AuthInfos["target"].Token)
	rotated = time.Since(start)
	f.WaitField(kind, "fleet", "status.atProvider.healthy", fmt.Sprint(len(good)))
	return published, rotated
}

// waitText waits for every line of want in the result. Parsing it would take the provider's processor.
func (f fleet) waitText(want string) {
	f.WaitExists("Secret", "fleet")
	harness.Eventually(f.t, func() error {
		if harness.Contains(string(f.Secret("fleet")["kubeconfig"]), strings.Split(want, "\n")...) != nil {
			return errors.New("the result is not complete")
		}
		return nil
	})
}

// The limits are held in the benchmark, which has the machine to itself.
func TestTwentySilentSourcesHoldUpNoOther(t *testing.T) {
	e := harness.New(t)
	published, rotated := publishFleet(fleet{e, t, e.Target()})
	t.Logf("Published in %s, rotated in %s", published, rotated)
	e.Delete(kind, "fleet")
	e.WaitGone(kind, "fleet")
}

func BenchmarkFleet(b *testing.B) {
	var slowest, slowestRotation time.Duration
	for b.Loop() {
		e := harness.New(b)
		published, rotated := publishFleet(fleet{e, b, e.Target()})
		slowest, slowestRotation = max(slowest, published), max(slowestRotation, rotated)
		e.Delete(kind, "fleet")
		e.WaitGone(kind, "fleet")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowest.Seconds(), "s-to-publish")
	b.ReportMetric(slowestRotation.Seconds(), "s-to-rotate")
	if slowest > 2*probeDeadline || slowestRotation > rotationLimit {
		b.Errorf("Published in %s and rotated in %s, want at most %s and %s", slowest, slowestRotation, 2*probeDeadline, rotationLimit)
	}
}
