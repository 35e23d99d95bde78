package rke1cluster

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
	"github.com/providerclusters/provider-clusters/internal/values"
)

const (
	defaultConfigKey = "config.yaml"
	maxSecretParts   = 4
)

func (e *external) name() string { return cmp.Or(e.cr.Spec.ForProvider.Name, e.cr.Name) }

func (e *external) loadDesired(ctx context.Context) error {
	spec := e.cr.Spec.ForProvider
	defer e.hideSecretParts()
	var layers []values.Layer
	if spec.RKEConfig != nil {
		layers = append(layers, values.Layer{Name: "rkeConfig", Data: spec.RKEConfig.Raw})
	}
	if ref := spec.RKEConfigSecretRef; ref != nil {
		key := cmp.Or(ref.Key, defaultConfigKey)
		data, err := e.scope.Reader.SecretKey(ctx, e.cr.Namespace, ref.Name, key)
		if err != nil {
			return errors.Wrap(err, "rkeConfigSecretRef")
		}
		// Taken for no settings, what a failed export left would remove the registries and backups that it held.
		if len(bytes.TrimSpace(data)) == 0 {
			return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "key %s of Secret %s is empty; fill it, or write {} to set nothing", key, ref.Name)
		}
		e.rememberSecretPart(data)
		layers = append(layers, values.Layer{Name: "Secret " + ref.Name + " key " + key, Data: data, Secret: true})
	}
	config, err := values.Merge(layers, values.Replace)
	if err == nil {
		e.desired, err = rke1plan.New(input(e.cr, config, e.owner()))
	}
	if err != nil {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	}
	e.scope.Hidden().Add(e.desired.Secrets()...)
	return nil
}

func (e *external) rememberSecretPart(data []byte) {
	parts := slices.DeleteFunc(e.memory.secretParts, func(part []byte) bool { return bytes.Equal(part, data) })
	parts = append(parts, data)
	e.memory.secretParts = parts[max(len(parts)-maxSecretParts, 0):]
}

func (e *external) hideSecretParts() {
	for _, part := range e.memory.secretParts {
		e.scope.Hidden().AddDocument(part)
	}
}

func input(cr *v1alpha1.RKE1Cluster, config map[string]any, owner string) rke1plan.Input {
	spec := cr.Spec.ForProvider
	annotations := map[string]string{}
	maps.Copy(annotations, spec.Annotations)
	annotations[ownership.AnnotationOwner] = owner
	// An exported cluster carries another owner's record.
	delete(annotations, rke1plan.RecordAnnotation)
	// A nil is not asked for.
	fields := map[string]any{
		"description": spec.Description, "dockerRootDir": unlessEmpty(spec.DockerRootDir),
		"enableNetworkPolicy": spec.EnableNetworkPolicy, "localClusterAuthEndpoint": spec.LocalClusterAuthEndpoint,
	}
	return rke1plan.Input{
		Owner: owner, Name: spec.Name, DefaultName: cr.Name, Version: spec.KubernetesVersion,
		Labels: spec.Labels, Annotations: annotations, Fields: fields, Config: config, Secret: spec.RKEConfigSecretRef != nil,
	}
}

// resolveVersion turns the wanted Kubernetes version into a full one that Rancher can install.
// It asks Rancher nothing if the stored version will do.
func (e *external) resolveVersion(ctx context.Context, stored, running string) error {
	wanted := e.desired.Version
	if _, stays := rke1plan.ResolveVersion(wanted, stored); stays || wanted == "" {
		e.desired.Version = ""
		return nil
	}
	full, err := e.lookUpVersion(ctx, wanted)
	if err != nil {
		return err
	}
	if err := rke1plan.CheckUpgrade(running, full); err != nil {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	}
	e.desired.Version = full
	return nil
}

func (e *external) lookUpVersion(ctx context.Context, wanted string) (string, error) {
	current, err := e.client.CurrentKubernetesVersions(ctx)
	if err != nil && !rancher.IsNotFound(err) {
		return "", err
	}
	if full, known := rke1plan.ResolveVersion(wanted, current...); known {
		return full, nil
	}
	if rke1plan.IsFullVersion(wanted) {
		known, err := e.client.HasKubernetesVersion(ctx, wanted)
		if err != nil && !rancher.IsNotFound(err) {
			return "", err
		}
		// A server that lists no versions gives nothing to check against.
		if known || len(current) == 0 {
			return wanted, nil
		}
	}
	return "", condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher has no Kubernetes version %q; its current ones are %s",
		wanted, cmp.Or(strings.Join(current, ", "), "not listed"))
}

// layout matches the listed pools with the live ones, resolves their templates and checks the result.
func (e *external) layout(ctx context.Context, cluster rancher.Object) (layout, error) {
	pools, err := matchPools(e.cr.Spec.ForProvider.NodePools, e.pools, e.nodes, e.owner())
	if err != nil {
		return layout{}, condition.Failf(v1alpha1.ReasonInvalidNodePools, "%w", err)
	}
	templates := map[string]string{}
	for _, p := range slices.DeleteFunc(slices.Clone(pools), func(p pool) bool { return p.spec == nil }) {
		if templates[p.spec.Name], err = e.resolveTemplate(ctx, p); err != nil {
			return layout{}, err
		}
	}
	l := layout{cluster: cluster, pools: pools, joined: nodesOf("", e.nodes)}
	l.aim(templates, e.owner())
	if err := l.check(); err != nil {
		return layout{}, condition.Failf(v1alpha1.ReasonInvalidNodePools, "%w", err)
	}
	return l, nil
}

// unplannedLayout shows the pools as they are, whatever the spec says.
func (e *external) unplannedLayout() layout {
	l := layout{cluster: e.cluster.Object}
	for i, live := range e.pools {
		record, _ := readPoolRecord(live, e.owner())
		l.pools = append(l.pools, pool{live: &e.pools[i], want: live, record: poolRecord{Name: record.Name}, nodes: nodesOf(live.ID, e.nodes)})
	}
	return l
}

// resolveTemplate looks a name up once, so a namesake that appears later changes nothing.
func (e *external) resolveTemplate(ctx context.Context, p pool) (string, error) {
	name, id := p.spec.NodeTemplateName, p.spec.NodeTemplateID
	switch {
	case name != "" && name == p.record.Template && p.record.TemplateID == p.live.NodeTemplateID:
		return p.record.TemplateID, nil
	case name != "":
		return e.templateNamed(ctx, p.spec.Name, name)
	case id == "" || p.live != nil && p.live.NodeTemplateID == id:
		return id, nil
	}
	_, err := e.client.NodeTemplate(ctx, id)
	if rancher.IsNotFound(err) || rancher.IsForbidden(err) {
		return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: Rancher has no node template with the ID %q that the config's user may use", p.spec.Name, id)
	}
	return id, err
}

func (e *external) templateNamed(ctx context.Context, poolName, name string) (string, error) {
	templates, err := e.client.NodeTemplatesNamed(ctx, name)
	if err != nil {
		return "", err
	}
	ids := make([]string, len(templates))
	for i, template := range templates {
		ids[i] = template.ID
	}
	switch len(ids) {
	case 0:
		return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: Rancher has no node template named %q that the config's user may use", poolName, name)
	case 1:
		return ids[0], nil
	}
	return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: several node templates are named %q (%s); choose one with nodeTemplateID", poolName, name, strings.Join(ids, ", "))
}
