# A K3s cluster of your own machines. Run this command's output on each, with any of --etcd, --controlplane and --worker:
#   kubectl get secret edge-connection -o jsonpath='{.data.nodeCommand}' | base64 -d
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE2Cluster
metadata: {name: edge, namespace: default}
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    kubernetesVersion: v1.33.5+k3s1
  writeConnectionSecretToRef: {name: edge-connection}
