# One kubeconfig for a Shoot, every cluster labelled env=dev, and a kubeconfig in a Secret.
# Read it with: kubectl get secret fleet -o jsonpath='{.data.kubeconfig}' | base64 -d
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata:
  name: fleet
  namespace: default
spec:
  forProvider:
    sources:
    - ref: {kind: Shoot, name: prod}
    - selector:
        matchLabels: {env: dev}
    - secretRef: {name: legacy-admin}
      name: legacy
      contextNamespace: apps
      optional: true
    currentContext: prod
  writeConnectionSecretToRef:
    name: fleet
