{{- define "labels" }}{tier: {{ .tier | default "web" }}, empty: null}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {{ include "labels" . }}
  annotations: {}
data:
  namespace: {{ .namespace }}
  zones: {{ join "," .zones }}
  checksum: {{ toJson .limits | sha256sum | quote }}
  limits.yaml: |
    {{- toYaml .limits | nindent 4 }}
  escapes: "<a href=\"x\">&</a> \\ / \t \b \f \u0001 \u007f \u2028 \u2029 żółć 日本語 🚀"
  folded: >
    two
    lines
  Upper: sorts first
  10: sorts as text
  9: sorts as text
---
apiVersion: v1
kind: Secret
metadata: {name: credentials, namespace: other}
data: {kept: eA==, replaced: eA==}
stringData: {replaced: {{ .password }}, empty: ""}
---
apiVersion: example.org/v1
kind: Widget
metadata:
  name: scalars
  annotations:
    clusters.m.crossplane.io/keep: "true"
    clusters.m.crossplane.io/recreate: "true"
    clusters.m.crossplane.io/wave: "-1"
spec:
  integers: [0, -0, +1, 0644, 0o644, 089, 0x1F, 0b101, 1_000, {{ .big }}, 18446744073709551615, -123456789012345678901234567890]
  decimals: [1.0, 1.10, .5, 2.16e7, 1e21, 1E-7, 1.5e30]
  booleans: [yes, No, on, OFF, y, true]
  strings: ["1", 1.2.3, 500m, "1:20", 2001-01-01, !!str 1, !!binary aGk=]
  empty: {map: {}, list: [], text: "", nothing: null}
  on: keys stay as written
  base: &base {a: 1, b: 2}
  merged: {<<: *base, b: 3}
