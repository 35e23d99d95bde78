# Runs virtual clusters on the control plane's own cluster: the shortest way to a first cluster.
# It makes the provider an administrator there, and whoever may create a VCluster in any namespace
# can then run privileged pods there. For production, give the config the kubeconfig of a
# separate host instead; see docs/security.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: provider-clusters-vcluster-host
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
# With standalone.yaml, the namespace is provider-clusters.
- {kind: ServiceAccount, name: provider-clusters, namespace: crossplane-system}
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: default
spec:
  vcluster:
    credentials: {source: InjectedIdentity}
