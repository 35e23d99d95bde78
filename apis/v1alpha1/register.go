// Package v1alpha1 holds the types of clusters.m.crossplane.io/v1alpha1. They carry data and
// validation markers, no behaviour, and only ever change in ways that keep old manifests working.
//
// +kubebuilder:object:generate=true
// +groupName=clusters.m.crossplane.io
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API's group and version.
const (
	Group   = "clusters.m.crossplane.io"
	Version = "v1alpha1"
)

// The API's kinds.
const (
	ShootKind                 = "Shoot"
	RKE1ClusterKind           = "RKE1Cluster"
	RKE2ClusterKind           = "RKE2Cluster"
	VClusterKind              = "VCluster"
	ExternalClusterKind       = "ExternalCluster"
	ClusterAccessKind         = "ClusterAccess"
	KubeconfigMergeKind       = "KubeconfigMerge"
	ManifestBundleKind        = "ManifestBundle"
	ManifestBundleSetKind     = "ManifestBundleSet"
	ProviderConfigKind        = "ProviderConfig"
	ClusterProviderConfigKind = "ClusterProviderConfig"
	ProviderConfigUsageKind   = "ProviderConfigUsage"
)

// SchemeGroupVersion is the group and version of every kind in this package.
var SchemeGroupVersion = schema.GroupVersion{Group: Group, Version: Version}

var schemeBuilder = runtime.NewSchemeBuilder(func(s *runtime.Scheme) error {
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
})

// AddToScheme adds every kind in this package to a scheme.
func AddToScheme(s *runtime.Scheme) error {
	return schemeBuilder.AddToScheme(s)
}

func register(types ...runtime.Object) {
	schemeBuilder.Register(func(s *runtime.Scheme) error {
		s.AddKnownTypes(SchemeGroupVersion, types...)
		return nil
	})
}
