# Two sets on the clusters with the label tier: app. A cluster gets web only once it has base.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundleSet
metadata:
  name: base
  namespace: default
spec:
  forProvider:
    clusters: {matchLabels: {tier: app}}
    bundle:
      templates:
      - inline: |
          apiVersion: v1
          kind: Namespace
          metadata: {name: web}
---
# The stage prod waits for an approval of the revision in status.atProvider.revision:
#   kubectl annotate --overwrite manifestbundleset/web clusters.m.crossplane.io/approve-stage=<revision>/prod
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundleSet
metadata:
  name: web
  namespace: default
spec:
  forProvider:
    clusters: {matchLabels: {tier: app}}
    bundle:
      namespace: web
      dependsOn:
      - name: base
      templates:
      - inline: |
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            replicas: {{ .replicas }}
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                containers:
                - {name: web, image: "{{ .image }}"}
      values: {image: "nginx:1.29", replicas: 1}
    overrides:
    - clusters: {matchLabels: {env: prod}}
      values: {replicas: 5}
    rollout:
      # A cluster is in the first stage that takes it. The others form a last stage, named rest.
      stages:
      - name: canary
        clusters: {matchLabels: {ring: canary}}
        soak: 30m
      - name: early
        clusters:
          matchExpressions:
          - {key: env, operator: NotIn, values: [prod]}
        share: 20%
        maxConcurrent: 2
        soak: 1h
      - name: prod
        clusters: {matchLabels: {env: prod}}
        approval: true
      maxConcurrent: 25%
      maxFailures: 1
      timeout: 15m
      onFailure: Rollback
    # Removing more than a fifth of the clusters at once needs an approval.
    removal: {maxPercent: 20}
