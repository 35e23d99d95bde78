apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-schema
  annotations:
    helm.sh/hook: pre-install
data:
  schema.sql: CREATE TABLE entries (text TEXT);
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ randAlphaNum 24 | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  title: {{ .Values.title | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Version | quote }}
