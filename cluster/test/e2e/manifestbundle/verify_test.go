package manifestbundle

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// kubectlApply runs kubectl apply on a manifest.
func kubectlApply(t *testing.T, c *framework.Cluster, manifest string, flags ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	framework.Check(t, os.WriteFile(file, []byte(manifest), 0o600))
	c.Kubectl(append([]string{"apply", "--filename=" + file}, flags...)...)
}

func TestSecretChangedThroughStringDataIsRepaired(t *testing.T) {
	f := newFixture(t)
	secret := func(password string) string {
		return object("v1", "Secret", "name: db", "stringData: {password: "+password+"}")
	}
	f.putReady("app", secret("right"))
	kubectlApply(t, f.target, secret("wrong"), "--server-side")
	f.target.WaitField("Secret", "db", "data.password", base64.StdEncoding.EncodeToString([]byte("right")))
	f.wantAtRest("app")
}

func TestValueChangedUnderOurOwnFieldManagerIsRepaired(t *testing.T) {
	for name, whileDown := range map[string]bool{"Running": false, "Stopped": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider := f.OwnProvider()
			f.putReady("app", configMaps("a")+deployment("web", 1, "image: right"), "wait: false")
			marks := func(o framework.Object) string {
				labels, owner := "", o.GetAnnotations()[prefix+"owner"]
				for key, value := range o.GetLabels() {
					labels += fmt.Sprintf("%q: %q", key, value)
				}
				return fmt.Sprintf("%s, labels: {%s}, annotations: {%sowner: %q}", o.GetName(), labels, prefix, owner)
			}
			wrong := configMap(marks(f.target.Get("ConfigMap", "a")), "key: wrong") + deployment(marks(f.target.Get("Deployment", "web")), 1, "image: wrong")
			if whileDown {
				provider.Kill()
			}
			kubectlApply(t, f.target, wrong, "--server-side", "--field-manager=provider-clusters/default/"+f.Namespace+"/app")
			if whileDown {
				provider.Start()
			}
			f.target.WaitField("ConfigMap", "a", "data.key", "value")
			f.target.WaitField("Deployment", "web", "spec.template.spec.containers.0.image", "right")
		})
	}
}

func TestOnlyAChangeOfContentOrAReconcileRequestCostsAVerification(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider("--poll=300ms")
	f.putBundle("app", configMaps("a")+deployment("web", 1, "image: web"))
	f.WaitNotReady(kind, "app", "Unhealthy")
	since := time.Now()
	f.target.CompleteRollout("web")
	f.WaitReady(kind, "app")
	f.waitPolls(provider, 3)
	f.wantNone("request after a change of status", forObjects(f.requests().Since(since)))

	f.target.Annotate("ConfigMap", "a", "theirs", "x")
	f.waitPolls(provider, 5)
	want(t, "dry runs after a change", 1, len(f.requests().Since(since).DryRuns()))

	since = time.Now()
	f.Reconcile(kind, "app")
	verified := map[string]bool{}
	for _, r := range f.requests().Since(since).DryRuns() {
		verified[r.Name] = true
	}
	want(t, "a reconcile request verifies both objects", true, verified["a"] && verified["web"])
	want(t, "writes", 2, len(f.requests().Writes()))
}

func TestSharedObjectsAreCounted(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMaps("a", "b"))
	want(t, "shared", 2, f.putReady("app", configMaps("a", "b", "own")).Int("status.atProvider.shared"))
	want(t, "shared after a take-over", 0, f.putReady("app", configMaps("a", "b", "own"), "existing: TakeOver").Int("status.atProvider.shared"))
}

func TestPreviewOfATakeOverListsWhatBecomesDeletable(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMaps("equal", "kept, annotations: {helm.sh/resource-policy: keep}"))
	f.putBundle("app", configMaps("equal", "kept"), "existing: TakeOver", "managementPolicies: [Observe]")
	bundle := f.WaitNotReady(kind, "app", "HeldByPolicy")
	want(t, "take-overs", 2, bundle.Int("status.atProvider.plan.takeOver"))
	framework.Check(t, framework.Contains(bundle.Str("status.atProvider.plan.changes.0"), "equal", "from then on deleted"))
	framework.Check(t, framework.Contains(bundle.Str("status.atProvider.plan.changes.1"), "kept", "stays marked keep"))
	f.wantNone("write", f.requests().Writes())
}
