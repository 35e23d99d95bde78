// Package firstrun_test checks what a new user meets first: the examples from creation to deletion,
// the provider's flags and probes, provider configs, and the most common mistakes.
package firstrun_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// The shared provider has default flags, apart from its shard.
func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

const (
	shoot  = "Shoot"
	merge  = "KubeconfigMerge"
	bundle = "ManifestBundle"
)

var exampleNames = map[string]string{shoot: "prod", merge: "fleet", bundle: "welcome"}

// applyExample applies the example of a kind in the test's namespace, with the test's config.
func applyExample(t *testing.T, e *framework.Env, kind string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(e.Stack.Root, "examples", strings.ToLower(kind)+".yaml"))
	framework.Check(t, err)
	e.Apply(strings.Replace(string(text), "  namespace: default\nspec:\n", "spec:\n  "+configRef("ProviderConfig", "garden")+"\n", 1))
}

// readThroughMerge reads the bundle's ConfigMap with the merged
// kubeconfig. It also adds the Shoot's client key to the leak check.
func readThroughMerge(t *testing.T, e *framework.Env) {
	t.Helper()
	got := e.KubectlWith(e.Secret("fleet")["kubeconfig"], "--context=prod", "--namespace=team-a",
		"get", "configmap", "welcome", "--output=jsonpath={.data.greeting}")
	if want := "Hello, Team A"; got != want {
		t.Errorf("The greeting is %q, want %q", got, want)
	}
	e.Protect(strings.Split(string(e.Secret("prod-kubeconfig")["clientKey"]), "\n")[1])
}

func wantNothingLeft(t *testing.T, e *framework.Env, p *framework.Project) {
	t.Helper()
	for kind, name := range exampleNames {
		e.WaitGone(kind, name)
	}
	if p.Exists(shoot, "prod") {
		t.Error("The resource is gone, but Gardener still has the Shoot")
	}
	e.Delete("ProviderConfig", "garden")
	framework.Eventually(t, func() error {
		want := map[string][]string{"Secret": {"garden"}, "ConfigMap": {"kube-root-ca.crt"}, "ProviderConfig": nil, "ProviderConfigUsage": nil}
		got := map[string][]string{}
		for kind := range want {
			got[kind] = e.Names(kind)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("-want, +left:\n%s", diff)
		}
		return nil
	})
}

// This test is timed, so it runs before the parallel ones.
func TestReadySoonAfterGardener(t *testing.T) {
	e := framework.New(t)
	p := e.NewProject()
	gardenlet := p.Shoot("prod").WithAPIServer().Hold()
	e.UseGarden("garden", p.Member.Kubeconfig)
	for _, kind := range []string{shoot, merge, bundle} {
		applyExample(t, e, kind)
	}
	e.WaitField(shoot, "prod", "status.atProvider.lastOperation.progress", "80")
	for kind, name := range exampleNames {
		e.WaitNotReady(kind, name, "")
		if synced := e.Get(kind, name).Condition("Synced"); synced.Status != "True" {
			t.Errorf("%s is only waiting, but has %s", kind, synced)
		}
	}

	gardenlet.Release()
	p.WaitField(shoot, "prod", "status.lastOperation.state", "Succeeded")
	succeeded := time.Now()
	for kind, name := range exampleNames {
		e.WaitReady(kind, name)
	}
	took := time.Since(succeeded)
	t.Logf("All were Ready %s after Gardener's success", took.Round(time.Millisecond))
	if took > 10*time.Second {
		t.Error("That is more than 10 s")
	}
	readThroughMerge(t, e)

	cluster := p.ShootCluster("prod", "default")
	e.Delete(bundle, "welcome")
	e.WaitGone(bundle, "welcome")
	if cluster.Exists("Namespace", "team-a") {
		t.Error("The bundle is gone, but its namespace is still on the cluster")
	}
	e.Delete(merge, "fleet")
	e.Delete(shoot, "prod")
	wantNothingLeft(t, e, p)
}

// Together with the test above, this applies each kind once first, once second and once last. Each
// resource is reconciled before the next is applied, and all are deleted at once.
func TestAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range [][]string{{bundle, shoot, merge}, {merge, bundle, shoot}} {
		t.Run(order[0]+"First", func(t *testing.T) {
			t.Parallel()
			e := framework.New(t)
			p := e.NewProject()
			gardenlet := p.Shoot("prod").WithAPIServer().Hold()
			for _, kind := range order {
				applyExample(t, e, kind)
				e.WaitNotReady(kind, exampleNames[kind], "")
			}
			e.UseGarden("garden", p.Member.Kubeconfig)
			gardenlet.Release()
			p.WaitField(shoot, "prod", "status.lastOperation.state", "Succeeded")
			for kind, name := range exampleNames {
				e.WaitReady(kind, name)
			}
			readThroughMerge(t, e)

			for _, kind := range order {
				e.Delete(kind, exampleNames[kind])
			}
			wantNothingLeft(t, e, p)
		})
	}
}
