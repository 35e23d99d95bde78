# One kubeconfig with a context for each source, in the Secret "fleet".
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata:
  name: fleet
  namespace: default
spec:
  forProvider:
    sources:
    - ref: {kind: Shoot, name: prod}
  writeConnectionSecretToRef: {name: fleet}
