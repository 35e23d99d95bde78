# A virtual cluster on the host that the provider config names, in a namespace of its own.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: VCluster
metadata:
  name: dev
  namespace: default
spec:
  forProvider:
    kubernetesVersion: v1.34.1
    isolate: true
  writeConnectionSecretToRef:
    name: dev-kubeconfig
