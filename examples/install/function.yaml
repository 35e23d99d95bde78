# The example compositions need this function. Put in the registry that you get Crossplane's packages from.
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-patch-and-transform
spec:
  package: registry.example.com/crossplane-contrib/function-patch-and-transform:v0.11.3
