apiVersion: platform.example.org/v1alpha1
kind: ClusterClaim
metadata:
  name: prod
  annotations:
    argocd.argoproj.io/sync-wave: "0"
    # Removing this file would delete a cluster, so Argo CD asks for confirmation first.
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  compositionRef: {name: xcluster-shoot}
  parameters: {nodes: 3}
  writeConnectionSecretToRef: {name: prod-kubeconfig}
