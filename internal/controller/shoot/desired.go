package shoot

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
)

// desiredOf translates forProvider into the planner's input. name is the Shoot's name in Gardener. The spec is
// merged in this order: pass-through fields, translated fields, verbatim provider configs, extraSpec.
func desiredOf(cr *v1alpha1.Shoot, name string) (plan.Desired, error) {
	p := cr.Spec.ForProvider
	desired := plan.Desired{Labels: p.Labels, Annotations: p.Annotations, RetryToken: cr.GetAnnotations()[v1alpha1.AnnotationRetry]}
	if err := validateMetadata(p); err != nil {
		return desired, err
	}
	spec, err := passThroughFields(p)
	if err != nil {
		return desired, err
	}
	layers := translatedFields(p.Kubernetes, name)
	if p.Provider != nil {
		desired.NetworkCIDR = p.Provider.NetworkCIDR
		configs, err := verbatimConfigs(p.Provider)
		if err != nil {
			return desired, err
		}
		if desired.Verbatim = slices.Sorted(maps.Keys(configs)); len(configs) > 0 {
			layers = append(layers, plan.Object{"provider": configs})
		}
	}
	extra, err := decodeObject(p.ExtraSpec)
	if err != nil {
		return desired, errors.Wrap(err, "cannot read extraSpec")
	}
	for _, layer := range append(layers, extra) {
		spec = plan.Merge(spec, layer)
	}
	desired.Spec = spec
	return desired, nil
}

// validateMetadata rejects the labels and annotations that a user may not set.
func validateMetadata(p v1alpha1.ShootParameters) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(p.Labels)), slices.Sorted(maps.Keys(p.Annotations))) {
		switch {
		case strings.HasPrefix(key, v1alpha1.Group+"/"):
			return errors.Errorf("%s is the provider's own: it cannot be in forProvider's labels or annotations", key)
		case key == constants.AnnotationConfirmationForceDeletion:
			return errors.Errorf("the provider never forces a deletion: take %s out of forProvider", key)
		case setByGardener(key, p.Labels):
			return errors.Errorf("Gardener sets %s itself: take it out of forProvider", key)
		}
	}
	return nil
}

// setByGardener reports whether Gardener sets key itself. Users copy such keys from the output of kubectl get.
func setByGardener(key string, labels map[string]string) bool {
	if _, isLabel := labels[key]; isLabel {
		return key == constants.ShootStatus || strings.HasPrefix(key, constants.LabelPrefixSeedName) || strings.Contains(key, "."+constants.LabelExtensionPrefix)
	}
	return key == constants.ShootTasks || key == constants.GardenCreatedBy || key == constants.DeletionConfirmedBy
}

// passThroughFields returns the fields of forProvider that have the same name in Gardener's spec.
func passThroughFields(params v1alpha1.ShootParameters) (plan.Object, error) {
	p := params.DeepCopy()
	p.Labels, p.Annotations, p.ExtraSpec, p.Kubeconfig = nil, nil, nil, nil
	if p.Kubernetes != nil {
		p.Kubernetes = &v1alpha1.ShootKubernetes{Version: strings.TrimPrefix(p.Kubernetes.Version, "v")}
	}
	if p.Provider != nil {
		p.Provider = &v1alpha1.ShootProvider{Type: p.Provider.Type, Workers: p.Provider.Workers}
	}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode forProvider")
	}
	spec, err := decodeObject(&runtime.RawExtension{Raw: data})
	dropEmptyObjects(spec)
	return spec, errors.Wrap(err, "cannot read forProvider")
}

// dropEmptyObjects removes empty objects, so that they mean the same as omitted ones.
func dropEmptyObjects(o plan.Object) {
	for key, v := range o {
		if child, ok := v.(plan.Object); ok {
			if dropEmptyObjects(child); len(child) == 0 {
				delete(o, key)
			}
		}
	}
}

// translatedFields returns the spec for allowPrivilegedContainers and oidc, which Gardener no longer has as fields.
func translatedFields(k *v1alpha1.ShootKubernetes, name string) []plan.Object {
	var layers []plan.Object
	if k != nil && k.AllowPrivilegedContainers != nil {
		layers = append(layers, plan.PodSecuritySpec(*k.AllowPrivilegedContainers))
	}
	if k != nil && k.OIDC != nil {
		layers = append(layers, plan.AuthenticationSpec(oidcConfigMapName(name)))
	}
	return layers
}

// verbatimConfigs returns the provider configs that the user gave in full, by field name.
func verbatimConfigs(p *v1alpha1.ShootProvider) (plan.Object, error) {
	configs := plan.Object{}
	for field, raw := range map[string]*runtime.RawExtension{
		plan.InfrastructureConfig: p.InfrastructureConfig,
		plan.ControlPlaneConfig:   p.ControlPlaneConfig,
	} {
		config, err := decodeObject(raw)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read provider.%s", field)
		}
		if len(config) > 0 {
			configs[field] = config
		}
	}
	return configs, nil
}

func decodeObject(raw *runtime.RawExtension) (plan.Object, error) {
	var o plan.Object
	if raw == nil || len(raw.Raw) == 0 {
		return o, nil
	}
	err := kjson.Unmarshal(raw.Raw, &o)
	return o, err
}
