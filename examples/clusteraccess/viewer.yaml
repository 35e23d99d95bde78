# A read-only kubeconfig for a dashboard, which lasts an hour at a time.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterAccess
metadata: {name: dashboard, namespace: default}
spec:
  forProvider:
    cluster: {ref: {kind: ExternalCluster, name: lab}}
    grants: [{clusterRole: view}]
    ttl: 1h
  writeConnectionSecretToRef: {name: dashboard-kubeconfig}
