package provisioning

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const finalizer = "wrangler.cattle.io/provisioning-cluster-remove"

// dynamicSchema lists the driver's fields as they were before it gained volumeType.
const dynamicSchema = `{"resourceFields":{"ami":{"type":"string"},"endpoint":{"type":"string"},"iamInstanceProfile":{"type":"string"},` +
	`"instanceType":{"type":"string"},"monitoring":{"type":"boolean"},"openPort":{"type":"array[string]"},"region":{"type":"string"},"rootSize":{"type":"string"},` +
	`"securityGroup":{"type":"array[string]"},"spotPrice":{"type":"string"},"subnetId":{"type":"string"},"userdata":{"type":"string"},"vpcId":{"type":"string"},"zone":{"type":"string"}}}`

// A cluster is what the controllers know of one provisioning cluster.
type cluster struct {
	uid      types.UID
	name, id string
	owners   []string
	controls *Controls
	rights   grant

	// typedAt is the generation that has last been through Rancher's Go types.
	typedAt int64
	// generating delays the generation of the parts, and generatedFrom is the input that it last succeeded with.
	generating      delay
	generatedFrom   string
	generationError string

	plane       generatedObject
	planning    delay
	applied     object
	planeStatus object
	operations  int
	deployments []*deployment
	// nodes are those that /v3 shows.
	nodes []rancher.Node

	removing delay
	removed  bool
}

func (r *Rancher) syncCluster(ctx context.Context, o *unstructured.Unstructured) error {
	c := r.clusters[o.GetUID()]
	if c == nil {
		creator := o.GetAnnotations()[creatorAnnotation]
		c = &cluster{uid: o.GetUID(), name: o.GetName(), owners: []string{creator}, controls: r.controlsOf(o.GetName()), rights: grant{role: "cluster-" + string(o.GetUID())}}
		c.id, r.clusters[c.uid] = r.AddProvisioned(creator, c.name), c
	}
	err := r.syncClusterRights(ctx, c)
	switch {
	case err != nil:
	case o.GetDeletionTimestamp() != nil:
		err = r.remove(ctx, c, o)
	case c.typedAt < o.GetGeneration():
		err = r.rewrite(ctx, c, o)
	case jsontree.Get(o.Object, "spec", "rkeConfig") != nil:
		err = cmp.Or(r.generate(ctx, c, o), r.syncDeployments(ctx, c), r.plan(ctx, c), r.copyStatus(ctx, c, o, nil))
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The informer is behind.
		return nil
	}
	return err
}

// rewrite adds Rancher's own fields, in a write that goes through its Go types. So does a restore of the snapshot's settings.
func (r *Rancher) rewrite(ctx context.Context, c *cluster, o *unstructured.Unstructured) error {
	o = o.DeepCopy()
	o.Object["spec"] = typedSpec(o.Object)
	o.SetFinalizers([]string{finalizer})
	jsontree.Set(o.Object, c.name, "metadata", "annotations", "provisioning.cattle.io/management-cluster-display-name")
	for _, pool := range children(jsontree.Get(o.Object, "spec", "rkeConfig", "machinePools")) {
		pool["dynamicSchemaSpec"] = cmp.Or(jsontree.GetAs[string](pool, "dynamicSchemaSpec"), dynamicSchema)
	}
	restore := jsontree.GetAs[object](o.Object, "spec", "rkeConfig", "etcdSnapshotRestore")
	if mode := restore["restoreRKEConfig"]; mode != nil && mode != "none" && !reflect.DeepEqual(restore, c.applied["etcdSnapshotRestore"]) {
		for _, path := range jsontree.Leaves(c.controls.Snapshot) {
			jsontree.Set(o.Object, jsontree.Get(c.controls.Snapshot, path...), append([]string{"spec"}, path...)...)
		}
	}
	stored, err := r.in(clusterResource).Update(ctx, o, metav1.UpdateOptions{FieldManager: "rancher"})
	if err == nil {
		c.typedAt = stored.GetGeneration()
	}
	return err
}

func condition(conditionType, status, message string) object {
	c := object{"type": conditionType, "status": status}
	if message != "" {
		c["message"] = message
	}
	return c
}

// copyStatus reports each generation as observed at once, with the control plane's conditions as they are.
func (r *Rancher) copyStatus(ctx context.Context, c *cluster, o *unstructured.Unstructured, removed object) error {
	conditions := []any{condition("RKECluster", "True", "")}
	if c.generationError != "" {
		conditions = []any{condition("RKECluster", "False", c.generationError)}
	}
	if plane := children(c.planeStatus["conditions"]); len(plane) > 0 {
		for _, conditionType := range []string{"Ready", "Updated", "Provisioned"} {
			conditions = append(conditions, condition(conditionType, jsontree.GetAs[string](plane[0], "status"), jsontree.GetAs[string](plane[0], "message")))
		}
	}
	if removed != nil {
		conditions = append(conditions, removed)
	}
	status := object{"clusterName": c.id, "observedGeneration": o.GetGeneration(), "conditions": conditions}
	if c.applied != nil {
		status["ready"], status["clientSecretName"] = true, c.name+"-kubeconfig"
	}
	if reflect.DeepEqual(status, o.Object["status"]) {
		return nil
	}
	o = o.DeepCopy()
	o.Object["status"] = status
	_, err := r.in(clusterResource).UpdateStatus(ctx, o, metav1.UpdateOptions{FieldManager: "rancher"})
	return err
}

// remove deletes the machines, which needs their cloud credential, and then lets the cluster go.
func (r *Rancher) remove(ctx context.Context, c *cluster, o *unstructured.Unstructured) error {
	r.Remove(c.id)
	credential := jsontree.GetAs[string](o.Object, "spec", "cloudCredentialSecretName")
	if !c.removing.elapsed(true, 2*step) || c.controls.HoldDrain {
		return r.copyStatus(ctx, c, o, condition("Removed", "Unknown", "waiting for the machines to be deleted"))
	}
	if credential != "" && len(c.deployments) > 0 {
		if err := r.findCredential(ctx, credential); err != nil {
			return r.copyStatus(ctx, c, o, condition("Removed", "Unknown", "cannot delete the machines: "+err.Error()))
		}
	}
	for _, d := range c.deployments {
		if err := client.IgnoreNotFound(r.in(r.deploymentResource()).Delete(ctx, d.name, metav1.DeleteOptions{})); err != nil {
			return err
		}
	}
	if err := client.IgnoreNotFound(r.in(planeResource).Delete(ctx, c.name, metav1.DeleteOptions{})); err != nil {
		return err
	}
	c.deployments, c.removed, o = nil, true, o.DeepCopy()
	o.SetFinalizers(nil)
	_, err := r.in(clusterResource).Update(ctx, o, metav1.UpdateOptions{FieldManager: "rancher"})
	return err
}

// collectGarbage deletes what a cluster that is gone has owned. Its Role goes too, so its owner gets 403 from then on.
func (r *Rancher) collectGarbage(ctx context.Context, c *cluster) error {
	r.Remove(c.id)
	for _, config := range r.configsOf(c) {
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(config.GetUID())}}
		if err := r.in(configResource).Delete(ctx, config.GetName(), options); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	err := r.applyRole(ctx, Namespace, c.rights.role, nil, nil)
	if err == nil {
		delete(r.clusters, c.uid)
	}
	return err
}

func (r *Rancher) configsOf(c *cluster) []*unstructured.Unstructured {
	return slices.DeleteFunc(list(r.configs), func(config *unstructured.Unstructured) bool {
		owner := metav1.GetControllerOfNoCopy(config)
		return owner == nil || owner.UID != c.uid
	})
}
