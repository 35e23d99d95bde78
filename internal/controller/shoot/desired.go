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
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
)

// wishOf translates a resource's settings into Gardener's terms.
func wishOf(cr *v1alpha1.Shoot, name string) (shootspec.Wish, error) {
	p := cr.Spec.ForProvider
	wish := shootspec.Wish{Labels: p.Labels, Annotations: p.Annotations, Retry: cr.GetAnnotations()[v1alpha1.AnnotationRetry]}
	if err := checkMetadata(p); err != nil {
		return wish, err
	}
	spec, err := gardenerFields(p)
	if err != nil {
		return wish, err
	}
	layers := translatedFields(p.Kubernetes, name)
	if p.Provider != nil {
		wish.NetworkCIDR = p.Provider.NetworkCIDR
		configs, err := verbatimConfigs(p.Provider)
		if err != nil {
			return wish, err
		}
		if wish.Verbatim = slices.Sorted(maps.Keys(configs)); len(configs) > 0 {
			layers = append(layers, shootspec.Object{"provider": configs})
		}
	}
	extra, err := decode(p.ExtraSpec)
	if err != nil {
		return wish, errors.Wrap(err, "cannot read extraSpec")
	}
	for _, layer := range append(layers, extra) {
		spec = shootspec.Merge(spec, layer)
	}
	wish.Spec = spec
	return wish, nil
}

func checkMetadata(p v1alpha1.ShootParameters) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(p.Labels)), slices.Sorted(maps.Keys(p.Annotations))) {
		switch {
		case strings.HasPrefix(key, v1alpha1.Group+"/"):
			return errors.Errorf("%s is the provider's own: it cannot be in forProvider's labels or annotations", key)
		case key == constants.AnnotationConfirmationForceDeletion:
			return errors.Errorf("the provider never forces a deletion: take %s out of forProvider", key)
		case keptByGardener(key, p.Labels):
			return errors.Errorf("Gardener sets %s itself: take it out of forProvider", key)
		}
	}
	return nil
}

// keptByGardener knows the keys that come along when a Shoot is copied from kubectl get.
func keptByGardener(key string, labels map[string]string) bool {
	if _, isLabel := labels[key]; isLabel {
		return key == constants.ShootStatus || strings.HasPrefix(key, constants.LabelPrefixSeedName) || strings.Contains(key, "."+constants.LabelExtensionPrefix)
	}
	return key == constants.ShootTasks || key == constants.GardenCreatedBy || key == constants.DeletionConfirmedBy
}

// gardenerFields returns the settings that Gardener's spec has under the same name.
func gardenerFields(params v1alpha1.ShootParameters) (shootspec.Object, error) {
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
	spec, err := decode(&runtime.RawExtension{Raw: data})
	dropEmptyBlocks(spec)
	return spec, errors.Wrap(err, "cannot read forProvider")
}

// dropEmptyBlocks makes an empty block mean what an omitted one does.
func dropEmptyBlocks(o shootspec.Object) {
	for key, v := range o {
		if block, ok := v.(shootspec.Object); ok {
			if dropEmptyBlocks(block); len(block) == 0 {
				delete(o, key)
			}
		}
	}
}

// translatedFields returns the parts of the spec that stand for settings which Gardener no longer has.
func translatedFields(k *v1alpha1.ShootKubernetes, name string) []shootspec.Object {
	var layers []shootspec.Object
	if k != nil && k.AllowPrivilegedContainers != nil {
		layers = append(layers, shootspec.PodSecuritySpec(*k.AllowPrivilegedContainers))
	}
	if k != nil && k.OIDC != nil {
		layers = append(layers, shootspec.AuthenticationSpec(oidcConfigMapName(name)))
	}
	return layers
}

func oidcConfigMapName(shoot string) string { return shoot + "-oidc" }

func verbatimConfigs(p *v1alpha1.ShootProvider) (shootspec.Object, error) {
	configs := shootspec.Object{}
	for field, raw := range map[string]*runtime.RawExtension{
		shootspec.InfrastructureConfig: p.InfrastructureConfig,
		shootspec.ControlPlaneConfig:   p.ControlPlaneConfig,
	} {
		config, err := decode(raw)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read provider.%s", field)
		}
		if len(config) > 0 {
			configs[field] = config
		}
	}
	return configs, nil
}

func decode(raw *runtime.RawExtension) (shootspec.Object, error) {
	var o shootspec.Object
	if raw == nil || len(raw.Raw) == 0 {
		return o, nil
	}
	err := kjson.Unmarshal(raw.Raw, &o)
	return o, err
}
