# Takes over what "vcluster create legacy" made. Its chart version, and the values
# that are not named here, stay as they are.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: VCluster
metadata:
  name: legacy
  namespace: default
  annotations:
    crossplane.io/external-name: legacy
    clusters.m.crossplane.io/adopt: "true"
spec:
  forProvider:
    host:
      secretRef: {name: host-kubeconfig}
    namespace: vcluster-legacy
  writeConnectionSecretToRef:
    name: legacy-kubeconfig
