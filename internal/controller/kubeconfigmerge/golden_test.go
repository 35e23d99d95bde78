package kubeconfigmerge

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// goldenBase has a context whose cluster and user are named like source a, so both move to a-base.
const goldenBase = `
current-context: mine
preferences: {colors: true}
clusters: [{name: a, cluster: {server: "https://mine.example", certificate-authority: ca.crt}}]
users: [{name: a, user: {tokenFile: token.txt}}, {name: oidc, user: {token: person}}]
contexts: [{name: mine, context: {cluster: a, user: a}}]
`

// newGoldenWorld returns a merge that sets every field of the record. Source d's name is too long for a Secret's name.
func newGoldenWorld() *world {
	selector, secret := bySelector(), bySecret("c", "")
	selector.Context, selector.User = "admin", "oidc"
	secret.SecretRef.Key, secret.Server, secret.ContextNamespace = "config", "https://secret-c.example", "apps"
	w := newWorld(byRef("a"), selector, secret, bySecret("d", "D_"+strings.Repeat("long.", 12)+"name"))
	w.base.file = must(kubeconfig.Parse([]byte(goldenBase)))
	w.merge.Spec.ForProvider.ArgoCD = &v1alpha1.ArgoCDRegistration{Project: "apps", Labels: map[string]string{"fleet": "one"}}
	return w
}

// A storedSecret is an Argo CD cluster Secret with its data as text.
type storedSecret struct {
	Namespace                 string
	Labels, Annotations, Data map[string]string
}

func TestGoldenOutputs(t *testing.T) {
	w := newGoldenWorld()
	w.add("Shoot/a", "a1").labels = map[string]string{"env": "prod", "app.kubernetes.io/instance": "app"}
	w.add("VCluster/b", "b1")
	w.add("Secret/c", "c1")
	w.add("Secret/d", "d1")
	w.reconcile()
	secrets := map[string]storedSecret{}
	for name, secret := range w.argo {
		secrets[name] = storedSecret{secret.Namespace, secret.Labels, secret.Annotations, map[string]string{}}
		for key, value := range secret.Data {
			secrets[name].Data[key] = string(value)
		}
	}
	goldentest.Check(t, "merged-kubeconfig.v1.yaml", string(w.data))
	goldentest.Check(t, "sources.v1.json", w.record)
	goldentest.Check(t, "argocd-secrets.v1.json", string(must(json.MarshalIndent(secrets, "", "  "))))
}

// With no source to read and no status, everything must come from the stored outputs.
func TestGoldenOutputsAreReadBackWithoutAWrite(t *testing.T) {
	w := newGoldenWorld()
	w.data = must(os.ReadFile("testdata/golden/merged-kubeconfig.v1.yaml"))
	w.record = string(must(os.ReadFile("testdata/golden/sources.v1.json")))
	var secrets map[string]storedSecret
	if err := json.Unmarshal(must(os.ReadFile("testdata/golden/argocd-secrets.v1.json")), &secrets); err != nil {
		t.Fatal(err)
	}
	for name, stored := range secrets {
		secret := &corev1.Secret{Data: map[string][]byte{}}
		secret.Namespace, secret.Name, secret.Labels, secret.Annotations = stored.Namespace, name, stored.Labels, stored.Annotations
		for key, value := range stored.Data {
			secret.Data[key] = []byte(value)
		}
		w.argo[name] = secret
	}
	writes := w.reconcile()
	if diff := cmp.Diff([]int{0, 4, 4}, []int{writes, w.merge.Status.AtProvider.Published, len(w.argoTokens())}); diff != "" {
		t.Errorf("writes, published sources and Argo CD clusters (-want +got):\n%s", diff)
	}
}

func TestGoldenRecordWithEveryField(t *testing.T) {
	spec := bySelector()
	spec.Context, spec.User = "admin", "oidc"
	want := record{Sources: map[string]origin{"b": originOf(spec, id("Shoot/b"))}, Labels: []string{"env", "fleet"}}
	stored := goldentest.Check(t, "sources-argocd.v1.json", encodeRecord(want.Sources, want.Labels...))
	got := must(decodeRecord(stored))
	if diff := cmp.Diff([]any{want.Sources, want.Labels}, []any{got.Sources, got.Labels}); diff != "" {
		t.Errorf("decoding the golden file (-want +got):\n%s", diff)
	}
}

func TestGoldenDigests(t *testing.T) {
	var digests strings.Builder
	for _, selector := range []v1alpha1.ClusterSelector{
		{},
		{MatchControllerRef: true},
		{MatchLabels: map[string]string{"env": "dev", "region": "eu"}},
		{MatchControllerRef: true, MatchLabels: dev},
	} {
		fmt.Fprintf(&digests, "selector %t %v: %s\n", selector.MatchControllerRef, selector.MatchLabels, selectorDigest(&selector))
	}
	for _, v := range [][3]string{{}, {"config", "", ""}, {"", "admin", ""}, {"", "", "https://a.example"}, {"config", "<admin>", "https://a.example"}} {
		spec := bySecret("c", "")
		spec.SecretRef.Key, spec.Context, spec.Server = v[0], v[1], v[2]
		fmt.Fprintf(&digests, "variant %q: %q\n", v, originOf(spec, id("Secret/c")).Variant)
	}
	goldentest.Check(t, "digests.v1.txt", digests.String())
}
