package live

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
)

// A proposal is the bundles and sets as they would be after kubectl apply.
type proposal struct {
	bundles []bundleChange
	sets    []*v1alpha1.ManifestBundleSet
	notes   []string
	// named holds the resources that the files have.
	named sets.Set[objectKey]
}

// A bundleChange has no stored bundle if that is new.
type bundleChange struct{ proposed, stored *v1alpha1.ManifestBundle }

// propose joins the files with the control plane.
func (p *ControlPlane) propose(ctx context.Context, catalog *manifests.Catalog) (*proposal, error) {
	const maxNamed = 5
	out := &proposal{named: sets.New[objectKey]()}
	var ignored []string
	for _, o := range catalog.Objects {
		var err error
		switch {
		case o.Kind == v1alpha1.ManifestBundleKind:
			err = p.proposeBundle(ctx, catalog, o, out)
		case o.Kind == v1alpha1.ManifestBundleSetKind:
			err = p.proposeSet(ctx, catalog, o, out)
		case o.APIVersion == "v1" && o.Kind == manifests.ConfigMapKind:
			err = p.proposeInput(o, &corev1.ConfigMap{})
		case o.APIVersion == "v1" && o.Kind == manifests.SecretKind:
			err = p.proposeInput(o, &corev1.Secret{})
		case strings.HasPrefix(o.APIVersion, v1alpha1.Group+"/"):
			ignored = append(ignored, o.Kind+" "+o.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(ignored) > 0 {
		out.notes = append(out.notes, "only bundles, sets, ConfigMaps and Secrets are read from the files, and not "+abbreviate.List(ignored, maxNamed))
	}
	if len(out.named) == 0 && len(p.proposed) == 0 {
		return nil, errors.New("cannot find a ManifestBundle, a ManifestBundleSet, a ConfigMap or a Secret in the files")
	}
	return out, p.addReaders(ctx, out)
}

func (p *ControlPlane) proposeInput(o render.Object, into client.Object) error {
	if err := manifests.Decode(o, into); err != nil {
		return err
	}
	into.SetNamespace(cmp.Or(o.Namespace, p.options.Namespace))
	if p.proposed[keyOf(into)] != nil {
		return definedTwice(o)
	}
	p.proposed[keyOf(into)] = into
	return nil
}

func definedTwice(o render.Object) error {
	return errors.Errorf("cannot read %s: the files define it twice, with and without its namespace", manifests.Describe(o))
}

func (p *ControlPlane) proposeBundle(ctx context.Context, catalog *manifests.Catalog, o render.Object, out *proposal) error {
	proposed, stored := &v1alpha1.ManifestBundle{}, &v1alpha1.ManifestBundle{}
	found, err := p.admit(ctx, catalog, o, proposed, stored, out)
	if proposed.Status = stored.Status; !found {
		stored = nil
	}
	out.bundles = append(out.bundles, bundleChange{proposed, stored})
	return err
}

func (p *ControlPlane) proposeSet(ctx context.Context, catalog *manifests.Catalog, o render.Object, out *proposal) error {
	proposed, stored := &v1alpha1.ManifestBundleSet{}, &v1alpha1.ManifestBundleSet{}
	_, err := p.admit(ctx, catalog, o, proposed, stored, out)
	if proposed.Status = stored.Status; !reflect.DeepEqual(proposed.Spec, stored.Spec) {
		proposed.Generation++
	}
	out.sets = append(out.sets, proposed)
	return err
}

// admit reads a resource from the files and from the control plane. proposed gets the metadata that it would have once applied.
func (p *ControlPlane) admit(ctx context.Context, catalog *manifests.Catalog, o render.Object, proposed, stored client.Object, out *proposal) (found bool, err error) {
	name := client.ObjectKey{Namespace: cmp.Or(o.Namespace, p.options.Namespace), Name: o.Name}
	if p.options.ExplicitNamespace && name.Namespace != p.options.Namespace {
		return false, errors.Errorf("cannot read %s: it is not in the namespace %s that --namespace names", manifests.Describe(o), p.options.Namespace)
	}
	// A mistake in the files is reported even if the control plane is out of reach.
	if err := catalog.Admit(o, nil, proposed); err != nil {
		return false, err
	}
	if proposed.SetNamespace(name.Namespace); out.named.Has(keyOf(proposed)) {
		return false, definedTwice(o)
	}
	out.named.Insert(keyOf(proposed))
	if found, err = p.get(ctx, o.Kind, name, stored); !found {
		return false, err
	}
	old, err := json.Marshal(stored)
	if err == nil {
		err = catalog.Admit(o, old, proposed)
	}
	// A file that was exported from the control plane has the provider's records as they were then.
	annotations := labels.Merge(proposed.GetAnnotations(), nil)
	maps.DeleteFunc(annotations, func(key, value string) bool {
		return strings.HasPrefix(key, v1alpha1.Group+"/") && strings.HasPrefix(value, "{")
	})
	proposed.SetAnnotations(labels.Merge(withoutApplied(stored, "annotations", stored.GetAnnotations()), annotations))
	proposed.SetLabels(labels.Merge(withoutApplied(stored, "labels", stored.GetLabels()), proposed.GetLabels()))
	proposed.SetNamespace(name.Namespace)
	proposed.SetUID(stored.GetUID())
	proposed.SetGeneration(stored.GetGeneration())
	proposed.SetOwnerReferences(stored.GetOwnerReferences())
	return true, err
}

// addReaders adds the stored bundles and sets that read a ConfigMap or Secret which the files change.
func (p *ControlPlane) addReaders(ctx context.Context, out *proposal) error {
	changed, namespaces := sets.New[objectKey](), sets.New[string]()
	for key, object := range p.proposed {
		stored := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // It is a copy of one.
		if err := (contentReader{p.client, p, false}).Get(ctx, key.ObjectKey, stored); err != nil || !sameData(object, stored) {
			changed.Insert(key)
			namespaces.Insert(key.Namespace)
		}
	}
	for _, namespace := range sets.List(namespaces) {
		var (
			bundles    v1alpha1.ManifestBundleList
			bundleSets v1alpha1.ManifestBundleSetList
		)
		for _, list := range []client.ObjectList{&bundles, &bundleSets} {
			switch err := p.client.List(ctx, list, client.InNamespace(namespace)); {
			case apierrors.IsForbidden(err) && len(out.named) > 0:
				out.notes = append(out.notes, "other resources may read the ConfigMaps and Secrets in the files too: "+err.Error())
			case err != nil && (!apimeta.IsNoMatchError(err) || list == &bundles && len(out.named) == 0):
				return errors.Wrapf(err, "cannot find what reads the ConfigMaps and Secrets in the namespace %s", namespace)
			}
		}
		out.addReadersAmong(bundles.Items, bundleSets.Items, changed)
		p.noteExternalClusters(ctx, namespace, changed, out)
	}
	return nil
}

// noteExternalClusters names those whose kubeconfig changes. Their bundles use the connection secret, which only the provider can write.
func (p *ControlPlane) noteExternalClusters(ctx context.Context, namespace string, changed sets.Set[objectKey], out *proposal) {
	var clusters v1alpha1.ExternalClusterList
	if err := p.client.List(ctx, &clusters, client.InNamespace(namespace)); err != nil && !apimeta.IsNoMatchError(err) {
		out.notes = append(out.notes, "ExternalClusters may read the Secrets in the files too: "+err.Error())
	}
	for _, cluster := range clusters.Items {
		if name := cluster.Spec.ForProvider.SecretRef.Name; changed.Has(secretKey(namespace, name)) {
			out.notes = append(out.notes, "Secret "+name+" is the kubeconfig of ExternalCluster "+namespace+"/"+cluster.Name+
				"; if it now leads to another cluster, this diff does not show what that does to the bundles")
		}
	}
}

func (out *proposal) addReadersAmong(bundles []v1alpha1.ManifestBundle, bundleSets []v1alpha1.ManifestBundleSet, changed sets.Set[objectKey]) {
	isAffected := func(resource client.Object, inputs []objectKey) bool {
		return !out.named.Has(keyOf(resource)) && resource.GetDeletionTimestamp() == nil && changed.HasAny(inputs...)
	}
	for _, b := range bundles {
		spec := b.Spec.ForProvider
		inputs := append(inputsOf(b.Namespace, spec.Templates, spec.ValuesFrom), secretKey(b.Namespace, manifestbundle.GeneratedSecretName(b.Name)))
		if ref := spec.Cluster.SecretRef; ref != nil {
			inputs = append(inputs, secretKey(b.Namespace, ref.Name))
		}
		if manifestbundle.SetOf(&b) == "" && isAffected(&b, inputs) {
			out.bundles = append(out.bundles, bundleChange{&b, &b})
		}
	}
	for _, set := range bundleSets {
		values := set.Spec.ForProvider.Bundle.ValuesFrom
		for _, override := range set.Spec.ForProvider.Overrides {
			values = slices.Concat(values, override.ValuesFrom)
		}
		if isAffected(&set, inputsOf(set.Namespace, set.Spec.ForProvider.Bundle.Templates, values)) {
			out.sets = append(out.sets, &set)
		}
	}
}

func secretKey(namespace, name string) objectKey {
	return objectKey{reflect.TypeFor[*corev1.Secret](), client.ObjectKey{Namespace: namespace, Name: name}}
}

func inputsOf(namespace string, templates []v1alpha1.TemplateSource, values []v1alpha1.ValuesSource) (keys []objectKey) {
	add := func(configMap, secret *v1alpha1.KeyReference) {
		if configMap != nil {
			keys = append(keys, objectKey{reflect.TypeFor[*corev1.ConfigMap](), client.ObjectKey{Namespace: namespace, Name: configMap.Name}})
		}
		if secret != nil {
			keys = append(keys, secretKey(namespace, secret.Name))
		}
	}
	for _, entry := range templates {
		add(entry.ConfigMapRef, entry.SecretRef)
		if credential := bundlespec.CredentialOf(entry); credential != nil {
			keys = append(keys, secretKey(namespace, credential.Name))
		}
	}
	for _, from := range values {
		add(from.ConfigMapRef, from.SecretRef)
	}
	return keys
}

func sameData(a, b client.Object) bool {
	dataOf := func(object client.Object) any {
		if configMap, ok := object.(*corev1.ConfigMap); ok {
			return []any{configMap.Data, configMap.BinaryData}
		}
		return object.(*corev1.Secret).Data //nolint:forcetypeassert // There is no third kind of input.
	}
	return reflect.DeepEqual(dataOf(a), dataOf(b))
}
