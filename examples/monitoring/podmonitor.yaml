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
    # Keeps each resource's namespace label, which the pod's would replace.
    honorLabels: true
