# The example compositions need this function. Replace the registry with the one that you get Crossplane's packages from.
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-patch-and-transform
spec:
  package: registry.example.com/crossplane-contrib/function-patch-and-transform:v0.11.3
