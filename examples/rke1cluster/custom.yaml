# A cluster of your own machines. Run this command on each, followed by its roles (--etcd --controlplane --worker):
#   kubectl get secret metal-connection --output='go-template={{ .data.nodeCommand | base64decode }}'
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE1Cluster
metadata: {name: metal, namespace: default}
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    kubernetesVersion: "1.31"
  writeConnectionSecretToRef: {name: metal-connection}
