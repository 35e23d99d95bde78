# Add-ons as their vendors ship them: a release file, a chart and a Kustomize overlay.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: addons
  namespace: default
spec:
  forProvider:
    cluster:
      ref: {kind: Shoot, name: prod}
    namespace: addons
    createNamespace: true
    templates:
    - http: {url: "https://example.com/gateway/v1.2/install.yaml"}
      raw: true
    - chart: {repository: "https://charts.example.com", name: cert-manager, version: 1.21.x}
      refresh: 1h
      helm:
        releaseName: cert-manager
        values: |
          crds: {enabled: true}
          clusterName: {{ cluster.name }}
    - oci: {reference: "registry.example.com/addons:v3", secretRef: {name: registry-login}}
      path: overlays/prod
      kustomize: true
      wave: 1
