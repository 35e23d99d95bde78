# The Cluster API cluster named workload, in the same namespace. Cluster API writes and renews the Secret workload-kubeconfig.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata:
  name: workload
  namespace: default
  labels: {env: dev}
spec:
  forProvider:
    secretRef: {name: workload-kubeconfig, key: value}
  writeConnectionSecretToRef: {name: workload-connection}
