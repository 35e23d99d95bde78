package crossplane_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// This is the longest name that Crossplane accepts. No backend accepts it as a cluster name.
var longestName = "1st.team-" + strings.Repeat("x", 54)

// Each API and each backend is deleted with both kinds of propagation.
func TestLifeOfAComposite(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, clusterKind string
		propagation       metav1.DeletionPropagation
	}{
		{claimKind, "Shoot", "Foreground"},
		{claimKind, "RKE1Cluster", "Background"},
		{claimKind, "RKE2Cluster", "Foreground"},
		{claimKind, "VCluster", "Background"},
		{namespacedKind, "Shoot", "Background"},
		{namespacedKind, "RKE1Cluster", "Foreground"},
		{namespacedKind, "RKE2Cluster", "Background"},
		{namespacedKind, "VCluster", "Foreground"},
	} {
		t.Run(c.kind+"/"+c.clusterKind+"/"+string(c.propagation), func(t *testing.T) {
			e, b := withBackends(t)
			composite := compose(t, e, c.kind, longestName, c.clusterKind, "{maxPods: 20}")
			o := composite.waitHealth("Healthy")
			if !b.hasCluster(t, e, c.clusterKind, o) {
				t.Fatalf("The backend has no cluster %q", o.Str("status.cluster.name"))
			}
			composite.WaitSecret(composite.secret(), "kubeconfig")
			composite.checkAtRest()
			if backend := map[string]string{"Shoot": "gardener", "RKE1Cluster": "rancher"}[c.clusterKind]; backend != "" &&
				e.Provider.Metric("provider_clusters_remote_requests_total", `backend="`+backend+`"`) == 0 {
				t.Errorf("No request to %s was counted", backend)
			}
			composite.checkRenewal(b, o)
			quotas := composite.quotas(o)
			composite.checkEdit(quotas)
			composite.checkDeletionOrder(quotas, c.propagation)
			composite.waitGone(b, o)
		})
	}
}

// checkAtRest checks that unchanged resources stay healthy, keep their spec, fill every column and get no new events.
func (c composite) checkAtRest() {
	c.t.Helper()
	// Earlier events may still be in flight, and event times are rounded down to seconds.
	since := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(since))
	kinds := []string{c.clusterKind, "ManifestBundle"}
	for _, kind := range kinds {
		o := c.Reconcile(kind, c.resourceName())
		if o.GetGeneration() != 1 {
			c.t.Errorf("%s's spec was written to: it is at generation %d", kind, o.GetGeneration())
		}
		framework.Check(c.t, isHealth(c.t, "Healthy")(o))
	}
	checkColumns(c.t, c.Env, kinds...)
	framework.Consistently(c.t, time.Second, func() error {
		for _, event := range c.List("Event") {
			at, _ := time.Parse(time.RFC3339, event.Str("lastTimestamp"))
			if kind := event.Str("involvedObject.kind"); slices.Contains(kinds, kind) && !at.Before(since) {
				return errors.Errorf("%s has an event without a change: %s", kind, event.Str("message"))
			}
		}
		return nil
	})
}

func (c composite) checkRenewal(b *backends, o framework.Object) {
	c.t.Helper()
	old := c.kubeconfig()
	switch c.clusterKind {
	case "Shoot":
		c.Patch(c.clusterKind, c.resourceName(), "{spec: {forProvider: {kubeconfig: {ttl: 2h}}}}")
	case "RKE1Cluster", "RKE2Cluster":
		for _, token := range b.rancher.Tokens() {
			if token.ClusterID == c.Get(c.clusterKind, c.resourceName()).Str("status.atProvider.id") {
				b.rancher.RevokeToken(token.Name)
			}
		}
		c.Reconcile(c.clusterKind, c.resourceName()) // Tokens have no watch, so only a poll notices the revoked token.
	default:
		framework.Check(c.t, installed(c.t).kubelet.Renew(c.t.Context(), o.Str("status.cluster.hostNamespace"), o.Str("status.cluster.name"), 48*time.Hour))
	}
	eventuallySlow(c.t, func() error {
		if bytes.Equal(c.kubeconfig(), old) {
			return errors.New("the developer's Secret still has the old kubeconfig")
		}
		return nil
	})
	c.waitHealth("Healthy")
}

// checkEdit requires a change to be in effect the first time the composite looks healthy.
func (c composite) checkEdit(quotas corev1.ResourceQuotaInterface) {
	c.t.Helper()
	c.set("{maxPods: 30}")
	c.waitHealth("Healthy")
	quota, err := quotas.Get(c.t.Context(), "team", metav1.GetOptions{})
	framework.Check(c.t, err)
	if pods := quota.Spec.Hard.Pods().Value(); pods != 30 {
		c.t.Fatalf("Want a quota of 30 pods, got %d", pods)
	}
}

// checkDeletionOrder delays the removal of one add-on, and checks that the cluster's deletion waits for it.
func (c composite) checkDeletionOrder(quotas corev1.ResourceQuotaInterface, propagation metav1.DeletionPropagation) {
	c.t.Helper()
	setFinalizers := func(list string) {
		_, err := quotas.Patch(c.t.Context(), "team", types.MergePatchType, []byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{})
		framework.Check(c.t, err)
	}
	setFinalizers(`["example.org/slow"]`)
	if c.kind == claimKind {
		c.Patch(c.kind, c.name, "{spec: {compositeDeletePolicy: "+string(propagation)+"}}")
		propagation = metav1.DeletePropagationBackground
	}
	c.Delete(c.kind, c.name, client.PropagationPolicy(propagation))

	eventuallySlow(c.t, func() error {
		quota, err := quotas.Get(c.t.Context(), "team", metav1.GetOptions{})
		if err == nil && quota.DeletionTimestamp == nil {
			return errors.New("the add-on is not being deleted")
		}
		return err
	})
	framework.Consistently(c.t, 2*time.Second, func() error {
		if c.Get(c.clusterKind, c.resourceName()).GetDeletionTimestamp() != nil {
			return errors.New("the cluster is being deleted before its add-ons are gone")
		}
		return nil
	})
	setFinalizers("null")
}

func TestFailureShowsOnTheComposite(t *testing.T) {
	t.Parallel()
	for kind, otherComposition := range map[string]string{
		claimKind:      `{"spec": {"compositionRef": {"name": "xcluster-rke1"}}}`,
		namespacedKind: `{"spec": {"crossplane": {"compositionRef": {"name": "teamcluster-rke1"}}}}`,
	} {
		t.Run(kind, func(t *testing.T) {
			e, _ := withBackends(t)
			c := compose(t, e, kind, "dev", "Shoot", "{kubernetesVersion: 1.99.0}")
			c.waitHealth("Degraded", "cluster: ", "1.99.0")
			framework.Check(t, framework.Contains(e.Kubectl("get", kind), "CLUSTER-ERROR", "1.99.0"))

			_, err := e.TryKubectl(e.Kubeconfig(), "-n", e.Namespace, "patch", kind, "dev", "--type=merge", "--patch="+otherComposition)
			if err == nil || !strings.Contains(err.Error(), "the composition cannot be changed") {
				t.Errorf("Want a change of composition refused, got %v", err)
			}
			e.Delete(kind, "dev")
			c.waitNothingLeft()
		})
	}
}

func TestDeleteWhileHibernated(t *testing.T) {
	t.Parallel()
	for kind, clusterKind := range map[string]string{claimKind: "Shoot", namespacedKind: "VCluster"} {
		t.Run(clusterKind, func(t *testing.T) {
			e, b := withBackends(t)
			c := compose(t, e, kind, "dev", clusterKind, "{abandonAddonsAfter: 1s}")
			o := c.waitHealth("Healthy")
			c.set("{hibernated: true}")
			c.waitHealth("Healthy", "cluster: ")
			e.Delete(kind, "dev")
			c.waitGone(b, o)
		})
	}
}

func TestDeleteTheNamespace(t *testing.T) {
	t.Parallel()
	for kind, clusterKind := range map[string]string{claimKind: "RKE1Cluster", namespacedKind: "VCluster"} {
		t.Run(clusterKind, func(t *testing.T) {
			e, b := withBackends(t)
			c := compose(t, e, kind, "dev", clusterKind, "{abandonAddonsAfter: 1s}")
			o := c.waitHealth("Healthy")
			e.Delete("Namespace", e.Namespace)
			c.waitGone(b, o)
			e.Kubectl("wait", "--for=delete", "--timeout="+slowTimeout.String(), "namespace/"+e.Namespace)
		})
	}
}

// Rancher assigns its clusters' IDs, so this backend is the hardest to find again.
func TestRecreatedClaimFindsItsCluster(t *testing.T) {
	e, _ := withBackends(t)
	c := compose(t, e, claimKind, "dev", "RKE1Cluster", "{}")
	c.waitHealth("Healthy")
	before := e.Get(c.clusterKind, c.resourceName())
	quota := inside(t, e).Get("ResourceQuota", "team")

	for _, kind := range []string{"ManifestBundle", c.clusterKind} {
		e.Patch(kind, c.resourceName(), "{spec: {managementPolicies: [Observe]}}")
	}
	e.Delete(c.kind, c.name)
	c.waitNothingLeft()

	compose(t, e, claimKind, "dev", "RKE1Cluster", "{}").waitHealth("Healthy")
	if want, got := before.Str("status.atProvider.id"), e.Get(c.clusterKind, c.resourceName()).Str("status.atProvider.id"); want != got {
		t.Errorf("Want cluster %s again, got %s", want, got)
	}
	if inside(t, e).Get("ResourceQuota", "team").GetUID() != quota.GetUID() {
		t.Error("The add-ons were made anew")
	}
}
