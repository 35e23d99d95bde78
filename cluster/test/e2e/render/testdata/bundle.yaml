apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: app
  namespace: team
spec:
  forProvider:
    cluster: {secretRef: {name: target}}
    namespace: apps
    listMerge: Append
    templates:
    - inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          namespace: {{ .namespace }}
          labels: {{- include "labels" . | nindent 4 }}
        data:
          zones: {{ join "," .zones }}
          limits: {{ toJson .limits | quote }}
          ttl: {{ quote .ttl }}
          url: postgres://app:{{ .password }}@db
          sum: sum-{{ trunc 5 .password }}
        ---
        apiVersion: example.com/v1
        kind: Login
        metadata: {name: app}
        spec: {pin: {{ .pin }}}
        ---
        apiVersion: v1
        kind: Secret
        metadata: {name: login}
        stringData: {password: {{ .password }}}
    - configMapRef: {name: helpers}
    - configMapRef: {name: alerts}
      raw: true
      wave: 1
      keep: true
    - secretRef: {name: private, key: token.yaml}
    valuesFrom:
    - configMapRef: {name: base}
    - secretRef: {name: login}
    - configMapRef: {name: overrides}
      optional: true
    - inline: "limits: {cpu: null}"
    values:
      zones: [b]
      ttl: 9007199254740993
