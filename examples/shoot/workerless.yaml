# A control plane with no nodes. It needs no cloud account and no network.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: api-only
  namespace: default
spec:
  forProvider:
    region: eu-west-1
    cloudProfile: {name: aws}
    provider: {type: aws}
  writeConnectionSecretToRef: {name: api-only}
