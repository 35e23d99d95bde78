# Any cluster that Rancher manages. It needs the config in ../rke1cluster/providerconfig.yaml.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: edge, namespace: default}
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    rancher: {cluster: edge}
    kubeconfig: {ttl: 168h}
  writeConnectionSecretToRef: {name: edge-connection}
