{{- $service := .Values.controlPlane.service }}
{{- $type := $service.spec.type | default "ClusterIP" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{ merge (include "labels" . | fromYaml) $service.labels | toJson }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $type }}
  selector: {{ include "selector" . | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: 8443}
  {{- if ne $type "LoadBalancer" }}
  - {name: kubelet, port: 10250, targetPort: 8443}
  {{- end }}
