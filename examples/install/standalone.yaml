# The provider in a pod, without Crossplane. Put your image in the Deployment, and install the CRDs too:
#   bin/provider crds | kubectl apply --server-side -f -
apiVersion: v1
kind: Namespace
metadata:
  name: provider-clusters
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: provider-clusters, namespace: provider-clusters}
---
# The provider reaches other clusters with the kubeconfigs that you give it, so this role covers only its own work.
# Crossplane's roles for the same provider have other names.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: provider-clusters-standalone}
rules:
# Patches set finalizers and annotations. The provider cannot delete any of its own kinds.
- apiGroups: [clusters.m.crossplane.io]
  resources: ["*"]
  verbs: [get, list, watch, patch]
# A ManifestBundleSet creates a bundle for each cluster.
- apiGroups: [clusters.m.crossplane.io]
  resources: [manifestbundles]
  verbs: [create]
- apiGroups: [clusters.m.crossplane.io]
  resources: [providerconfigusages]
  verbs: [create, update]
# Clusters with the admission plugin OwnerReferencesPermissionEnforcement require this of an owner of Secrets and usages.
- apiGroups: [clusters.m.crossplane.io]
  resources: ["*/finalizers"]
  verbs: [update]
# A kind's controller starts when its CRD is served, and a reference to a kind without a CRD counts as missing.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
# It reads credentials and values, and writes kubeconfigs, generated values and the revisions of sets.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, delete]
# It only creates a ConfigMap as a dry run, which tells it whether a namespace is being deleted.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# Each bundle of a set is owned by a Lease, and the set removes the bundle by deleting the Lease.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: provider-clusters-standalone}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: provider-clusters-standalone}
subjects:
- {kind: ServiceAccount, name: provider-clusters, namespace: provider-clusters}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leader-election, namespace: provider-clusters}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leader-election, namespace: provider-clusters}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
- {kind: ServiceAccount, name: provider-clusters, namespace: provider-clusters}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: provider-clusters, namespace: provider-clusters}
spec:
  # With 2, the second is a standby that takes over within 20 s of a crash.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: provider-clusters}
  template:
    metadata:
      labels: {app.kubernetes.io/name: provider-clusters}
    spec:
      serviceAccountName: provider-clusters
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 2000
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: provider
        image: registry.example.com/acme/provider-clusters:v0.1.0 # what make push published
        args:
        # The old and the new pod overlap during a rollout.
        - --leader-election
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        - --download-dir=/downloads
        env:
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          # Template renders and the vcluster CLI run as child processes, and count towards this limit.
          limits: {cpu: "2", memory: 2Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        - {name: downloads, mountPath: /downloads}
      volumes:
      # Kept in memory, because the vcluster CLI's kubeconfigs are written here.
      - name: tmp
        emptyDir: {medium: Memory, sizeLimit: 256Mi}
      # Up to 2 GiB of the charts and files that bundles download.
      - name: downloads
        emptyDir: {}
