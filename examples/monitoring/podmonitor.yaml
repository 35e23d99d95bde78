# For the Prometheus Operator. Apply it with -n and the provider's namespace, because it finds only the pods there:
# crossplane-system with examples/install/runtime-config.yaml, or provider-clusters with examples/install/standalone.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-clusters
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: provider-clusters}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - port: metrics
    # Keeps the namespace label of each resource's metrics. Prometheus would otherwise replace it with the pod's namespace.
    honorLabels: true
