# Shaped like an operator's install manifest: a chart's output, with generated CRDs.
---
# Source: acme/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: acme-system
  creationTimestamp: null
webhooks:
- name: check.acme-system.example.org
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: acme-system, name: webhook, path: /validate}
  rules:
  - apiGroups: [acme-system.example.org]
    apiVersions: ["*"]
    operations: [CREATE, DELETE]
    resources: [certificates]
---
# Source: acme/templates/disabled.yaml
---
apiVersion: acme-system.example.org/v1
kind: Certificate
metadata: {name: serving, namespace: acme-system}
spec: {dnsNames: [webhook.acme-system.svc]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: startup-check
  namespace: acme-system
  annotations: {helm.sh/hook: post-install}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{name: check, image: "acme/check:1.0"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: acme-system, annotations: null}
spec:
  selector: {matchLabels: &labels {app: controller}}
  strategy: {}
  template:
    metadata: {labels: *labels, creationTimestamp: null}
    spec:
      serviceAccountName: controller
      nodeSelector:
      containers:
      - name: controller
        image: acme/controller:1.0
        args: ["--namespace=$(POD_NAMESPACE)"]
        ports: [{containerPort: 9443}]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: EXTRA, value: ""}
        resources: {limits: {cpu: 0.5, memory: 1024Mi}}
        volumeMounts: [{name: tls, mountPath: /tls, readOnly: false}]
      volumes: [{name: tls, secret: {secretName: webhook-tls, defaultMode: 0420}}]
status: {}
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: acme-system}
spec:
  selector: {app: controller}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Secret
  metadata: {name: webhook-tls, namespace: acme-system}
  data: {}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: alerts, namespace: acme-system}
  data: {summary: "{{ $labels.pod }} is down"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: acme-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: acme-system}
subjects: [{kind: ServiceAccount, name: controller, namespace: acme-system, apiGroup: ""}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: acme-system}
rules: [{apiGroups: [acme-system.example.org], resources: ["*"], verbs: ["*"]}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: acme-system}
imagePullSecrets: []
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.acme-system.example.org
  creationTimestamp: null
spec:
  group: acme-system.example.org
  scope: Namespaced
  names: {kind: Certificate, plural: certificates}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: |
          A Certificate is issued and renewed.
          ---
          Its subject may hold {{ .Name }}.
        properties:
          spec:
            type: object
            properties:
              dnsNames: {type: array, items: {type: string}}
              days: {type: integer, default: 90}
status:
  acceptedNames: {kind: "", plural: ""}
  conditions: []
  storedVersions: []
---
apiVersion: v1
kind: Namespace
metadata: {name: acme-system}
