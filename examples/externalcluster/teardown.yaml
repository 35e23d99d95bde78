# Deleting this resource deletes the cluster's Node objects and then waits two minutes, so that its
# cloud controller releases routes. Tear the machines down once the resource is gone.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata:
  name: edge
  namespace: default
spec:
  forProvider:
    secretRef: {name: edge-kubeconfig, key: value}
    onDelete:
      deleteNodes: true
      gracePeriod: 2m
      abandonAfter: 30m
  writeConnectionSecretToRef:
    name: edge-connection
