package rancher_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// choices are fields of an RKE configuration, each with values that Rancher trims, converts, hides or drops.
var choices = []struct {
	path   string
	values []any
}{
	{"addons", []any{"kind: A\n", "kind: B", ""}},
	{"addonJobTimeout", []any{0, 60, "90"}},
	{"addonsInclude", []any{[]any{}, []any{"a"}, []any{"a", "b"}}},
	{"authentication.strategy", []any{"x509|webhook"}},
	{"bastionHost.sshKey", []any{"key-1", "key-2"}},
	{"dns.nodelocal.ipAddress", []any{"169.254.20.10"}},
	{"enableCriDockerd", []any{true, false}},
	{"ingress.defaultBackend", []any{true, false}},
	{"network.mtu", []any{0, 1400}},
	{"network.noSuchField", []any{true, map[string]any{"a": 1}}},
	{"network.weaveNetworkProvider.password", []any{"one", "two"}},
	{"privateRegistries", []any{
		[]any{map[string]any{"url": "a", "user": "u", "password": "one", "isDefault": true}},
		[]any{map[string]any{"url": "a", "user": "u", "password": "two"}},
	}},
	{"services.etcd.backupConfig.retention", []any{3, 9}},
	{"services.etcd.backupConfig.s3BackupConfig.bucketName", []any{"a", "b"}},
	{"services.kubeApi.alwaysPullImages", []any{true, false}},
	{"services.kubeApi.extraArgs.v", []any{2, "4", ""}},
	{"services.kubeApi.extraArgs.profiling", []any{false}},
	{"upgradeStrategy.drain", []any{true, false}},
}

func randomConfig(random *rand.Rand) map[string]any {
	config := map[string]any{}
	for _, choice := range choices {
		if random.IntN(2) == 0 {
			continue
		}
		keys, parent := strings.Split(choice.path, "."), config
		for _, key := range keys[:len(keys)-1] {
			if parent[key] == nil {
				parent[key] = map[string]any{}
			}
			parent, _ = parent[key].(map[string]any)
		}
		parent[keys[len(keys)-1]] = choice.values[random.IntN(len(choice.values))]
	}
	return config
}

// Whatever a cluster was before, one write makes it read as a new cluster with
// the same configuration would, and then there is nothing more to write.
func TestAnyChangeConvergesInOneWrite(t *testing.T) {
	t.Parallel()
	server, user := start(t, standin.Options{}, standin.Admin)
	client, err := rancher.New(rancher.Config{URL: server.URL, Token: user.Token, CABundle: string(server.CA)})
	framework.Check(t, err)
	random := rand.New(rand.NewPCG(1, 7)) //nolint:gosec // Seeded on purpose.
	desire := func(name string, config map[string]any) *rke1plan.Desired {
		desired, err := rke1plan.New(rke1plan.Input{Owner: "owner", Name: name, Config: config})
		framework.Check(t, err)
		return desired
	}
	live, err := client.CreateCluster(t.Context(), desire("changing", nil).CreateBody())
	framework.Check(t, err)
	var rewrites rke1plan.ServerRewrites
	for round := range 40 {
		config := randomConfig(random)
		desired := desire("changing", config)
		plan, err := desired.PlanUpdate(live.Document, rewrites)
		framework.Check(t, err)
		live, err = client.ReplaceCluster(t.Context(), live.ID, plan.Body)
		framework.Check(t, err)
		rewrites = desired.ServerRewrites(live.Document)

		live, err = client.Cluster(t.Context(), live.ID)
		framework.Check(t, err)
		if plan, err := desired.PlanUpdate(live.Document, rewrites); err != nil || plan.Body != nil {
			t.Fatalf("round %d: %v still wants %q, %v", round, config, plan.Changes, err)
		}
		fresh, err := client.CreateCluster(t.Context(), desire(fmt.Sprint("fresh-", round), config).CreateBody())
		framework.Check(t, err)
		if diff := cmp.Diff(fresh.Document[configKey], live.Document[configKey], setByTheWrite); diff != "" {
			t.Fatalf("round %d: %v (-new +changed):\n%s", round, config, diff)
		}
	}
}

// setByTheWrite are the fields that Rancher fills differently in a create and a replace.
var setByTheWrite = cmp.FilterPath(func(p cmp.Path) bool {
	step, _ := p.Last().(cmp.MapIndex)
	return step != cmp.MapIndex{} && slices.Contains([]string{"nodeDrainInput", "strategy"}, step.Key().String())
}, cmp.Ignore())
