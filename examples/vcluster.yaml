# A virtual cluster, and a bundle inside it. Nothing is exposed: the bundle reaches it by
# port-forward through the host's API server. Create the Secret from the host's kubeconfig:
#   kubectl create secret generic host-kubeconfig --from-file=kubeconfig=host.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: VCluster
metadata:
  name: sandbox
  namespace: default
spec:
  forProvider:
    host:
      secretRef: {name: host-kubeconfig}
    isolate: true
  writeConnectionSecretToRef: {name: sandbox-kubeconfig}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: sandbox
  namespace: default
spec:
  forProvider:
    cluster:
      ref: {kind: VCluster, name: sandbox}
    templates:
    - inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {stage: sandbox}
