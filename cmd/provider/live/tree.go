package live

import (
	"cmp"
	"context"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/report"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundleset"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// ParseResource reads KIND/NAME or KIND NAME. The kind is spelled as for kubectl, or is bundle or set.
func ParseResource(arguments []string) (kind, name string, err error) {
	spelled, name, _ := strings.Cut(strings.Join(arguments, "/"), "/")
	if name == "" || strings.Contains(name, "/") {
		return "", "", errors.Errorf("cannot read %q: write KIND/NAME, such as manifestbundle/web, and give the namespace with --namespace", strings.Join(arguments, " "))
	}
	word, group, _ := strings.Cut(strings.ToLower(spelled), ".")
	kinds := map[string]string{
		"manifestbundle": v1alpha1.ManifestBundleKind, "bundle": v1alpha1.ManifestBundleKind,
		"manifestbundleset": v1alpha1.ManifestBundleSetKind, "bundleset": v1alpha1.ManifestBundleSetKind, "set": v1alpha1.ManifestBundleSetKind,
	}
	// kubectl takes the start of a group, too.
	group = strings.TrimPrefix(group, v1alpha1.Version+".")
	wholeGroup := v1alpha1.Group
	if kind = kinds[strings.TrimSuffix(word, "s")]; kind == "" || !strings.HasPrefix(wholeGroup, group) {
		return "", "", errors.Errorf("cannot show the kind %q: choose manifestbundle or manifestbundleset", spelled)
	}
	return kind, name, nil
}

// Tree returns a bundle's objects or a set's clusters. If those can be read only in part, the Tree says why.
func (p *ControlPlane) Tree(ctx context.Context, kind, name string) (report.Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, p.options.Timeout)
	defer cancel()
	var (
		bundle   v1alpha1.ManifestBundle
		set      v1alpha1.ManifestBundleSet
		resource resource.Managed = &bundle
	)
	if kind == v1alpha1.ManifestBundleSetKind {
		resource = &set
	}
	found, err := p.get(ctx, kind, client.ObjectKey{Namespace: p.options.Namespace, Name: name}, resource)
	if !found {
		return report.Tree{}, cmp.Or(err, errors.Errorf("cannot find %s %s in the namespace %s", kind, name, p.options.Namespace))
	}
	tree := treeOf(kind, resource)
	if kind == v1alpha1.ManifestBundleSetKind {
		err = p.addStages(ctx, &tree, &set)
	} else {
		err = p.addObjects(ctx, &tree, &bundle)
	}
	if err != nil {
		tree.Error = err.Error()
	}
	return tree, nil
}

func treeOf(kind string, resource resource.Managed) report.Tree {
	ready, synced := resource.GetCondition(xpv2.TypeReady), resource.GetCondition(xpv2.TypeSynced)
	tree := report.Tree{
		Kind: kind, Namespace: resource.GetNamespace(), Name: resource.GetName(),
		Ready: ready.Status == corev1.ConditionTrue, Reason: string(ready.Reason), Message: ready.Message,
	}
	if ready.ObservedGeneration != resource.GetGeneration() {
		tree.Ready, tree.Reason, tree.Message = false, string(v1alpha1.ReasonPending), "the provider has not reported on the current spec yet"
	}
	if synced.Status == corev1.ConditionFalse {
		tree.Reason, tree.Message = string(synced.Reason), synced.Message
	}
	return tree
}

func (p *ControlPlane) addObjects(ctx context.Context, tree *report.Tree, bundle *v1alpha1.ManifestBundle) error {
	cluster, objects, err := p.previewer.Inspect(ctx, bundle)
	tree.Cluster, tree.Revision, tree.Objects = cluster, bundle.Status.AtProvider.Revision, []report.ObjectHealth{}
	for _, o := range objects {
		tree.Objects = append(tree.Objects, report.ObjectHealth{Object: report.ObjectOf(o.ID), Wave: o.Wave, Health: string(o.State), Message: o.Message})
	}
	return err
}

func (p *ControlPlane) addStages(ctx context.Context, tree *report.Tree, set *v1alpha1.ManifestBundleSet) error {
	clusters := p.resolver(ctx, set.Namespace, false)
	defer clusters.Close()
	tree.Revision, tree.Phase, tree.Stages = set.Status.AtProvider.Revision, string(set.Status.AtProvider.Phase), []report.Stage{}
	stages, members, err := manifestbundleset.Inspect(ctx, clusters, set)
	byStage := map[string][]report.ClusterHealth{}
	for _, m := range members {
		byStage[m.Stage] = append(byStage[m.Stage], healthOf(m))
	}
	for _, stage := range stages {
		if len(byStage[stage.Name]) > 0 || stage.Name != v1alpha1.RestStage {
			tree.Stages = append(tree.Stages, report.Stage{Name: stage.Name, State: string(stage.State), Clusters: append([]report.ClusterHealth{}, byStage[stage.Name]...)})
		}
	}
	tree.Leaving = byStage[""]
	return err
}

// healthOf goes by what a cluster's bundle reports, as the set does.
func healthOf(m manifestbundleset.Member) report.ClusterHealth {
	health := report.ClusterHealth{Cluster: m.ID, Health: "Waiting", Message: "it has no bundle yet", Held: m.Held != ""}
	if m.Bundle != nil {
		states := map[rollout.State]string{
			rollout.Unreported: "Unknown", rollout.Applying: "Applying", rollout.Unhealthy: "Unhealthy", rollout.Healthy: "Healthy",
			rollout.Failing: "Failing", rollout.Duplicate: "Duplicate", rollout.Failed: "Failed", rollout.Deleting: "Deleting",
		}
		health.Bundle, health.Revision, health.Health, health.Message = m.Stored.Name, m.Bundle.Revision, states[m.Bundle.State], m.Bundle.Message
	}
	if m.Absent != "" {
		health.Health, health.Message = "Absent", m.Absent
	}
	return health
}
