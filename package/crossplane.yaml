apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-clusters
  annotations:
    meta.crossplane.io/source: github.com/providerclusters/provider-clusters
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: >-
      Gardener, Rancher and virtual clusters, the manifests that run on them
      and the kubeconfigs that reach them.
spec:
  capabilities: [safe-start]
  crossplane:
    # Raise this only for a feature that needs it: upgrading to a package whose
    # constraint is not met stops the provider that was running.
    version: ">=v2.0.0-0"
