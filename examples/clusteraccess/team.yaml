# The platform team gives team-a the namespace shop on production. docs/team-access.md has the set-up.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterAccess
metadata: {name: shop, namespace: platform}
spec:
  forProvider:
    cluster: {ref: {kind: ExternalCluster, name: prod}}
    grants:
    - {clusterRole: admin, namespaces: [shop], createNamespaces: true}
    shareWith: [team-a]
  writeConnectionSecretToRef: {name: shop}
---
# The team deploys there from its own namespace.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata: {name: shop, namespace: team-a}
spec:
  forProvider:
    cluster: {ref: {kind: ClusterAccess, name: shop, namespace: platform}}
    namespace: shop
    templates:
    - inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {currency: EUR}
---
# This gives the team a kubeconfig of its own, which follows every renewal.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata: {name: shop, namespace: team-a}
spec:
  forProvider:
    sources:
    - ref: {kind: ClusterAccess, name: shop, namespace: platform}
  writeConnectionSecretToRef: {name: shop-kubeconfig}
