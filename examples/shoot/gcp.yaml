# A cluster on GCP, with a kubelet setting that can be set only through extraSpec.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: gcp-dev
  namespace: default
spec:
  forProvider:
    region: europe-west1
    cloudProfile: {name: gcp}
    credentialsBindingName: gcp
    kubernetes: {version: "1.34"}
    networking: {type: calico, nodes: 10.250.0.0/16}
    provider:
      type: gcp
      workers:
      - name: cpu
        minimum: 1
        maximum: 3
        zones: [europe-west1-b]
        machine: {type: n2-standard-4}
        volume: {type: pd-balanced, size: 50Gi}
    extraSpec:
      provider:
        workers:
        - name: cpu
          kubernetes: {kubelet: {maxPods: 64}}
  writeConnectionSecretToRef: {name: gcp-dev}
