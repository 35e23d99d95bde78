# What a developer applies, once the platform team has applied the folder claim.
apiVersion: platform.example.org/v1alpha1
kind: ClusterClaim
metadata:
  name: dev
spec:
  compositionRef: {name: xcluster-vcluster} # or xcluster-shoot, xcluster-rke1, xcluster-rke2
  parameters:
    maxPods: 20
  writeConnectionSecretToRef: {name: dev-kubeconfig}
