# A cluster on AWS. Its kubeconfig is published in a Secret and renewed before it expires.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: prod
  namespace: default
spec:
  forProvider:
    region: eu-west-1
    cloudProfile: {name: aws}
    credentialsBindingName: aws
    kubernetes: {version: "1.34"}
    networking: {type: calico, nodes: 10.250.0.0/16}
    provider:
      type: aws
      workers:
      - name: cpu
        minimum: 1
        maximum: 3
        zones: [eu-west-1a]
        machine: {type: m5.large}
        volume: {type: gp3, size: 50Gi}
  writeConnectionSecretToRef: {name: prod-kubeconfig}
