package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations that users set on a ManifestBundle with charts or generated values.
const (
	// AnnotationUpgrade makes every chart read the cluster again, as helm upgrade would, whenever its value changes.
	AnnotationUpgrade = Group + "/upgrade"
	// AnnotationSkipHooks lets the revision that it names go on, or be deleted, without the hooks that have not run yet.
	AnnotationSkipHooks = Group + "/skip-hooks"
	// AnnotationRegenerate lets a held bundle replace the generated values that it cannot recover. Its message gives the value.
	AnnotationRegenerate = Group + "/regenerate"
)

// TemplateSource is one source of manifests. It is read as a Go template, unless it sets raw, kustomize or helm, or is a chart.
// +kubebuilder:validation:XValidation:rule="(has(self.inline) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.chart) ? 1 : 0) == 1",message="set exactly one of inline, configMapRef, secretRef, http, oci and chart"
// +kubebuilder:validation:XValidation:rule="(has(self.raw) && self.raw ? 1 : 0) + (has(self.kustomize) && self.kustomize ? 1 : 0) + (has(self.helm) || has(self.chart) ? 1 : 0) <= 1",message="set at most one of raw, kustomize and helm; chart implies helm"
// +kubebuilder:validation:XValidation:rule="!has(self.inline) || !(has(self.helm) || has(self.path))",message="inline is one file, so it takes neither helm nor path"
// +kubebuilder:validation:XValidation:rule="!has(self.refresh) || has(self.http) || has(self.oci) || has(self.chart)",message="refresh needs http, oci or chart"
// +kubebuilder:validation:XValidation:rule="!(has(self.optional) && self.optional) || !(has(self.http) || has(self.oci) || has(self.chart))",message="only a configMapRef or secretRef can be optional"
type TemplateSource struct {
	// The manifests as YAML or JSON text. The text is rendered as a Go template, unless raw or kustomize is set.
	// +optional
	Inline *string `json:"inline,omitempty"`

	// Reads the manifests from a ConfigMap in this namespace: from one key, or by default from all keys in sorted order. Keys
	// that end in .gz and .tar.gz archives are unpacked.
	// +optional
	ConfigMapRef *KeyReference `json:"configMapRef,omitempty"`

	// Reads the manifests from a Secret in this namespace: from one key, or by default from all keys in sorted order. Keys
	// that end in .gz and .tar.gz archives are unpacked.
	// +optional
	SecretRef *KeyReference `json:"secretRef,omitempty"`

	// If true, the manifests are used as they are, and not rendered as a Go template.
	// +optional
	Raw bool `json:"raw,omitempty"`

	// Orders this source's objects: they are applied once all objects in lower waves are healthy. An object's annotation
	// clusters.m.crossplane.io/wave overrides this field. Default: 0.
	// +optional
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Wave int32 `json:"wave,omitempty"`

	// If true, the bundle never deletes this source's objects. An object's annotation clusters.m.crossplane.io/keep overrides
	// this field.
	// +optional
	Keep bool `json:"keep,omitempty"`

	// If true, an object of this source is deleted and created again when one of its immutable fields changes. An object's
	// annotation clusters.m.crossplane.io/recreate overrides this field.
	// +optional
	Recreate bool `json:"recreate,omitempty"`

	// If true, this source is skipped while its ConfigMap, Secret or key does not exist.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// Downloads the manifests from a URL, as a file or a .tar.gz archive.
	// +optional
	HTTP *HTTPOrigin `json:"http,omitempty"`

	// Pulls the manifests from an artifact in an OCI registry.
	// +optional
	OCI *OCIOrigin `json:"oci,omitempty"`

	// Chart downloads a Helm chart from a chart repository or a registry.
	// +optional
	Chart *ChartOrigin `json:"chart,omitempty"`

	// How often to check the tag, URL or version range for new content, such as 10m. By default the bundle stays with the
	// content that it downloaded first.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Refresh *metav1.Duration `json:"refresh,omitempty"`

	// The folder or file to use within an archive. Default: the archive's top folder.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`

	// If true, the source is built as by kustomize build, and not rendered as a Go template.
	// +optional
	Kustomize bool `json:"kustomize,omitempty"`

	// If set, even to {}, the source is rendered as a Helm chart; a chart source always is. The bundle applies the objects
	// itself and creates no Helm release.
	// +optional
	Helm *HelmOptions `json:"helm,omitempty"`
}

// HTTPOrigin is a file or an archive at a URL.
// +kubebuilder:validation:XValidation:rule="!self.url.startsWith('http://') || has(self.insecure) && self.insecure",message="plain HTTP needs insecure: true"
type HTTPOrigin struct {
	// The https:// URL to download, without a user name or password. An http:// URL needs insecure: true.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^https?://[^/?#@\s]+([/?#].*)?$`
	URL string `json:"url"`

	// SHA256 is the digest that the download must have, in hex.
	// +optional
	// +kubebuilder:validation:Pattern=`^([0-9a-fA-F]{64})?$`
	SHA256 string `json:"sha256,omitempty"`

	OriginAccess `json:",inline"`
}

// OCIOrigin is an artifact in an OCI registry.
type OCIOrigin struct {
	// The artifact's repository with a tag or a digest, such as registry.example.com/addons:v3. The default tag is latest.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reference string `json:"reference"`

	OriginAccess `json:",inline"`
}

// ChartOrigin is a chart in a chart repository or an OCI registry.
// +kubebuilder:validation:XValidation:rule="!self.repository.startsWith('http://') || has(self.insecure) && self.insecure",message="plain HTTP needs insecure: true"
type ChartOrigin struct {
	// Repository is an https:// or oci:// address without a user name or password, and without the chart's name.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^(https?|oci)://[^/?#@\s]+([/?#].*)?$`
	Repository string `json:"repository"`

	// Name of the chart.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// The chart's version or a version range, such as 1.2.x. Default: the newest version that is not a pre-release.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Version string `json:"version,omitempty"`

	OriginAccess `json:",inline"`
}

// OriginAccess says how to connect to an origin.
type OriginAccess struct {
	// A Secret in this namespace with the credentials for the download: the keys username and password, the key token, or the
	// key .dockerconfigjson. The key ca.crt adds a CA certificate to trust.
	// +optional
	SecretRef *SecretName `json:"secretRef,omitempty"`

	// If true, the download may use plain HTTP. TLS certificates are still verified for HTTPS.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
}

// SecretName names a Secret in the same namespace.
type SecretName struct {
	// Name of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// HelmOptions say how a chart is rendered. Its namespace is the bundle's.
type HelmOptions struct {
	// The release name that the chart sees as .Release.Name. Default: the name of the ManifestBundle or ManifestBundleSet.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	ReleaseName string `json:"releaseName,omitempty"`

	// The chart's values as YAML, rendered as a Go template with the bundle's values. If it is set, the chart gets only these
	// values. Default: the chart gets the bundle's values.
	// +optional
	Values *string `json:"values,omitempty"`

	// If true, the values are not validated against the chart's values.schema.json.
	// +optional
	SkipSchema bool `json:"skipSchema,omitempty"`
}

// SourceObservation says what was downloaded for one entry of templates.
type SourceObservation struct {
	// The entry of spec.forProvider.templates that was downloaded, such as templates[2].
	Name string `json:"name"`
	// Version is the chart's version, or the artifact's tag.
	// +optional
	Version string `json:"version,omitempty"`
	// The digest of the downloaded file, or of the OCI artifact's manifest.
	Digest string `json:"digest"`
}

// GeneratedObservation says where a bundle keeps its generated values.
type GeneratedObservation struct {
	// The name of the Secret, in the bundle's namespace, that stores the generated values.
	SecretName string `json:"secretName"`
	// Certificates are the 20 generated certificates that expire first, in that order.
	// +optional
	Certificates []GeneratedCertificate `json:"certificates,omitempty"`
}

// GeneratedCertificate is a certificate that a chart has generated.
type GeneratedCertificate struct {
	// The certificate's key in the Secret that generated.secretName names. Remove the key from the Secret to have a new
	// certificate generated.
	Key string `json:"key"`
	// When the certificate expires.
	ExpiresAt metav1.Time `json:"expiresAt"`
}
