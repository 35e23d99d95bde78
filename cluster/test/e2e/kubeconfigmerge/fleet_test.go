package kubeconfigmerge

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	fleetSize     = 200
	silentEvery   = 10
	publishLimit  = 2 * 5 * time.Second // Two probe deadlines.
	rotationLimit = 2 * time.Second
)

// A largeFleet has 200 sources, each with an address, a CA and a token of its own, in front of one
// real API server. Every tenth never answers: half of those at the TLS handshake, and half after it.
type largeFleet struct {
	fleet

	names, good []string
	last        *framework.Proxy
}

func newLargeFleet(tb testing.TB) *largeFleet {
	e := framework.New(tb)
	f := &largeFleet{fleet: fleet{e, tb, e.Target()}}
	for i := range fleetSize {
		name := fmt.Sprintf("c%03d", i)
		f.names, f.last = append(f.names, name), f.target.Proxy()
		token, err := f.target.ServiceAccountToken(tb.Context(), f.Namespace, name, time.Hour)
		framework.Check(tb, err)
		kubeconfig, err := f.last.Front(f.target.TokenKubeconfig(token))
		framework.Check(tb, err)
		switch i % (2 * silentEvery) {
		case 0:
			f.last.Inject(faultproxy.Match{}, faultproxy.Hang())
		case silentEvery:
			kubeconfig = f.edit(kubeconfig, func(c *api.Cluster, _ *api.AuthInfo) { c.Server = mutePort(tb) })
		default:
			f.good = append(f.good, name)
		}
		f.putKubeconfig(name, kubeconfig)
	}
	return f
}

// mutePort returns the URL of a port that takes connections and never reads from them.
func mutePort(tb testing.TB) string {
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	framework.Check(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	return "https://" + listener.Addr().String()
}

// measure times a new merge until it holds every good source, and then one rotation.
func (f *largeFleet) measure() (published, rotated time.Duration) {
	start := time.Now()
	f.merge(secretSources(f.names...))
	f.waitText("name: " + strings.Join(f.good, "\nname: "))
	published = time.Since(start)
	framework.Check(f.t, f.hasContexts(f.good...))

	next := f.kubeconfigVia(f.last, "rotated-"+framework.Random(5))
	start = time.Now()
	f.putKubeconfig(f.names[fleetSize-1], next)
	f.waitText(f.parse(next).AuthInfos["target"].Token)
	rotated = time.Since(start)

	f.expectUser("c101", "c101")
	f.WaitField(kind, "fleet", "status.atProvider.healthy", fmt.Sprint(len(f.good)))
	f.Delete(kind, "fleet")
	f.WaitGone(kind, "fleet")
	// The garbage collector may not know the kind yet.
	f.Kubectl("delete", "secret", "fleet", "--ignore-not-found")
	return published, rotated
}

// waitText waits for every line of want in the merged kubeconfig. It does not parse it, as that
// would take processor time from the provider that is being measured.
func (f fleet) waitText(want string) {
	f.WaitExists("Secret", "fleet")
	framework.Eventually(f.t, func() error {
		if framework.Contains(string(f.Secret("fleet")["kubeconfig"]), strings.Split(want, "\n")...) != nil {
			return errors.New("the merged kubeconfig is not complete")
		}
		return nil
	})
}

// Other packages share the machine, so it is enough if one of five tries is within the limits. The benchmark requires all.
func TestTwentySilentSourcesDelayNoOther(t *testing.T) {
	f := newLargeFleet(t)
	for range 5 {
		published, rotated := f.measure()
		t.Logf("Published in %s, rotated in %s", published, rotated)
		if published <= publishLimit && rotated <= rotationLimit {
			return
		}
	}
	t.Errorf("Want at most %s and %s", publishLimit, rotationLimit)
}

func BenchmarkFleet(b *testing.B) {
	var slowest, slowestRotation time.Duration
	f := newLargeFleet(b)
	for b.Loop() {
		published, rotated := f.measure()
		b.Logf("Published in %s, rotated in %s", published, rotated)
		slowest, slowestRotation = max(slowest, published), max(slowestRotation, rotated)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowest.Seconds(), "s-to-publish")
	b.ReportMetric(slowestRotation.Seconds(), "s-to-rotate")
	if slowest > publishLimit || slowestRotation > rotationLimit {
		b.Errorf("Want at most %s and %s", publishLimit, rotationLimit)
	}
}
