# An AKS cluster, reached with an application's client secret. Store that and the kubeconfig first:
#   kubectl -n crossplane-system create secret generic azure --from-file=tenantID --from-file=clientID --from-file=clientSecret
#   az aks get-credentials --resource-group fleet --name prod --file aks.yaml
#   kubectl -n platform create secret generic aks-prod --from-file=kubeconfig=aks.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: azure}
spec:
  trustedNamespaces: [platform]
  azure:
    credentials: {source: Secret, secretRef: {namespace: crossplane-system, name: azure}}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: aks-prod, namespace: platform}
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: azure}
  forProvider:
    secretRef: {name: aks-prod}
    identity: {type: Azure}
  writeConnectionSecretToRef: {name: aks-prod-connection}
