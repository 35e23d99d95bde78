# What a developer applies, once the platform team has applied the folder namespaced.
# The kubeconfig arrives in the Secret staging-connection.
apiVersion: platform.example.org/v1alpha1
kind: TeamCluster
metadata:
  name: staging
spec:
  crossplane:
    compositionRef: {name: teamcluster-vcluster} # or teamcluster-shoot, teamcluster-rke1, teamcluster-rke2
  parameters:
    maxPods: 20
