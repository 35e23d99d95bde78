package manifestbundleset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// keysOf returns the labels that a selector looks at.
func keysOf(selector labels.Selector) (keys []string) {
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// shardLabels puts a bundle in the shard of its cluster or, if that is labelled for none, of the set.
// No other label is passed on, because Argo CD may track its objects by any.
func (e *external) shardLabels(m *member) map[string]string {
	sources := []metav1.Object{m.resource, e.set}
	for _, source := range slices.DeleteFunc(sources, func(o metav1.Object) bool { return o == nil }) {
		found := map[string]string{}
		for _, key := range e.shardKeys {
			if value, labelled := source.GetLabels()[key]; labelled && key != v1alpha1.LabelSet && key != v1alpha1.LabelSetRevision {
				found[key] = value
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// desiredRecord returns the record of a member's bundle with an assignment. stored is the assignment's revision, or nil if that is lost.
func (e *external) desiredRecord(m *member, assignment rollout.Assignment, stored *storedRevision) bundlespec.Member {
	record := bundlespec.Member{Assignment: assignment, Overrides: m.record.Overrides, Removed: m.record.Removed && (m.Leaving || m.is(rollout.Deleting))}
	// A bundle whose deletion is stuck learns in this way that its objects are to stay after all.
	orphaning := e.scope.Deleting() && !e.scope.Can(xpv2.ManagementActionDelete)
	// So does one whose cluster is selected again before it could be cleaned up.
	returned := record.Removed && !m.Leaving
	record.KeepObjects = removalOf(e.set.Spec.ForProvider).KeepObjects || orphaning || returned || record.Removed && m.record.KeepObjects
	if shard := e.shardLabels(m); shard != nil {
		sum := sha256.Sum256([]byte(labels.Set(shard).String()))
		record.Shard = fmt.Sprintf("%x", sum[:6])
	}
	// A cluster that is held or leaving keeps its values, whatever becomes of its labels.
	keepsValues := m.Held != "" || m.Leaving || !e.scope.Can(xpv2.ManagementActionUpdate)
	if stored == nil || m.resource == nil || keepsValues && m.bundle != nil && assignment.Revision == m.record.Revision {
		if assignment.Revision != m.record.Revision {
			record.Overrides = nil
		}
		return record
	}
	if stored.overrides == nil {
		for _, override := range stored.spec.Overrides {
			stored.overrides = append(stored.overrides, clusterref.Matcher(e.set, override.Clusters))
		}
	}
	record.Overrides = nil
	for i, matches := range stored.overrides {
		if matches(m.resource) {
			record.Overrides = append(record.Overrides, i)
		}
	}
	return record
}

// desiredSpec returns the spec of a member's bundle. Without a snapshot, or during a deletion, only the set's live settings change.
func (e *external) desiredSpec(ctx context.Context, m *member, record bundlespec.Member, stored *storedRevision) (v1alpha1.ManifestBundleSpec, error) {
	live := e.set.Spec.ForProvider
	var spec v1alpha1.ManifestBundleSpec
	if stored == nil || m.is(rollout.Deleting) {
		whole, err := inputs.WithSpec(ctx, e.scope.Reader, m.bundle)
		if err != nil {
			return spec, err
		}
		if spec = whole.Spec; m.is(rollout.Deleting) {
			// The user may have changed its policies, or set onDelete, to end its deletion.
			spec.ForProvider.OnDelete = cmp.Or(live.Bundle.OnDelete, spec.ForProvider.OnDelete)
			return spec, nil
		}
	} else {
		spec.ForProvider = parametersOf(e.set.Name, m.id, stored.spec, record.Overrides, stored.bundleDependencies)
		spec.ForProvider.Snapshot = &v1alpha1.SecretName{Name: e.snapshotName(record.Revision)}
		timeout := ptr.Deref(rolloutOf(live).Timeout, metav1.Duration{Duration: defaultTimeout})
		spec.ForProvider.Timeout = &metav1.Duration{Duration: min(timeout.Duration, ptr.Deref(stored.spec.Bundle.Timeout, timeout).Duration)}
	}
	spec.ManagementPolicies, spec.ProviderConfigReference, spec.ForProvider.OnDelete = e.set.Spec.ManagementPolicies, e.set.Spec.ProviderConfigReference, live.Bundle.OnDelete
	return spec, nil
}

// parametersOf returns a revision's bundle for one cluster. bundles are the names in dependsOn that are not those of sets.
func parametersOf(set string, cluster clusterref.ID, spec bundlespec.Spec, overrides []int, bundles []string) v1alpha1.ManifestBundleParameters {
	t := spec.Bundle
	p := v1alpha1.ManifestBundleParameters{
		Cluster:   v1alpha1.ClusterReference{Ref: &v1alpha1.ClusterResourceReference{Kind: cluster.Kind, Name: cluster.Name}},
		Namespace: t.Namespace, CreateNamespace: t.CreateNamespace, Templates: slices.Clone(t.Templates), ValuesFrom: slices.Clone(t.ValuesFrom), Values: t.Values,
		ListMerge: t.ListMerge, Patches: t.Patches, Existing: t.Existing, Prune: t.Prune, IgnoreFields: t.IgnoreFields, Wait: t.Wait,
		Timeout: t.Timeout, DependsOn: slices.Clone(t.DependsOn), OnDelete: t.OnDelete,
	}
	for i, entry := range p.Templates {
		if entry.Chart != nil || entry.Helm != nil {
			// The default would be the bundle's name, which differs from cluster to cluster.
			helm := ptr.Deref(entry.Helm, v1alpha1.HelmOptions{})
			helm.ReleaseName = cmp.Or(helm.ReleaseName, set)
			p.Templates[i].Helm = &helm
		}
	}
	for i, dependency := range p.DependsOn {
		if !slices.Contains(bundles, dependency.Name) {
			p.DependsOn[i].Name = bundlespec.BundleName(dependency.Name, cluster)
		}
	}
	for _, i := range overrides {
		if i >= 0 && i < len(spec.Overrides) {
			p.ValuesFrom, p.Values = slices.Concat(p.ValuesFrom, asLayer(p.Values), spec.Overrides[i].ValuesFrom), spec.Overrides[i].Values
		}
	}
	return p
}

// asLayer turns values, which a bundle takes last, into a layer that others can follow.
func asLayer(values *runtime.RawExtension) []v1alpha1.ValuesSource {
	if values == nil {
		return nil
	}
	return []v1alpha1.ValuesSource{{Inline: new(string(values.Raw))}}
}

// A verification holds all that decides whether a bundle's spec is as desired, so that a large fleet is not compared in every reconcile.
type verification struct {
	uid                       types.UID
	generation, setGeneration int64
	record, dependencies      string
}

func (e *external) verificationOf(b *v1alpha1.ManifestBundle, record string, stored *storedRevision) verification {
	v := verification{uid: b.UID, generation: b.Generation, setGeneration: e.set.Generation, record: record}
	if stored != nil {
		v.dependencies = strings.Join(stored.bundleDependencies, ",")
	}
	return v
}

// verifyBundles finds the bundles that differ from what they were assigned. What those report is about something else.
func (e *external) verifyBundles(ctx context.Context, f *fleet) error {
	for _, m := range f.members {
		if m.bundle == nil {
			continue
		}
		stored, err := e.openWithDependencies(ctx, m.record.Revision)
		if err != nil {
			return err
		}
		record := e.desiredRecord(m, m.record.Assignment, stored)
		encoded := record.Encode()
		current := e.verificationOf(m.bundle, encoded, stored)
		m.outdated = m.bundle.Annotations[v1alpha1.AnnotationSetMember] != encoded ||
			m.bundle.Labels[v1alpha1.LabelSet] != e.set.Name || m.bundle.Labels[v1alpha1.LabelSetRevision] != record.Revision
		if e.state.verified[m.id] == current {
			continue
		}
		same, err := e.hasDesiredSpec(ctx, m, record, stored)
		switch {
		case err != nil:
			return err
		case same:
			put(&e.state.verified, m.id, current)
		case m.is(rollout.Deleting):
			m.outdated = true
		default:
			m.outdated, m.Bundle.State, m.Bundle.Message = true, rollout.Unreported, unreportedMessage
		}
	}
	return nil
}

func (e *external) hasDesiredSpec(ctx context.Context, m *member, record bundlespec.Member, stored *storedRevision) (bool, error) {
	if inputs.SpecFault(m.bundle) != nil {
		return stored == nil || m.is(rollout.Deleting), nil
	}
	desired, err := e.desiredSpec(ctx, m, record, stored)
	if err != nil {
		return false, err
	}
	whole, err := inputs.WithSpec(ctx, e.scope.Reader, m.bundle)
	return err == nil && (reflect.DeepEqual(desired, whole.Spec) || sameJSON(desired, whole.Spec)), err
}

// sameJSON takes an empty list for a missing one, as the API server does.
func sameJSON(a, b v1alpha1.ManifestBundleSpec) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && string(first) == string(second)
}
