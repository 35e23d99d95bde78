# Access to Rancher, for one namespace. Create an API key with no scope, and store its bearer token:
#   kubectl create secret generic rancher --from-file=token=token.txt
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ProviderConfig
metadata: {name: rancher, namespace: default}
spec:
  rancher:
    url: https://rancher.example.com
    credentials:
      secretRef: {name: rancher, key: token}
