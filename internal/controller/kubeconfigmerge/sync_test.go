package kubeconfigmerge

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var (
	errDown    = condition.Waitf(v1alpha1.ReasonClusterUnreachable, "no answer")
	errRefused = condition.Failf(v1alpha1.ReasonCredentialRefused, "refused")
	errProbing = condition.Pendingf(v1alpha1.ReasonConnecting, "connecting")
	errMissing = condition.Waitf(v1alpha1.ReasonWaitingForInput, "no Secret")

	owner = ownership.Mark{ControlPlane: "default", Kind: v1alpha1.KubeconfigMergeKind, Namespace: "team", Name: "fleet"}
	dev   = map[string]string{"env": "dev"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A cluster is a Shoot or a Secret. With no token, its kubeconfig cannot be read.
type cluster struct {
	host, token       string
	proxy, serverName string
	labels            map[string]string
	probe             error
}

// A world holds a merge's inputs and outputs in memory, and runs the pure steps of a pass on them.
type world struct {
	merge    v1alpha1.KubeconfigMerge
	clusters map[string]*cluster // by <kind>/<name>
	base     base
	data     []byte
	record   string
	argo     map[string]*corev1.Secret
	verdict  error
	memo     kubeconfig.Memo
}

func newWorld(sources ...v1alpha1.MergeSource) *world {
	w := &world{clusters: map[string]*cluster{}, argo: map[string]*corev1.Secret{}, base: base{file: &kubeconfig.File{}}}
	w.merge.UID = "first"
	w.merge.Spec.ForProvider = v1alpha1.KubeconfigMergeParameters{Sources: sources, ArgoCD: &v1alpha1.ArgoCDRegistration{}}
	return w
}

func byRef(name string) (s v1alpha1.MergeSource) {
	s.Ref = &v1alpha1.ClusterResourceReference{Kind: v1alpha1.ShootKind, Name: name}
	return s
}

func bySecret(secret, name string) (s v1alpha1.MergeSource) {
	s.SecretRef, s.Name = &v1alpha1.KeyReference{Name: secret}, name
	return s
}

func bySelector() (s v1alpha1.MergeSource) {
	s.Selector = &v1alpha1.ClusterSelector{MatchLabels: dev}
	return s
}

func (w *world) add(from, token string) *cluster {
	w.clusters[from] = &cluster{host: strings.ReplaceAll(strings.ToLower(from), "/", "-"), token: token, labels: dev}
	return w.clusters[from]
}

func (w *world) restore() {
	w.merge.UID += "-restored"
	w.merge.Status = v1alpha1.KubeconfigMergeStatus{}
}

func (w *world) source(position int, kind, name string) source {
	spec := w.merge.Spec.ForProvider.Sources[position]
	s := source{origin: originOf(spec, kind, name), name: cmp.Or(spec.Name, name), position: position, spec: spec, err: errMissing}
	c, found := w.clusters[s.From]
	if s.found, s.absent = found, !found && kind != secretKind; found {
		s.labels = c.labels
	}
	if found && c.token != "" {
		parts := kubeconfig.Parts{Server: "https://" + c.host + ".example", Token: c.token, ProxyURL: c.proxy, TLSServerName: c.serverName}
		s.config, s.err = must(kubeconfig.FromParts("default", parts)), c.probe
	}
	return s
}

func (w *world) sources() (sources []source) {
	for i, spec := range w.merge.Spec.ForProvider.Sources {
		switch {
		case spec.Ref != nil:
			sources = append(sources, w.source(i, spec.Ref.Kind, spec.Ref.Name))
		case spec.SecretRef != nil:
			sources = append(sources, w.source(i, secretKind, spec.SecretRef.Name))
		}
		for _, from := range slices.Sorted(maps.Keys(w.clusters)) {
			if kind, name, _ := strings.Cut(from, "/"); spec.Selector != nil && kind != secretKind && w.clusters[from].labels["env"] == "dev" {
				sources = append(sources, w.source(i, kind, name))
			}
		}
	}
	return sources
}

func (w *world) find(kind, name string) (metav1.Object, error) {
	if c, found := w.clusters[kind+"/"+name]; found {
		return &metav1.ObjectMeta{Labels: c.labels}, nil
	}
	return nil, nil //nolint:nilnil // An absence is an answer.
}

func (w *world) registry() *registry {
	return must(newRegistry("argocd", owner, slices.Collect(maps.Values(w.argo))))
}

// scope returns the number of Secrets that it wrote.
func (w *world) scope() (writes int) {
	spec, rows, sources := w.merge.Spec.ForProvider, w.merge.Status.AtProvider.Sources, w.sources()
	before := must(parseResult(&w.memo, w.data, w.record, sources))
	sources, published, _ := reckonAbsences(&w.merge, sources, publishedMembers(before, w.registry(), rows), w.find)
	o := outcome{uid: w.merge.UID, waitForHealthy: true, decisions: decide(sources, published, true)}
	var after result
	after, o.problems = before.next(&w.memo, spec, w.base, o.decisions)
	if record := encodeRecord(after.origins); after.data != nil && (string(after.data) != string(w.data) || record != w.record) {
		w.data, w.record, writes = after.data, record, 1
	}
	var changes []change
	changes, o.unregistered = w.registry().plan(*spec.ArgoCD, o.decisions)
	for _, c := range changes {
		switch {
		case c.next != nil:
			w.argo[c.next.Name] = c.next
		case w.registry().awaitsSuccessor(c, o.decisions):
			continue
		default:
			delete(w.argo, c.old.Name)
		}
		writes++
	}
	o.published = publishedMembers(after, w.registry(), nil)
	w.merge.Status.AtProvider, w.verdict = o.observation(rows, strings.Clone), o.verdict()
	return writes
}

// tokens returns each context's token, as client-go reads the result.
func (w *world) tokens() map[string]string {
	config, tokens := must(clientcmd.Load(w.data)), map[string]string{}
	for name, context := range config.Contexts {
		tokens[name] = config.AuthInfos[context.AuthInfo].Token
	}
	return tokens
}

func (w *world) argoTokens() map[string]string {
	tokens := map[string]string{}
	for name, registered := range w.registry().ours {
		tokens[name] = must(argocd.Decode(registered.secret.Data)).Parts().Token
	}
	return tokens
}

func TestWhatStaysAndWhatLeaves(t *testing.T) {
	const all = "a=a1 b=b1 c=c1"
	cases := map[string]struct {
		change  func(*world)
		want    string
		verdict string
	}{
		"a rotation":                 {func(w *world) { w.add("Shoot/a", "a2") }, "a=a2 b=b1 c=c1", ""},
		"a rotation, being probed":   {func(w *world) { w.add("Shoot/a", "a2").probe = errProbing }, all, "connecting"},
		"a rotation that is refused": {func(w *world) { w.add("Shoot/a", "a2").probe = errRefused }, all, `source "a" (Shoot/a): refused`},
		"a rotation during an illness": {func(w *world) {
			w.add("Shoot/a", "a1").probe = errDown
			w.scope()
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
		"a move to a dead address":        {func(w *world) { *w.clusters["Shoot/a"] = cluster{host: "typo", token: "a2", probe: errDown} }, all, "no answer"},
		"an illness":                      {func(w *world) { w.clusters["Shoot/b"].probe = errDown }, all, "no answer"},
		"an ill newcomer":                 {func(w *world) { w.add("Shoot/d", "d1").probe = errDown; w.add("Shoot/e", "e1") }, all + " e=e1", `"d"`},
		"a missing Secret":                {func(w *world) { delete(w.clusters, "Secret/c") }, all, "no Secret"},
		"a missing connection secret":     {func(w *world) { w.clusters["Shoot/b"].token = "" }, all, "no Secret"},
		"a deleted ref":                   {func(w *world) { delete(w.clusters, "Shoot/a") }, "b=b1 c=c1", `"a"`},
		"a deleted match":                 {func(w *world) { delete(w.clusters, "Shoot/b") }, "a=a1 c=c1", ""},
		"a relabelled match":              {func(w *world) { w.restore(); w.clusters["Shoot/b"].labels = nil }, "a=a1 c=c1", ""},
		"a restore":                       {func(w *world) { w.restore(); clear(w.clusters) }, all, "forget-sources"},
		"a restore that drops the record": {func(w *world) { w.restore(); w.record = ""; w.clusters["Shoot/a"].probe = errDown }, all, "no answer"},
		"a source that will not be restored": {func(w *world) {
			w.restore()
			delete(w.clusters, "Shoot/b")
			w.merge.Annotations = map[string]string{v1alpha1.AnnotationForgetSources: "x, b"}
		}, "a=a1 c=c1", ""},
		"a shorter list":                 {func(w *world) { w.merge.Spec.ForProvider.Sources = w.merge.Spec.ForProvider.Sources[2:] }, "c=c1", ""},
		"a new Secret under an old name": {func(w *world) { w.merge.Spec.ForProvider.Sources[2] = bySecret("next", "c") }, all, "Secret/next"},
		"a new name during an illness": {func(w *world) { w.merge.Spec.ForProvider.Sources[2].Name = "z"; delete(w.clusters, "Secret/c") },
			"a=a1 b=b1 z=c1", "no Secret"},
		"a newcomer with a taken name": {func(w *world) { w.add("Shoot/c", "other"); w.add("Secret/c", "c2") },
			"a=a1 b=b1 c=c2", `sources[1] (Shoot/c) and sources[2] (Secret/c) are both named "c"`},
		"two newcomers with one name":        {func(w *world) { w.add("Shoot/d", "d1"); w.add("VCluster/d", "d2") }, all, "(Shoot/d) and sources[1] (VCluster/d)"},
		"an ill heir to a deleted match":     {func(w *world) { delete(w.clusters, "Shoot/b"); w.add("VCluster/b", "b2").probe = errDown }, "a=a1 c=c1", "VCluster/b"},
		"a lost result and a missing Secret": {func(w *world) { w.data, w.record = nil, ""; delete(w.clusters, "Secret/c") }, all, "no Secret"},
		"lost outputs and an illness":        {func(w *world) { w.data, w.record = nil, ""; clear(w.argo); w.clusters["Shoot/a"].probe = errDown }, all, "no answer"},
		"a broken base":                      {func(w *world) { w.base = base{err: errMissing}; w.add("Shoot/a", "a2") }, "a=a2 b=b1 c=c1", "no Secret"},
		"an optional source that is missing": {func(w *world) { w.merge.Spec.ForProvider.Sources[2].Optional = true; delete(w.clusters, "Secret/c") }, all, ""},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(byRef("a"), bySelector(), bySecret("c", ""))
			w.add("Shoot/a", "a1")
			w.add("Shoot/b", "b1")
			w.add("Secret/c", "c1")
			w.scope()
			tc.change(w)
			w.scope()
			want := map[string]string{}
			for pair := range strings.FieldsSeq(tc.want) {
				want[pair[:1]] = pair[2:]
			}
			if diff := gocmp.Diff([]any{want, want}, []any{w.tokens(), w.argoTokens()}); diff != "" {
				t.Errorf("kubeconfig and Argo CD (-want +got):\n%s", diff)
			}
			if (w.verdict == nil) != (tc.verdict == "") || !strings.Contains(fmt.Sprint(w.verdict), tc.verdict) {
				t.Errorf("verdict is %v, want %q", w.verdict, tc.verdict)
			}
			if writes := w.scope(); writes > 0 {
				t.Errorf("the next pass wrote %d times", writes)
			}
		})
	}
}

func TestNoRunOfTroubleRemovesOrRedirectsAnEntry(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(byRef("a"), bySelector(), bySecret("c", ""))
		froms := []string{"Shoot/a", "Shoot/b", "VCluster/b", "Shoot/c", "Secret/c", "Shoot/d"}
		holders := map[string]string{}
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
			w.scope()
			tokens := w.tokens()
			for name, token := range tokens {
				holder, _, _ := strings.Cut(token, "@")
				if holders[name] == "" && w.clusters[holder].probe != nil {
					t.Fatalf("seed %d, step %d: %s entered while ill", seed, step, holder)
				}
				holders[name] = cmp.Or(holders[name], holder)
			}
			for name, holder := range holders {
				if !strings.HasPrefix(tokens[name], holder+"@") {
					t.Fatalf("seed %d, step %d: context %s of %s has the token %q", seed, step, name, holder, tokens[name])
				}
			}
			if random.IntN(3) == 0 {
				w.memo = kubeconfig.Memo{} // A restart.
			}
			if diff := gocmp.Diff(tokens, w.argoTokens()); diff != "" || w.scope() > 0 {
				t.Fatalf("seed %d, step %d: a second pass wrote, or Argo CD differs:\n%s", seed, step, diff)
			}
		}
	}
}

func TestTheCurrentContextIsNeverAGuess(t *testing.T) {
	w := newWorld(byRef("b"), byRef("a"), byRef("late"))
	w.add("Shoot/a", "a1")
	w.add("Shoot/b", "b1")
	w.merge.Spec.ForProvider.CurrentContext = "late"
	for _, step := range []struct{ asked, want, verdict string }{{"late", "", "late"}, {"", "b", "late"}, {"a", "a", "late"}, {"typo", "a", "neither a source nor"}} {
		w.merge.Spec.ForProvider.CurrentContext = step.asked
		w.scope()
		if got := must(clientcmd.Load(w.data)).CurrentContext; got != step.want || !strings.Contains(w.verdict.Error(), step.verdict) {
			t.Errorf("asked for %q: got %q and %v, want %q", step.asked, got, w.verdict, step.want)
		}
	}
}

func TestAFullMergeKeepsOutOnlyNewcomers(t *testing.T) {
	var sources []source
	w := newWorld(bySelector())
	for i := range maxSources + 1 {
		w.add(fmt.Sprintf("Shoot/%04d", i), "t")
		sources = append(sources, w.source(0, v1alpha1.ShootKind, fmt.Sprintf("%04d", i)))
	}
	var out []string
	for _, d := range decide(sources, map[string]member{"1000": {origin: sources[maxSources].origin}}, true) {
		if d.member == nil {
			out = append(out, d.name+": "+d.refusal.Error())
		}
	}
	if diff := gocmp.Diff([]string{"0999: the merge is full with 1000 sources: split them over several merges"}, out); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestArgoCDSecretsKeepWhatOthersAdded(t *testing.T) {
	w := newWorld(bySecret("a", ""))
	w.add("Secret/a", "a1").labels = map[string]string{"env": "dev", "old": "x"}
	w.merge.Spec.ForProvider.ArgoCD = &v1alpha1.ArgoCDRegistration{Project: "p", Labels: map[string]string{"fleet": "one", "not valid!": "x"}}
	w.scope()
	name := w.registry().secretName("a")
	w.argo[name].Labels["theirs"], w.argo[name].Data["shard"] = "x", []byte("2")
	w.add("Secret/a", "a2")
	w.scope()
	delete(w.clusters, "Secret/a")
	w.merge.Spec.ForProvider.ArgoCD.Project = ""
	w.scope()
	want := map[string]string{"env": "dev", "fleet": "one", "theirs": "x", argocd.LabelSecretType: "cluster", ownership.LabelOwnerID: owner.ID()}
	if diff := gocmp.Diff([]any{want, []string{"config", "name", "server", "shard"}}, []any{w.argo[name].Labels, slices.Sorted(maps.Keys(w.argo[name].Data))}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestArgoCDClashes(t *testing.T) {
	theirs := func(name, server string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "theirs", Labels: argocd.Labels(nil, nil)},
			Data:       map[string][]byte{"name": []byte(name), "server": []byte(server)},
		}
	}
	for name, tc := range map[string]struct {
		change  func(*world)
		want    map[string]string
		verdict string
	}{
		"a server in another spelling": {func(w *world) { w.argo["theirs"] = theirs("x", "https://Shoot-B.example:443/") }, map[string]string{"a": "a2"}, "in Secret argocd/theirs"},
		"a name":                       {func(w *world) { w.argo["theirs"] = theirs("team.b", "https://x.example") }, map[string]string{"a": "a2"}, `named "team.b"`},
		"two sources with one server":  {func(w *world) { w.clusters["Shoot/b"].host = "shoot-a" }, map[string]string{"a": "a2"}, "of KubeconfigMerge team/fleet"},
		"a later copy of ours": {func(w *world) {
			w.argo["theirs"] = w.registry().ours["a"].secret.DeepCopy()
			w.argo["theirs"].Name = "theirs"
		}, map[string]string{"a": "a2", "b": "b1"}, "argocd/theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(byRef("b"), byRef("a"))
			w.add("Shoot/a", "a1")
			w.scope()
			w.add("Shoot/a", "a2")
			w.add("Shoot/b", "b1")
			tc.change(w)
			before := w.argo["theirs"].DeepCopy()
			w.scope()
			if diff := gocmp.Diff([]any{tc.want, before, 2}, []any{w.argoTokens(), w.argo["theirs"], len(w.tokens())}, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !condition.IsFailure(w.verdict) || !strings.Contains(w.verdict.Error(), tc.verdict) {
				t.Errorf("verdict is %v, want a failure with %q", w.verdict, tc.verdict)
			}
		})
	}
}
