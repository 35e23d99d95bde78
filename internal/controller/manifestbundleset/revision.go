package manifestbundleset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/rollout"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// maxReleaseNameLength is Helm's limit.
const maxReleaseNameLength = 53

// currentRevision returns the revision of the spec and its inputs as they are now. Once that has settled it has a snapshot.
// With an error the revision is empty.
func (e *external) currentRevision(ctx context.Context, record rollout.Record) (string, error) {
	defer e.scope.Reader.ReleaseMemory()
	content := bundlespec.Content{Spec: bundlespec.SpecOf(e.set)}
	sources, err := bundlespec.LoadSources(e.set)
	if err == nil {
		content.Objects, err = readObjects(ctx, e.scope.Reader, content.Spec)
	}
	if err != nil {
		return "", err
	}
	origins := e.originsOf(sources, record)
	defer origins.release()
	if content.Downloads, err = origins.resolve(ctx); err != nil {
		return "", err
	}
	revision, quiet := content.Revision(), revisionSettleTime
	if len(content.Bundle.DependsOn) > 0 {
		quiet = dependentSettleTime
	}
	e.wanted = revision
	e.scope.Redactor().Allow(revision)
	e.state.revisionIsSettled = revision == record.Revision || e.hasSettled(&e.state.revision, revision, quiet)
	stored, err := e.openRevision(ctx, revision)
	if err == nil && (stored == nil || !stored.complete) {
		if err = e.checkSpec(content.Spec); err == nil && e.state.revisionIsSettled && !e.scope.ObserveOnly() {
			err = e.takeSnapshot(ctx, revision, content, origins)
		}
	}
	if err != nil {
		return "", err
	}
	if e.state.revisionIsSettled && !e.scope.ObserveOnly() {
		e.scope.Annotate(bundlespec.AnnotationSources, origins.record().Encode())
	}
	return revision, nil
}

// checkSpec refuses what would fail on every cluster, or go unnoticed once the values of overrides are passed on as text.
func (e *external) checkSpec(spec bundlespec.Spec) error {
	for i, t := range spec.Bundle.Templates {
		if (t.Chart != nil || t.Helm != nil) && (t.Helm == nil || t.Helm.ReleaseName == "") && len(e.set.Name) > maxReleaseNameLength {
			return condition.Failf(v1alpha1.ReasonRenderFailed, "%s: the set's name is too long for a Helm release; set helm.releaseName", source.EntryName(i))
		}
	}
	var layers []values.Layer
	add := func(name string, raw *runtime.RawExtension) {
		if raw != nil {
			layers = append(layers, values.Layer{Name: name, Data: raw.Raw, Converted: true})
		}
	}
	if len(spec.Overrides) > 0 {
		add("bundle.values", spec.Bundle.Values)
	}
	for i, override := range spec.Overrides {
		add(fmt.Sprintf("overrides[%d].values", i), override.Values)
	}
	if _, err := values.Merge(layers, values.Replace); err != nil {
		return condition.Failf(v1alpha1.ReasonRenderFailed, "%w", err)
	}
	return nil
}

// An objectSet gathers the keys that a spec uses of each ConfigMap and Secret. A change to any other key is no new revision.
type objectSet struct {
	reader  inputs.DataReader
	objects []bundlespec.Object
}

func readObjects(ctx context.Context, r inputs.DataReader, spec bundlespec.Spec) ([]bundlespec.Object, error) {
	s := &objectSet{reader: r}
	for i, t := range spec.Bundle.Templates {
		if err := s.add(ctx, t.ConfigMapRef, t.SecretRef, "", t.Optional); err != nil {
			return nil, errors.Wrap(err, "bundle."+source.EntryName(i))
		}
	}
	if err := s.addValues(ctx, "bundle", spec.Bundle.ValuesFrom); err != nil {
		return nil, err
	}
	for i, override := range spec.Overrides {
		if err := s.addValues(ctx, fmt.Sprintf("overrides[%d]", i), override.ValuesFrom); err != nil {
			return nil, err
		}
	}
	return s.objects, nil
}

func (s *objectSet) addValues(ctx context.Context, field string, sources []v1alpha1.ValuesSource) error {
	for i, from := range sources {
		if err := s.add(ctx, from.ConfigMapRef, from.SecretRef, inputs.DefaultValuesKey, from.Optional); err != nil {
			return errors.Wrapf(err, "%s.valuesFrom[%d]", field, i)
		}
	}
	return nil
}

// add takes all keys if neither the reference nor defaultKey names one. It does nothing if there is no reference.
func (s *objectSet) add(ctx context.Context, configMap, secret *v1alpha1.KeyReference, defaultKey string, optional bool) error {
	ref := cmp.Or(secret, configMap)
	if ref == nil {
		return nil
	}
	data, described, err := inputs.Data(ctx, s.reader, configMap, secret)
	if key := cmp.Or(ref.Key, defaultKey); err == nil && key != "" {
		var value []byte
		value, err = inputs.LookupKey(data, described, key)
		data = map[string][]byte{key: value}
	}
	if optional && errors.Is(err, inputs.ErrMissing) {
		return nil
	}
	if err != nil {
		return err
	}
	i := slices.IndexFunc(s.objects, func(o bundlespec.Object) bool { return o.Secret == (secret != nil) && o.Name == ref.Name })
	if i < 0 {
		i, s.objects = len(s.objects), append(s.objects, bundlespec.Object{Secret: secret != nil, Name: ref.Name, Data: map[string][]byte{}})
	}
	maps.Copy(s.objects[i].Data, data)
	return nil
}
