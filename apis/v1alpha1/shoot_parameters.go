package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ShootParameters are a Shoot's settings. The defaults stated here apply only to a Shoot that the
// provider creates; on an adopted one, what is omitted is left alone.
// +kubebuilder:validation:XValidation:rule="!(has(self.credentialsBindingName) && size(self.credentialsBindingName) > 0 && has(self.secretBindingName) && size(self.secretBindingName) > 0)",message="set credentialsBindingName or secretBindingName, not both"
// +kubebuilder:validation:XValidation:rule="!(has(self.seedName) && size(self.seedName) > 0 && has(self.seedSelector))",message="set seedName or seedSelector, not both"
type ShootParameters struct {
	// Region of the cloud, as the cloud profile lists it. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="region is immutable"
	Region string `json:"region,omitempty"`

	// CloudProfile lists the regions, versions and machines that the Shoot can choose from.
	// +optional
	CloudProfile *ShootCloudProfile `json:"cloudProfile,omitempty"`

	// CredentialsBindingName names the project's CredentialsBinding for the cloud account.
	// A Shoot with workers needs it, or secretBindingName.
	// +optional
	CredentialsBindingName string `json:"credentialsBindingName,omitempty"`

	// The project's SecretBinding for the cloud account, as an alternative to credentialsBindingName. Gardener accepts it only
	// up to Kubernetes 1.33.
	// +optional
	SecretBindingName string `json:"secretBindingName,omitempty"`

	// SeedName picks the seed that hosts the control plane. Only a garden's operators may set it;
	// a project member uses seedSelector.
	// +optional
	SeedName string `json:"seedName,omitempty"`

	// SeedSelector limits the seeds that Gardener chooses from. Each seed has the label
	// name.seed.gardener.cloud/<its name>: "true".
	// +optional
	SeedSelector *ShootSeedSelector `json:"seedSelector,omitempty"`

	// The Shoot's purpose, from which Gardener derives its monitoring and priority. Gardener's default is evaluation.
	// +optional
	// +kubebuilder:validation:Enum=evaluation;testing;development;production;infrastructure
	Purpose string `json:"purpose,omitempty"`

	// Labels to set on the Shoot object in Gardener.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations to set on the Shoot object in Gardener. The provider sends gardener.cloud/operation and
	// maintenance.gardener.cloud/operation once each time their value changes.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// Sets the Kubernetes version, the default Pod Security level and OIDC authentication.
	// +optional
	Kubernetes *ShootKubernetes `json:"kubernetes,omitempty"`

	// Networking sets the network plugin and the address ranges.
	// +optional
	Networking *ShootNetworking `json:"networking,omitempty"`

	// Provider sets the cloud and the worker pools.
	// +optional
	Provider *ShootProvider `json:"provider,omitempty"`

	// Sets Gardener's daily maintenance window, and which versions Gardener updates automatically.
	// +optional
	Maintenance *ShootMaintenance `json:"maintenance,omitempty"`

	// Hibernates the cluster, now or on a schedule. Gardener scales a hibernated cluster's nodes and control plane to zero.
	// +optional
	Hibernation *ShootHibernation `json:"hibernation,omitempty"`

	// Any other fields of Gardener's Shoot spec, merged over the rest of forProvider. Workers, admission plugins and the zones
	// of a generated AWS infrastructureConfig are merged by name, and tolerations by key. Any other list is replaced.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ExtraSpec *runtime.RawExtension `json:"extraSpec,omitempty"`

	// Sets the access level and lifetime of the kubeconfig in the connection secret.
	// +optional
	Kubeconfig *ShootKubeconfig `json:"kubeconfig,omitempty"`
}

// ShootCloudProfile names a cloud profile.
type ShootCloudProfile struct {
	// The name of the Gardener cloud profile.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The kind of the Gardener cloud profile. Gardener's default is CloudProfile.
	// +optional
	// +kubebuilder:validation:Enum=CloudProfile;NamespacedCloudProfile
	Kind string `json:"kind,omitempty"`
}

// ShootSeedSelector matches seeds.
type ShootSeedSelector struct {
	// Matches only seeds that have all of these labels.
	// +optional
	MatchLabels map[string]string `json:"matchLabels,omitempty"`

	// Matches only seeds whose labels meet all of these requirements.
	// +optional
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`

	// The cloud provider types that the seed may have, to allow a seed on a different cloud than the Shoot. "*" allows any
	// type.
	// +optional
	ProviderTypes []string `json:"providerTypes,omitempty"`
}

// ShootKubernetes sets a Shoot's Kubernetes version, default Pod Security level and OIDC authentication.
type ShootKubernetes struct {
	// The minimum Kubernetes version, such as "1.34" or "1.34.2". If Gardener's maintenance upgrades the cluster, the provider
	// keeps the newer version. If you omit the patch level or the whole field, Gardener picks its newest matching version
	// once.
	// +optional
	// +kubebuilder:validation:Pattern=`^(v?[0-9]+\.[0-9]+(\.[0-9]+)?)?$`
	Version string `json:"version,omitempty"`

	// Sets the Pod Security level of namespaces that set none of their own: false enforces baseline, and true enforces
	// privileged. If you omit the field, the provider sets no level.
	// +optional
	AllowPrivilegedContainers *bool `json:"allowPrivilegedContainers,omitempty"`

	// Lets the API server accept tokens from an OpenID Connect issuer. The provider writes these settings as a structured
	// authentication configuration to the ConfigMap <Shoot name>-oidc in the Gardener project.
	// +optional
	OIDC *ShootOIDC `json:"oidc,omitempty"`
}

// ShootOIDC describes an OpenID Connect issuer.
type ShootOIDC struct {
	// The URL of the OpenID Connect issuer. It must equal the iss claim of the tokens.
	// +kubebuilder:validation:Pattern=`^https://.+`
	IssuerURL string `json:"issuerURL"`

	// The OpenID Connect client ID. It must be among the audiences of the tokens.
	// +kubebuilder:validation:MinLength=1
	ClientID string `json:"clientID"`

	// The PEM-encoded CA certificates that verify the issuer's TLS certificate. Default: the system's CAs.
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// The token claim to use as the user name. Default: sub.
	// +optional
	UsernameClaim string `json:"usernameClaim,omitempty"`

	// The prefix for user names, or "-" for no prefix. Default: "<issuerURL>#", or no prefix if usernameClaim is email.
	// +optional
	UsernamePrefix string `json:"usernamePrefix,omitempty"`

	// The token claim that lists the user's groups.
	// +optional
	GroupsClaim string `json:"groupsClaim,omitempty"`

	// The prefix for each group name from groupsClaim.
	// +optional
	GroupsPrefix string `json:"groupsPrefix,omitempty"`

	// RequiredClaims are claims that a token must have, with these values.
	// +optional
	RequiredClaims map[string]string `json:"requiredClaims,omitempty"`
}

// ShootNetworking sets a Shoot's network plugin and address ranges.
type ShootNetworking struct {
	// Type is the network plugin, such as calico or cilium. A Shoot with workers needs it. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="size(oldSelf) == 0 || size(self) == 0 || self == oldSelf",message="networking.type is immutable"
	Type string `json:"type,omitempty"`

	// Nodes is the CIDR of the nodes. Default: provider.networkCIDR.
	// +optional
	Nodes string `json:"nodes,omitempty"`

	// The CIDR of the pod network. It cannot be changed. Default: a range that the seed supplies.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="size(oldSelf) == 0 || size(self) == 0 || self == oldSelf",message="networking.pods is immutable"
	Pods string `json:"pods,omitempty"`

	// The CIDR of the Service network. It cannot be changed. Default: a range that the seed supplies.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="size(oldSelf) == 0 || size(self) == 0 || self == oldSelf",message="networking.services is immutable"
	Services string `json:"services,omitempty"`
}

// ShootMaintenance says when Gardener updates a Shoot, and what.
type ShootMaintenance struct {
	// TimeWindow is the daily maintenance window. Default: 030000+0000 to 040000+0000.
	// +optional
	TimeWindow *ShootTimeWindow `json:"timeWindow,omitempty"`

	// Says which versions Gardener updates automatically during the maintenance window. Gardener updates an expired version
	// regardless of these settings.
	// +optional
	AutoUpdate *ShootAutoUpdate `json:"autoUpdate,omitempty"`
}

// ShootTimeWindow is a daily span of time.
type ShootTimeWindow struct {
	// The start of the maintenance window, as HHMMSS and a UTC offset, such as 220000+0100.
	// +kubebuilder:validation:Pattern=`^[0-9]{6}[+-][0-9]{4}$`
	Begin string `json:"begin"`

	// The end of the maintenance window, as HHMMSS and a UTC offset, such as 230000+0100.
	// +kubebuilder:validation:Pattern=`^[0-9]{6}[+-][0-9]{4}$`
	End string `json:"end"`
}

// ShootAutoUpdate says what maintenance updates.
type ShootAutoUpdate struct {
	// If true, Gardener's maintenance updates Kubernetes to the newest patch release. Default: true.
	// +optional
	KubernetesVersion *bool `json:"kubernetesVersion,omitempty"`

	// If true, Gardener's maintenance updates the machine images of the worker pools. Default: true, if the Shoot has workers.
	// +optional
	MachineImageVersion *bool `json:"machineImageVersion,omitempty"`
}

// ShootHibernation scales a cluster to nothing.
type ShootHibernation struct {
	// Hibernates the cluster if true, and wakes it up if false. If schedules are set too, this field takes effect only once
	// each time you change it.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Cron schedules on which Gardener hibernates the cluster and wakes it up.
	// +optional
	Schedules []ShootSchedule `json:"schedules,omitempty"`
}

// ShootSchedule says when a cluster sleeps.
// +kubebuilder:validation:XValidation:rule="has(self.start) || has(self.end)",message="set start, end or both"
type ShootSchedule struct {
	// A cron expression for when to hibernate the cluster, such as "0 20 * * 1-5".
	// +optional
	Start string `json:"start,omitempty"`

	// A cron expression for when to wake the cluster up, such as "0 7 * * 1-5".
	// +optional
	End string `json:"end,omitempty"`

	// The time zone of the schedule's start and end, such as Europe/Berlin. Default: UTC.
	// +optional
	Location string `json:"location,omitempty"`
}

// ShootAccess is what a Shoot's kubeconfig may do.
// +kubebuilder:validation:Enum=Admin;Viewer
type ShootAccess string

// The kinds of kubeconfig that Gardener issues.
const (
	ShootAccessAdmin  ShootAccess = "Admin"
	ShootAccessViewer ShootAccess = "Viewer"
)

// ShootKubeconfig says what to put in a Shoot's connection secret.
type ShootKubeconfig struct {
	// The kubeconfig's access level: Admin, or Viewer to read everything except Secrets. Default: Admin.
	// +optional
	Access ShootAccess `json:"access,omitempty"`

	// The lifetime to request for each kubeconfig, at least 10m. Gardener may grant less, and the provider replaces the
	// kubeconfig after two thirds of the granted lifetime. Default: 24h.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10m')",message="ttl must be a duration of at least 10m"
	TTL *metav1.Duration `json:"ttl,omitempty"`
}
