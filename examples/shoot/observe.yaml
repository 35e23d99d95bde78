# Reports on the project's Shoot aws-dev and gets a read-only kubeconfig for it.
# The namespace must be trusted. For a Shoot that no resource owns, leave out adopt.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: aws-dev-viewer
  namespace: default
  annotations:
    crossplane.io/external-name: aws-dev
    clusters.m.crossplane.io/adopt: default/aws-dev
spec:
  managementPolicies: [Observe]
  forProvider:
    kubeconfig: {access: Viewer, ttl: 1h}
  writeConnectionSecretToRef: {name: aws-dev-viewer}
