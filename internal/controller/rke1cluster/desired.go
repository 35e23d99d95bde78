package rke1cluster

import (
	"bytes"
	"cmp"
	"context"
	"maps"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
	"github.com/providerclusters/provider-clusters/internal/values"
)

const defaultConfigKey = "config.yaml"

// clusterName is the name that a new cluster gets in Rancher.
func (e *external) clusterName() string { return cmp.Or(e.cr.Spec.ForProvider.Name, e.cr.Name) }

// loadDesired sets e.desired from the spec and its Secret, and registers their secrets for redaction.
func (e *external) loadDesired(ctx context.Context) error {
	spec := e.cr.Spec.ForProvider
	defer e.redactRecentSecrets()
	var layers []values.Layer
	if spec.RKEConfig != nil {
		layers = append(layers, values.Layer{Name: "rkeConfig", Data: spec.RKEConfig.Raw, Converted: true})
	}
	if ref := spec.RKEConfigSecretRef; ref != nil {
		key := cmp.Or(ref.Key, defaultConfigKey)
		data, err := e.scope.Reader.SecretKey(ctx, e.cr.Namespace, ref.Name, key)
		if err != nil {
			return errors.Wrap(err, "rkeConfigSecretRef")
		}
		// A failed export can leave the key empty. Treating that as "no settings" would remove the registries and backups that it held.
		if len(bytes.TrimSpace(data)) == 0 {
			return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "key %s of Secret %s is empty; fill it, or write {} to set nothing", key, ref.Name)
		}
		e.rememberSecret(data)
		layers = append(layers, values.Layer{Name: "Secret " + ref.Name + " key " + key, Data: data, Secret: true})
	}
	if err := e.scope.Reader.ReserveValues(ctx, layers...); err != nil {
		return err
	}
	config, err := values.Merge(layers, values.Replace)
	if err == nil {
		input := clusterInput(e.cr, config, e.ownerMark())
		input.Digests = &e.memory.digests
		e.desired, err = rke1plan.New(input)
	}
	if err != nil {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	}
	e.scope.Redactor().Add(e.desired.Secrets()...)
	return nil
}

// clusterInput converts the spec for the planner. config is rkeConfig merged with its Secret.
func clusterInput(cr *v1alpha1.RKE1Cluster, config map[string]any, ownerMark string) rke1plan.Input {
	spec := cr.Spec.ForProvider
	annotations := map[string]string{}
	maps.Copy(annotations, spec.Annotations)
	annotations[ownership.AnnotationOwner] = ownerMark
	// Annotations that were copied from another cluster may include that cluster's record.
	delete(annotations, rke1plan.AnnotationApplied)
	// The planner ignores nil pointers.
	fields := map[string]any{
		"description": spec.Description, "enableNetworkPolicy": spec.EnableNetworkPolicy, "localClusterAuthEndpoint": spec.LocalClusterAuthEndpoint,
	}
	if spec.DockerRootDir != "" {
		fields["dockerRootDir"] = spec.DockerRootDir
	}
	return rke1plan.Input{
		Owner: ownerMark, Name: spec.Name, DefaultName: cr.Name, Version: spec.KubernetesVersion,
		Labels: spec.Labels, Annotations: annotations, Fields: fields, Config: config, UsesSecret: spec.RKEConfigSecretRef != nil,
	}
}

// poolSpecs converts the spec's pools for the planner.
func poolSpecs(cr *v1alpha1.RKE1Cluster) []rke1plan.PoolSpec {
	specs := make([]rke1plan.PoolSpec, len(cr.Spec.ForProvider.NodePools))
	for i, pool := range cr.Spec.ForProvider.NodePools {
		specs[i] = rke1plan.PoolSpec{
			Name: pool.Name, ID: pool.ID, HostnamePrefix: pool.HostnamePrefix,
			NodeTemplateName: pool.NodeTemplateName, NodeTemplateID: pool.NodeTemplateID,
			Quantity: pool.Quantity, Etcd: pool.Etcd, ControlPlane: pool.ControlPlane, Worker: pool.Worker,
			DrainBeforeDelete: pool.DrainBeforeDelete, DeleteNotReadyAfterSecs: pool.DeleteNotReadyAfterSecs,
			Labels: pool.Labels, Annotations: pool.Annotations,
		}
		for _, taint := range pool.NodeTaints {
			specs[i].NodeTaints = append(specs[i].NodeTaints, rancher.Taint(taint))
		}
	}
	return specs
}
