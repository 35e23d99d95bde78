package offline

import (
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/values"
)

const maxReleaseName = 53

// validate checks those rules of the CRD that affect the render, since no API server has checked them.
func validate(spec v1alpha1.ManifestBundleParameters) error {
	for i, t := range spec.Templates {
		if err := validateTemplate(t); err != nil {
			return errors.Wrap(err, source.EntryName(i))
		}
	}
	for i, s := range spec.ValuesFrom {
		if countTrue(s.Inline != nil, s.ConfigMapRef != nil, s.SecretRef != nil) != 1 {
			return errors.Errorf("valuesFrom[%d]: set exactly one of inline, configMapRef and secretRef", i)
		}
		if _, err := values.ParsePath(s.TargetPath); s.TargetPath != "" && err != nil {
			return errors.Wrapf(err, "valuesFrom[%d]: targetPath is not valid", i)
		}
	}
	for i, p := range spec.Patches {
		if p.Patch == "" {
			return errors.Errorf("patches[%d]: set patch", i)
		}
	}
	if mode := spec.ListMerge; mode != "" && mode != v1alpha1.ListMergeReplace && mode != v1alpha1.ListMergeAppend {
		return errors.Errorf("listMerge must be Replace or Append, not %q", mode)
	}
	return nil
}

// validateTemplate has the rules and messages of v1alpha1.TemplateSource. Package fetch checks the addresses.
func validateTemplate(t v1alpha1.TemplateSource) error {
	switch remote := bundlespec.IsRemote(t); {
	case countTrue(t.Inline != nil, t.ConfigMapRef != nil, t.SecretRef != nil, t.HTTP != nil, t.OCI != nil, t.Chart != nil) != 1:
		return errors.New("set exactly one of inline, configMapRef, secretRef, http, oci and chart")
	case countTrue(t.Raw, t.Kustomize, t.Helm != nil || t.Chart != nil) > 1:
		return errors.New("set at most one of raw, kustomize and helm; chart implies helm")
	case t.Inline != nil && (t.Helm != nil || t.Path != ""):
		return errors.New("inline is one file, so it takes neither helm nor path")
	case t.Refresh != nil && !remote:
		return errors.New("refresh needs http, oci or chart")
	case t.Refresh != nil && t.Refresh.Duration <= 0:
		return errors.New("refresh must be a duration such as 10m, and more than zero")
	case t.Optional && remote:
		return errors.New("only a configMapRef or secretRef can be optional")
	case t.HTTP != nil && needsInsecure(t.HTTP.URL, t.HTTP.OriginAccess), t.Chart != nil && needsInsecure(t.Chart.Repository, t.Chart.OriginAccess):
		return errors.New("plain HTTP needs insecure: true")
	case t.Helm != nil && t.Helm.ReleaseName != "" && !isReleaseName(t.Helm.ReleaseName):
		return errors.Errorf("helm.releaseName must be at most %d lower-case letters, digits, '-' or '.', and start and end with a letter or digit", maxReleaseName)
	}
	return nil
}

func needsInsecure(address string, access v1alpha1.OriginAccess) bool {
	return strings.HasPrefix(address, "http://") && !access.Insecure
}

func isReleaseName(name string) bool {
	return len(name) <= maxReleaseName && len(validation.IsDNS1123Subdomain(name)) == 0
}

func countTrue(flags ...bool) int {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count
}
