package kubeconfigmerge

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

func TestSyncKeepsUpdatesOrRemovesEntries(t *testing.T) {
	const all = "a=a1 b=b1 c=c1"
	cases := map[string]struct {
		change   func(*world)
		want     string
		notReady string
	}{
		"a rotation":                 {func(w *world) { w.add("Shoot/a", "a2") }, "a=a2 b=b1 c=c1", ""},
		"a rotation, being probed":   {func(w *world) { w.add("Shoot/a", "a2").probe = errProbing }, all, "connecting"},
		"a rotation that is refused": {func(w *world) { w.add("Shoot/a", "a2").probe = errRefused }, all, `source "a" (Shoot/a): refused`},
		"a rotation during an outage": {func(w *world) {
			w.add("Shoot/a", "a1").probe = errDown
			w.reconcile()
			w.add("Shoot/a", "a2").probe = errProbing
		}, "a=a2 b=b1 c=c1", "connecting"},
		"a dead proxy": {func(w *world) {
			c := w.add("Shoot/a", "a2")
			c.proxy, c.probe = "socks5://laptop.example:1080", errDown
		}, all, "no answer"},
		"a TLS name that is not routed": {func(w *world) {
			c := w.add("Shoot/a", "a2")
			c.serverName, c.probe = "typo", errDown
		}, all, "no answer"},
		"a move to a dead address":        {func(w *world) { *w.cluster("Shoot/a") = fakeCluster{host: "typo", token: "a2", probe: errDown} }, all, "no answer"},
		"an outage":                       {func(w *world) { w.cluster("Shoot/b").probe = errDown }, all, "no answer"},
		"an unhealthy new source":         {func(w *world) { w.add("Shoot/d", "d1").probe = errDown; w.add("Shoot/e", "e1") }, all + " e=e1", `"d"`},
		"a missing Secret":                {func(w *world) { w.remove("Secret/c") }, all, "no Secret"},
		"a missing connection secret":     {func(w *world) { w.cluster("Shoot/b").token = "" }, all, "no Secret"},
		"a deleted ref":                   {func(w *world) { w.remove("Shoot/a") }, "b=b1 c=c1", `"a"`},
		"a deleted match":                 {func(w *world) { w.remove("Shoot/b") }, "a=a1 c=c1", ""},
		"a relabelled match":              {func(w *world) { w.restore(); w.cluster("Shoot/b").labels = nil }, "a=a1 c=c1", ""},
		"a restore":                       {func(w *world) { w.restore(); clear(w.clusters) }, all, "forget-sources"},
		"a restore that drops the record": {func(w *world) { w.restore(); w.record = ""; w.cluster("Shoot/a").probe = errDown }, all, "no answer"},
		"a source that will not be restored": {func(w *world) {
			w.restore()
			w.remove("Shoot/b")
			w.merge.Annotations = map[string]string{v1alpha1.AnnotationForgetSources: "x, b"}
		}, "a=a1 c=c1", ""},
		"a shorter list":                 {func(w *world) { w.merge.Spec.ForProvider.Sources = w.merge.Spec.ForProvider.Sources[2:] }, "c=c1", ""},
		"a new Secret under an old name": {func(w *world) { w.merge.Spec.ForProvider.Sources[2] = bySecret("next", "c") }, all, "Secret/next"},
		"a new name during an outage": {func(w *world) { w.merge.Spec.ForProvider.Sources[2].Name = "z"; w.remove("Secret/c") },
			"a=a1 b=b1 z=c1", "no Secret"},
		"a new source with a taken name": {func(w *world) { w.add("Shoot/c", "other"); w.add("Secret/c", "c2") },
			"a=a1 b=b1 c=c2", `sources[1] (Shoot/c) and sources[2] (Secret/c) are both named "c"`},
		"two new sources with one name":                    {func(w *world) { w.add("Shoot/d", "d1"); w.add("VCluster/d", "d2") }, all, "(Shoot/d) and sources[1] (VCluster/d)"},
		"an unhealthy cluster with a deleted match's name": {func(w *world) { w.remove("Shoot/b"); w.add("VCluster/b", "b2").probe = errDown }, "a=a1 c=c1", "VCluster/b"},
		"a lost kubeconfig and a missing Secret":           {func(w *world) { w.data, w.record = nil, ""; w.remove("Secret/c") }, all, "no Secret"},
		"lost outputs and an outage":                       {func(w *world) { w.data, w.record = nil, ""; clear(w.argo); w.cluster("Shoot/a").probe = errDown }, all, "no answer"},
		"a broken base":                                    {func(w *world) { w.base = base{err: errMissing}; w.add("Shoot/a", "a2") }, "a=a2 b=b1 c=c1", "no Secret"},
		"an optional source that is missing":               {func(w *world) { w.merge.Spec.ForProvider.Sources[2].Optional = true; w.remove("Secret/c") }, all, ""},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(byRef("a"), bySelector(), bySecret("c", ""))
			w.add("Shoot/a", "a1")
			w.add("Shoot/b", "b1")
			w.add("Secret/c", "c1")
			w.reconcile()
			tc.change(w)
			w.reconcile()
			want := map[string]string{}
			for pair := range strings.FieldsSeq(tc.want) {
				want[pair[:1]] = pair[2:]
			}
			if diff := gocmp.Diff([]any{want, want}, []any{w.tokens(), w.argoTokens()}); diff != "" {
				t.Errorf("kubeconfig and Argo CD (-want +got):\n%s", diff)
			}
			if (w.notReady == nil) != (tc.notReady == "") || !strings.Contains(fmt.Sprint(w.notReady), tc.notReady) {
				t.Errorf("the error is %v, want %q", w.notReady, tc.notReady)
			}
			if writes := w.reconcile(); writes > 0 {
				t.Errorf("the next reconcile wrote %d times", writes)
			}
		})
	}
}

func TestRandomFailuresNeverRemoveOrRedirectAnEntry(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(byRef("a"), bySelector(), bySecret("c", ""))
		froms := []string{"Shoot/a", "Shoot/b", "VCluster/b", "Shoot/c", "Secret/c", "Shoot/d"}
		origins := map[string]string{}
		for step := range 30 {
			from := froms[random.IntN(len(froms))]
			switch random.IntN(8) {
			case 0:
				w.restore()
				clear(w.clusters)
			case 1:
				w.add(from, "")
			default:
				w.add(from, fmt.Sprint(from, "@", step)).probe = []error{nil, nil, errDown, errRefused, errProbing}[random.IntN(5)]
			}
			w.reconcile()
			tokens := w.tokens()
			for name, token := range tokens {
				from, _, _ := strings.Cut(token, "@")
				if origins[name] == "" && w.cluster(from).probe != nil {
					t.Fatalf("seed %d, step %d: %s was added while unhealthy", seed, step, from)
				}
				origins[name] = cmp.Or(origins[name], from)
			}
			for name, from := range origins {
				if !strings.HasPrefix(tokens[name], from+"@") {
					t.Fatalf("seed %d, step %d: context %s of %s has the token %q", seed, step, name, from, tokens[name])
				}
			}
			if random.IntN(3) == 0 {
				w.cache = kubeconfig.Cache{} // A restart.
			}
			if diff := gocmp.Diff(tokens, w.argoTokens()); diff != "" || w.reconcile() > 0 {
				t.Fatalf("seed %d, step %d: a second reconcile wrote, or Argo CD differs:\n%s", seed, step, diff)
			}
		}
	}
}

func TestAMissingCurrentContextIsNotReplacedByAnother(t *testing.T) {
	w := newWorld(byRef("b"), byRef("a"), byRef("late"))
	w.add("Shoot/a", "a1")
	w.add("Shoot/b", "b1")
	w.merge.Spec.ForProvider.CurrentContext = "late"
	for _, step := range []struct{ asked, want, notReady string }{{"late", "", "late"}, {"", "b", "late"}, {"a", "a", "late"}, {"typo", "a", "neither a source nor"}} {
		w.merge.Spec.ForProvider.CurrentContext = step.asked
		w.reconcile()
		if got := must(clientcmd.Load(w.data)).CurrentContext; got != step.want || !strings.Contains(w.notReady.Error(), step.notReady) {
			t.Errorf("asked for %q: got %q and %v, want %q", step.asked, got, w.notReady, step.want)
		}
	}
}

func TestAFullMergeRejectsOnlyNewSources(t *testing.T) {
	var sources []source
	w := newWorld(bySelector())
	for i := range maxSources + 1 {
		w.add(fmt.Sprintf("Shoot/%04d", i), "t")
		sources = append(sources, w.readSource(0, id(fmt.Sprintf("Shoot/%04d", i))))
	}
	var out []string
	for _, d := range decide(sources, map[string]member{"1000": {origin: sources[maxSources].origin}}, true) {
		if d.member == nil {
			out = append(out, d.name+": "+d.rejection.Error())
		}
	}
	if diff := gocmp.Diff([]string{"0999: the merge is full with 1000 sources: split them over several merges"}, out); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMessagesListAFewAndCountTheRest(t *testing.T) {
	w := newWorld(bySelector())
	for _, name := range strings.Split("abcdefg", "") {
		w.add("Shoot/"+name, "t")
	}
	w.reconcile()
	events := w.events
	for _, c := range w.clusters {
		c.probe = errDown
	}
	w.cluster("Shoot/g").probe = errRefused
	w.reconcile()
	_, reason := condition.SeverityAndReason(w.notReady)
	want := []any{
		[]string{"Published: added a, b, c, d, e and 2 more", "Registered: Argo CD: added a, b, c, d, e and 2 more"},
		v1alpha1.ReasonCredentialRefused,
		`source "g" (Shoot/g): refused; source "a" (Shoot/a): no answer; source "b" (Shoot/b): no answer; ` +
			`source "c" (Shoot/c): no answer; source "d" (Shoot/d): no answer; and 2 more in status.atProvider.sources`,
	}
	if diff := gocmp.Diff(want, []any{events, reason, fmt.Sprint(w.notReady)}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
