apiVersion: v1
kind: ConfigMap
metadata: {name: base, namespace: team}
data:
  values.yaml: |
    zones: [a]
    limits: {cpu: 1, memory: 2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: helpers}
data:
  _helpers.tpl: '{{ define "labels" }}tier: {{ .tier | default "web" }}{{ end }}'
---
apiVersion: v1
kind: ConfigMap
metadata: {name: alerts}
binaryData:
  rules.yaml.gz: H4sIAAAAAAAAAy3IMQrDMAwF0N2n+ITMha5aM3fNrmI1iNqysZKGYnz3LHnj46qrNNdihN8zfNUiYSn20e3FNWTZOfLOhG6chdCOJD7CfX7kzO1PmHrHnPgtyR+1RIwBdcRy2jTCBeGpfH9kAAAA
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  values.yaml: "{password: canary-7, pin: 987654}"
---
apiVersion: v1
kind: Secret
metadata: {name: private}
stringData:
  token.yaml: "{apiVersion: example.com/v1, kind: Token, metadata: {name: {{ .namespace }}}, spec: {value: canary-8}}"
