# Takes over a cluster that was made in Rancher's UI, and scales one of its pools. All else stays as it is.
# Delete is not among the management policies, so deleting this resource does not delete the cluster.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE2Cluster
metadata:
  name: legacy
  namespace: default
  annotations:
    crossplane.io/external-name: legacy-cluster
    clusters.m.crossplane.io/adopt: "true"
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  managementPolicies: [Observe, Update]
  forProvider:
    machinePools:
    - {name: pool2, workerRole: true, quantity: 5}
  writeConnectionSecretToRef: {name: legacy-connection}
