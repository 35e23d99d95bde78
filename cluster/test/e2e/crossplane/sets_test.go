package crossplane_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const setKind = "ManifestBundleSet"

// TestProviderHasOnlyCrossplanesRights shows that the provider may not delete the bundles itself.
func TestSetNeedsOnlyCrossplanesRights(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	runSet(t, e, inside(t, e))
}

// OpenShift turns this plugin on. It lets only those who may delete an object change its owners.
func TestSetWorksWhereOwnersNeedPermission(t *testing.T) {
	t.Parallel()
	e := framework.Bare(t)
	controlPlane, err := e.Stack.StartControlPlaneWith(t.Context(), stack.ClusterOptions{
		APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
	})
	framework.Check(t, err)
	t.Cleanup(controlPlane.Stop)
	e = e.On(controlPlane)
	e.StartProvider()
	runSet(t, e, e.NewNamespace())
	if refused := e.Requests().Where(func(r stack.Request) bool { return r.Code == http.StatusForbidden }); len(refused) > 0 {
		t.Errorf("The control plane refused:%s", refused)
	}

	t.Log("The plugin is on")
	e.Apply(`{kind: ManifestBundle, metadata: {name: plain}, spec: {forProvider: {cluster: {secretRef: {name: none}}}}}`)
	_, err = e.TryKubectl(controlPlane.CertKubeconfig(pki.Year, "provider-clusters"), "--namespace="+e.Namespace, "patch", "manifestbundle/plain",
		"--type=merge", `--patch={"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "none", "uid": "1"}]}}`)
	framework.Check(t, framework.Contains(fmt.Sprint(err), "cannot set an ownerRef on a resource you can't delete"))
}

// runSet takes a set through its whole life. Its clusters are addresses of target, so their objects carry their names.
func runSet(t *testing.T, e *framework.Env, target *framework.Cluster) {
	t.Helper()
	clusters := []string{"canary", "leaving", "staying"}
	for _, name := range clusters {
		e.PutSecret(name+"-source", "kubeconfig", target.Proxy().Kubeconfig)
		e.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {fleet: apps, ring: %[1]s}},
  spec: {forProvider: {secretRef: {name: %[1]s-source}}, writeConnectionSecretToRef: {name: %[1]s}}}`, name)
	}
	for _, name := range clusters {
		e.WaitReady("ExternalCluster", name)
	}
	secrets := e.Names("Secret")
	waitState := func(values map[string]string) {
		t.Helper()
		eventuallySlow(t, func() error {
			got := map[string]string{}
			for _, o := range target.List("ConfigMap") {
				if slices.Contains(clusters, o.GetName()) {
					got[o.GetName()] = o.Str("data.value")
				}
			}
			if diff := cmp.Diff(values, got); diff != "" {
				return errors.Errorf("the clusters' values (-want +got):\n%s", diff)
			}
			if bundles, leases := e.Names("ManifestBundle"), e.Names("Lease"); len(bundles) != len(values) || !slices.Equal(bundles, leases) {
				return errors.Errorf("want %d bundles with a Lease each, got %v and %v", len(values), bundles, leases)
			}
			return nil
		})
	}

	e.Applyf(`{kind: %s, metadata: {name: addons}, spec: {forProvider: {clusters: {matchLabels: {fleet: apps}}, bundle: {namespace: %s, values: {value: one},
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ cluster.name }} }, data: {value: {{ .value }} }}"}]}}}}`, setKind, target.Namespace)
	e.WaitReady(setKind, "addons")
	waitState(map[string]string{"canary": "one", "leaving": "one", "staying": "one"})

	t.Log("A change waits at its gate, where Argo CD goes on syncing")
	e.Patch(setKind, "addons", `spec: {forProvider: {bundle: {values: {value: two}},
  rollout: {stages: [{name: canary, clusters: {matchLabels: {ring: canary}}}, {name: prod, approval: true}]}}}`)
	gated := e.WaitNotReady(setKind, "addons", "AwaitingApproval")
	e.WaitFor(setKind, "addons", isHealth(t, "Healthy", "approve-stage"))
	waitState(map[string]string{"canary": "two", "leaving": "one", "staying": "one"})
	approved := e.Annotate(setKind, "addons", stack.Group+"/approve-stage", gated.Str("status.atProvider.revision")+"/prod")
	framework.Check(t, isHealth(t, "Progressing")(approved))
	e.WaitReady(setKind, "addons")
	waitState(map[string]string{"canary": "two", "leaving": "two", "staying": "two"})

	t.Log("A cluster leaves")
	e.Patch("ExternalCluster", "leaving", "metadata: {labels: {fleet: null}}")
	waitState(map[string]string{"canary": "two", "staying": "two"})
	e.WaitReady(setKind, "addons")

	t.Log("The set is deleted")
	e.Delete(setKind, "addons")
	waitState(map[string]string{})
	e.WaitGone(setKind, "addons")
	if diff := cmp.Diff(secrets, e.Names("Secret")); diff != "" {
		t.Errorf("The Secrets (-before the set +after it):\n%s", diff)
	}
}

// The health check times a set's wait by the API server's record of the last change of its status.
func TestSetThatHasJustBegunToWaitIsProgressing(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	e.Applyf(`{kind: %s, metadata: {name: addons}, spec: {forProvider: {clusters: {}, bundle: {}}}}`, setKind)
	set := e.WaitNotReady(setKind, "addons", "WaitingForCluster")
	longAgo := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	conditions, _ := set.Field("status.conditions").([]any)
	for _, c := range conditions {
		c.(map[string]any)["lastTransitionTime"] = longAgo
	}
	framework.Check(t, isHealth(t, "Progressing")(set))
	set.SetManagedFields(nil)
	framework.Check(t, isHealth(t, "Degraded")(set))
}
