# A cluster that is reached with a service account's token, which the provider keeps alive. The account
# needs create on its own serviceaccounts/token. Store a kubeconfig with its first token:
#   kubectl create secret generic bootstrap --from-file=kubeconfig=bootstrap.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: factory, namespace: default}
spec:
  forProvider:
    secretRef: {name: bootstrap}
    renew: {ttl: 24h}
  writeConnectionSecretToRef: {name: factory-connection}
