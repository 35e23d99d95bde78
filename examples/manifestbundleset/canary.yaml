# A quota on every cluster of the namespace. A change goes to the canaries first, and is rolled back if it fails there:
#   kubectl label vcluster/sandbox ring=canary
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundleSet
metadata:
  name: quota
  namespace: default
spec:
  forProvider:
    clusters: {}
    bundle:
      namespace: apps
      createNamespace: true
      templates:
      - inline: |
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: limits}
          data: {pods: "{{ .pods }}"}
      - wave: 1
        inline: |
          apiVersion: v1
          kind: ResourceQuota
          metadata: {name: pods}
          spec: {hard: {pods: "{{ .pods }}"}}
      valuesFrom:
      - configMapRef: {name: quota-values}
    rollout:
      stages:
      - name: canary
        clusters: {matchLabels: {ring: canary}}
      onFailure: Rollback
---
# An edit of this ConfigMap is a new revision.
apiVersion: v1
kind: ConfigMap
metadata:
  name: quota-values
  namespace: default
data:
  values.yaml: "pods: 50"
