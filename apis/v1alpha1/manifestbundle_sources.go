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
	// Inline holds the text itself.
	// +optional
	Inline *string `json:"inline,omitempty"`

	// ConfigMapRef reads one key of a ConfigMap, or with no key all of them in sorted order. A *.gz key and an archive are unpacked.
	// +optional
	ConfigMapRef *KeyReference `json:"configMapRef,omitempty"`

	// SecretRef reads a Secret as configMapRef reads a ConfigMap.
	// +optional
	SecretRef *KeyReference `json:"secretRef,omitempty"`

	// Raw takes the text as it is, not as a template.
	// +optional
	Raw bool `json:"raw,omitempty"`

	// Wave is the wave of this source's objects that have no wave annotation.
	// +optional
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Wave int32 `json:"wave,omitempty"`

	// Keep marks this source's objects as never to be deleted, unless their keep annotation says otherwise.
	// +optional
	Keep bool `json:"keep,omitempty"`

	// Recreate lets this source's objects be deleted and created again when an immutable
	// field changes, unless their recreate annotation says otherwise.
	// +optional
	Recreate bool `json:"recreate,omitempty"`

	// Optional skips this source while the object or its key does not exist.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// HTTP downloads a file or a .tar.gz archive.
	// +optional
	HTTP *HTTPOrigin `json:"http,omitempty"`

	// OCI pulls an artifact from a registry.
	// +optional
	OCI *OCIOrigin `json:"oci,omitempty"`

	// Chart downloads a Helm chart from a chart repository or a registry.
	// +optional
	Chart *ChartOrigin `json:"chart,omitempty"`

	// Refresh is how often a moving tag, address or version range is followed, such as 10m. Default: never.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Refresh *metav1.Duration `json:"refresh,omitempty"`

	// Path names a folder or a file within an archive. Default: its top folder.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`

	// Kustomize builds the source with Kustomize.
	// +optional
	Kustomize bool `json:"kustomize,omitempty"`

	// Helm renders the source as a Helm chart.
	// +optional
	Helm *HelmOptions `json:"helm,omitempty"`
}

// HTTPOrigin is a file or an archive at a URL.
// +kubebuilder:validation:XValidation:rule="!self.url.startsWith('http://') || has(self.insecure) && self.insecure",message="plain HTTP needs insecure: true"
type HTTPOrigin struct {
	// URL is an https:// address without a user name or password.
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
	// Reference is a repository with a tag or a digest, such as registry.example.com/addons:v3.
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

	// Version is a version or a range, such as 1.2.x. Default: the newest that is no pre-release.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Version string `json:"version,omitempty"`

	OriginAccess `json:",inline"`
}

// OriginAccess says how to connect to an origin.
type OriginAccess struct {
	// SecretRef names a Secret that holds username and password, token, or .dockerconfigjson; and optionally ca.crt.
	// +optional
	SecretRef *SecretName `json:"secretRef,omitempty"`

	// Insecure allows plain HTTP. It does not turn off the check of a certificate.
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
	// ReleaseName is the chart's .Release.Name. Default: the bundle's name.
	// +optional
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	ReleaseName string `json:"releaseName,omitempty"`

	// Values is a template that gives the chart's values as YAML. Default: the chart gets the bundle's values.
	// +optional
	Values *string `json:"values,omitempty"`

	// SkipSchema does not check the values against the chart's values.schema.json.
	// +optional
	SkipSchema bool `json:"skipSchema,omitempty"`
}

// SourceObservation says what an origin has given.
type SourceObservation struct {
	// Name is the entry of templates, such as templates[2].
	Name string `json:"name"`
	// Version is the chart's version, or the artifact's tag.
	// +optional
	Version string `json:"version,omitempty"`
	// Digest is that of the download, or of the artifact's manifest.
	Digest string `json:"digest"`
}

// GeneratedObservation says where a bundle keeps its generated values.
type GeneratedObservation struct {
	// SecretName names the Secret, in the bundle's namespace.
	SecretName string `json:"secretName"`
	// Certificates are the 20 generated certificates that expire first, in that order.
	// +optional
	Certificates []GeneratedCertificate `json:"certificates,omitempty"`
}

// GeneratedCertificate is a certificate that a chart has generated.
type GeneratedCertificate struct {
	// Key of the Secret that holds it. Remove that key to have it made anew.
	Key string `json:"key"`
	// ExpiresAt is when it expires.
	ExpiresAt metav1.Time `json:"expiresAt"`
}
