# Crossplane's default pod has no probes or limits, and a service account whose name changes with each version.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-clusters
spec:
  serviceAccountTemplate:
    metadata: {name: provider-clusters}
  deploymentTemplate:
    spec:
      # Add "replicas: 2" for a standby, which takes over within 20 s of a crash.
      selector: {}
      template:
        metadata:
          labels: {app.kubernetes.io/name: provider-clusters}
        spec:
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: package-runtime
            args:
            # The old and the new pod overlap during a rollout.
            - --leader-election
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - --download-dir=/downloads
            ports:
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
