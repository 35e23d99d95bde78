# For the Prometheus Operator. The label comes from examples/install/runtime-config.yaml.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-clusters
  namespace: crossplane-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: provider-clusters}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
  - port: metrics
    # Keeps the namespace label of each resource's metrics. Prometheus would otherwise replace it with the pod's namespace.
    honorLabels: true
