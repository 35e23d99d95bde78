# A GKE cluster, reached with a service account's key. Store the key and the kubeconfig first:
#   kubectl -n crossplane-system create secret generic gcp --from-file=key.json
#   KUBECONFIG=gke.yaml gcloud container clusters get-credentials prod --region europe-west1
#   kubectl -n platform create secret generic gke-prod --from-file=kubeconfig=gke.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: gcp}
spec:
  trustedNamespaces: [platform]
  gcp:
    credentials: {source: Secret, secretRef: {namespace: crossplane-system, name: gcp}}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata: {name: gke-prod, namespace: platform}
spec:
  providerConfigRef: {kind: ClusterProviderConfig, name: gcp}
  forProvider:
    secretRef: {name: gke-prod}
    identity: {type: GCP}
  writeConnectionSecretToRef: {name: gke-prod-connection}
