# A zoned cluster on Azure that people log in to with OpenID Connect.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: azure-dev
  namespace: default
spec:
  forProvider:
    region: westeurope
    cloudProfile: {name: azure}
    credentialsBindingName: azure
    kubernetes:
      version: "1.34"
      oidc: {issuerURL: "https://id.example.org", clientID: kubernetes, usernameClaim: email, groupsClaim: groups}
    networking: {type: calico, nodes: 10.250.0.0/19}
    provider:
      type: azure
      networkCIDR: 10.250.0.0/16
      workers:
      - name: cpu
        minimum: 2
        maximum: 4
        zones: ["1", "2"]
        machine: {type: Standard_D4s_v5}
        volume: {type: StandardSSD_LRS, size: 50Gi}
  writeConnectionSecretToRef: {name: azure-dev}
