apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-clusters
spec:
  package: registry.example.com/acme/provider-clusters:v0.1.0 # the package that make push published
  runtimeConfigRef: {name: provider-clusters}
