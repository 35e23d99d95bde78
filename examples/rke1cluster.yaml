# A cluster whose machines Rancher (2.11 or older) provisions from its node template "medium".
# The config that it names is in rke1cluster/providerconfig.yaml.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE1Cluster
metadata:
  name: edge
  namespace: default
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    kubernetesVersion: "1.31"
    nodePools:
    - {name: control, nodeTemplateName: medium, quantity: 3, etcd: true, controlPlane: true}
    - {name: work, nodeTemplateName: medium, quantity: 2, worker: true, drainBeforeDelete: true}
  writeConnectionSecretToRef: {name: edge-kubeconfig}
