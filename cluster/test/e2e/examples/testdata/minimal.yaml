# A valid object of each kind that a page may show a fragment of. The fragment's keys replace those that are here.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterAccess
metadata: {name: minimal}
spec:
  forProvider: {cluster: {ref: {kind: ExternalCluster, name: missing}}}
  writeConnectionSecretToRef: {name: connection}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: minimal}
spec: {}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: minimal}
spec:
  forProvider: {secretRef: {name: missing}}
  writeConnectionSecretToRef: {name: connection}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata: {name: minimal}
spec:
  forProvider: {sources: [{secretRef: {name: missing}}]}
  writeConnectionSecretToRef: {name: connection}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata: {name: minimal}
spec:
  forProvider:
    cluster: {secretRef: {name: missing}}
    templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: minimal}}"}]
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundleSet
metadata: {name: minimal}
spec:
  forProvider: {clusters: {}, bundle: {}}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ProviderConfig
metadata: {name: minimal}
spec: {}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE1Cluster
metadata: {name: minimal}
spec:
  forProvider: {}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE2Cluster
metadata: {name: minimal}
spec:
  forProvider: {kubernetesVersion: v1.33.5+rke2r1}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata: {name: minimal}
spec:
  forProvider: {region: eu-west-1, cloudProfile: {name: aws}, provider: {type: aws}}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: VCluster
metadata: {name: minimal}
spec:
  forProvider: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: minimal}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: minimal}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: minimal}
---
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata: {name: minimal}
spec: {package: "registry.example.com/acme/provider-clusters:v0.1.0"}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata: {name: minimal}
spec: {}
---
apiVersion: platform.example.org/v1alpha1
kind: ClusterClaim
metadata: {name: minimal}
spec: {}
