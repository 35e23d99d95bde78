# Access to a Gardener project. Create the Secret from the kubeconfig of one of its service accounts:
#   kubectl --namespace crossplane-system create secret generic garden --from-file=kubeconfig=robot.yaml
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: default
spec:
  gardener:
    credentials:
      secretRef: {namespace: crossplane-system, name: garden, key: kubeconfig}
