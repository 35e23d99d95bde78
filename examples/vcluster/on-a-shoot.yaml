# A virtual cluster on the Shoot "prod", and a bundle inside it. Nothing is exposed:
# the bundle reaches it by port-forward through the Shoot's API server.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: VCluster
metadata:
  name: preview
  namespace: default
spec:
  forProvider:
    host:
      ref: {kind: Shoot, name: prod}
    onDelete:
      deleteNamespace: true
  writeConnectionSecretToRef:
    name: preview-kubeconfig
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: preview-settings
  namespace: default
spec:
  forProvider:
    cluster:
      ref: {kind: VCluster, name: preview}
    templates:
    - inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {stage: preview}
