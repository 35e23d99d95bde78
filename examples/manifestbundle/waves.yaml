# A migration that must complete before the application changes. An autoscaler sets the replicas.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata: {name: shop, namespace: default}
spec:
  forProvider:
    cluster:
      selector: {matchLabels: {env: prod}}
    namespace: shop
    createNamespace: true
    values: {image: "registry.example.com/shop:1.4.0"}
    prune: {maxPercent: 50}
    ignoreFields:
    - {kind: Deployment, name: shop, paths: [/spec/replicas]}
    onDelete: {abandonAfter: 24h}
    templates:
    - inline: |
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: migrate
          annotations: {clusters.m.crossplane.io/recreate: "true"}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: migrate, image: {{ .image | quote }}, args: [migrate]}]
    - wave: 1
      inline: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: shop}
        spec:
          replicas: 2
          selector: {matchLabels: {app: shop}}
          template:
            metadata: {labels: {app: shop}}
            spec:
              containers: [{name: shop, image: {{ .image | quote }}}]
