# A config that only registers clusters. Trust is granted per config, so this
# one gives team-a no access to any backend.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: argocd
spec:
  allowedNamespaces: [team-a]
  trustedNamespaces: [team-a]
  argoCD: {namespace: argocd}
