# A namespace for a team on the Shoot "prod", kept as it is written here.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: welcome
  namespace: default
spec:
  forProvider:
    cluster:
      ref: {kind: Shoot, name: prod}
    namespace: team-a
    values:
      team: Team A
      maxPods: 20
    templates:
    - inline: |
        apiVersion: v1
        kind: Namespace
        metadata:
          name: {{ .namespace }}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: welcome
        data:
          greeting: {{ printf "Hello, %s" .team | quote }}
        ---
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: pods
        spec:
          hard:
            pods: {{ .maxPods | quote }}
