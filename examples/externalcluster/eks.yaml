# An EKS cluster, reached with the provider's own role. Store its kubeconfig first:
#   aws eks update-kubeconfig --name prod --region eu-west-1 --kubeconfig eks.yaml
#   kubectl -n platform create secret generic eks-prod --from-file=kubeconfig=eks.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: aws}
spec:
  trustedNamespaces: [platform]
  aws:
    credentials: {source: InjectedIdentity}
    roleARN: arn:aws:iam::111122223333:role/fleet-admin
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: eks-prod, namespace: platform}
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: aws}
  forProvider:
    secretRef: {name: eks-prod}
    identity: {type: AWS}
  writeConnectionSecretToRef: {name: eks-prod-connection}
