# Registers every cluster labelled env=dev with Argo CD, as default.<cluster name>.
# An ApplicationSet's cluster generator can select on env, on fleet, or on any other label of a cluster.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: argocd
spec:
  trustedNamespaces: [default]
  argoCD:
    namespace: argocd
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata:
  name: argocd
  namespace: default
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: argocd}
  forProvider:
    sources:
    - selector:
        matchLabels: {env: dev}
    argoCD:
      labels: {fleet: development}
