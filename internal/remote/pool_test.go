package remote

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/metrics"
)

func TestAConnectionLivesAsLongAsItsUsers(t *testing.T) {
	config := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("Connecting sent a request") })
	random := rand.New(rand.NewPCG(9, 10))
	pool := NewPool(t.Context(), Options{})
	sessions := []*Session{pool.NewSession("", nil), pool.NewSession("", nil), pool.NewSession("", nil)}
	held := make([]map[string]*Cluster, len(sessions))
	made := map[*Cluster]bool{}

	for step := range 500 {
		i := random.IntN(len(sessions))
		held[i] = map[string]*Cluster{}
		for range random.IntN(3) {
			access := Access{Source: fmt.Sprint(random.IntN(2)), Fingerprint: fmt.Sprint(random.IntN(2)), REST: func() (*rest.Config, error) { return config, nil }}
			cluster, err := sessions[i].Connect(access)
			if err != nil || cluster.fingerprint != access.Fingerprint {
				t.Fatalf("Step %d: got the error %v, or another credential's connection", step, err)
			}
			held[i][access.Source], made[cluster] = cluster, true
		}
		sessions[i].ReleaseUnused(true)

		open := map[[2]string]bool{}
		for cluster := range made {
			used := held[0][cluster.source] == cluster || held[1][cluster.source] == cluster || held[2][cluster.source] == cluster
			credential := [2]string{cluster.source, cluster.fingerprint}
			if used != (cluster.ctx.Err() == nil) || used && open[credential] {
				t.Fatalf("Step %d: a connection (in use: %v) is wrongly open or closed, or is a duplicate", step, used)
			}
			open[credential] = open[credential] || used
		}
	}
	for _, session := range sessions {
		session.Close()
	}
	if len(pool.connections) > 0 {
		t.Errorf("The pool still holds %v", pool.connections)
	}
}

func TestTwoSourcesCanShareAConnectionAndKeepTheirMetrics(t *testing.T) {
	pool := NewPool(t.Context(), Options{})
	config := func() (*rest.Config, error) { return &rest.Config{Host: "https://cluster.invalid"}, nil }
	connect := func(session *Session, source, sharedAs string) *Cluster {
		t.Helper()
		cluster, err := session.Connect(Access{Source: source, SharedAs: sharedAs, Fingerprint: "one", REST: config})
		if err != nil {
			t.Fatal(err)
		}
		return cluster
	}
	publisher, user := pool.NewSession("", func() {}), pool.NewSession("", func() {})
	shared := connect(publisher, "Secret/a", "ExternalCluster/a")
	shared.setHealthMetric(true)
	if connect(user, "ExternalCluster/a", "") != shared {
		t.Fatal("Each has a connection of its own")
	}
	if series := testutil.CollectAndCount(metrics.ClusterHealth); series != 1 {
		t.Errorf("One cluster has %d series", series)
	}
	candidate := pool.NewSession("", func() {})
	refused, err := candidate.Connect(Access{Source: "ExternalCluster/a", Fingerprint: "two", REST: config})
	if err != nil {
		t.Fatal(err)
	}
	if refused.setHealthMetric(false); testutil.ToFloat64(metrics.ClusterHealth) != 0 {
		t.Error("A healthy connection hides one that fails")
	}
	if candidate.Close(); testutil.ToFloat64(metrics.ClusterHealth) != 1 {
		t.Error("A closed connection still counts")
	}
	publisher.Close()
	if series := testutil.CollectAndCount(metrics.ClusterHealth); series != 1 || shared.ctx.Err() != nil {
		t.Errorf("With one user left there are %d series, and the connection's state is %v", series, shared.ctx.Err())
	}
	if user.Close(); testutil.CollectAndCount(metrics.ClusterHealth) != 0 || shared.ctx.Err() == nil {
		t.Error("A series or the connection outlasts the last user")
	}
}
