package kubeconfigmerge

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

func (w *world) currentContext() string { return must(clientcmd.Load(w.data)).CurrentContext }

func TestTheDefaultContextMovesOnlyWhenItGoes(t *testing.T) {
	w := newWorld(bySelector())
	renamed := byRef("dev")
	renamed.Name = "z-dev"
	for _, step := range []struct {
		name   string
		change func()
		want   string
	}{
		{"the first cluster", func() { w.add("Shoot/dev", "d1") }, "dev"},
		{"others join", func() { w.add("Shoot/a-prod", "p1"); w.add("Shoot/b-prod", "p2") }, "dev"},
		{"another leaves", func() { w.remove("Shoot/b-prod") }, "dev"},
		{"it is down", func() { w.cluster("Shoot/dev").probe = errDown }, "dev"},
		{"a restart and a restore", func() { w.cache = kubeconfig.Cache{}; w.restore() }, "dev"},
		{"the Secret is lost", func() { w.cache.Clear(); w.data, w.record = nil, "" }, "dev"},
		{"it is renamed", func() { w.merge.Spec.ForProvider.Sources = []v1alpha1.MergeSource{byRef("a-prod"), renamed} }, "z-dev"},
		{"it goes", func() { w.remove("Shoot/dev") }, "a-prod"},
		{"it comes back", func() { w.add("Shoot/dev", "d2") }, "a-prod"},
	} {
		step.change()
		if w.reconcile(); w.currentContext() != step.want || w.reconcile() > 0 {
			t.Fatalf("%s: got %q and %d later writes, want %q", step.name, w.currentContext(), w.writes, step.want)
		}
	}
}

func TestTheFirstDefaultContextDoesNotDependOnWhichProbeEndsFirst(t *testing.T) {
	for want, probe := range map[string]error{"dev": nil, "prod": errDown} {
		w := newWorld(byRef("dev"), byRef("prod"))
		w.add("Shoot/dev", "d1").probe = errProbing
		w.add("Shoot/prod", "p1")
		w.reconcile()
		early := w.currentContext()
		w.cluster("Shoot/dev").probe = probe
		if w.reconcile(); early != "" || w.currentContext() != want {
			t.Errorf("got %q and then %q, want none and then %q", early, w.currentContext(), want)
		}
	}
}
