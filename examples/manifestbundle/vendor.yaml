# Applies a vendor's unedited manifests, and takes over an installation that kubectl made. Deleting the bundle keeps the CRDs.
#   gzip crds.yaml operator.yaml
#   kubectl create configmap operator --from-file=crds.yaml.gz --from-file=operator.yaml.gz
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata: {name: operator, namespace: default}
spec:
  # Read status.atProvider.plan, then remove this line to apply it.
  managementPolicies: [Observe]
  forProvider:
    cluster:
      secretRef: {name: legacy-kubeconfig}
    existing: TakeOver
    templates:
    - {configMapRef: {name: operator, key: crds.yaml.gz}, raw: true, keep: true}
    - {configMapRef: {name: operator, key: operator.yaml.gz}, raw: true}
