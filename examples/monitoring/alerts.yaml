# For the Prometheus Operator. Apply it in the same namespace as podmonitor.yaml.
# Without the operator, use the content of spec as a Prometheus rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: provider-clusters
spec:
  groups:
  - name: provider-clusters
    rules:
    - alert: ProviderClustersDown
      expr: absent(up{job="provider-clusters"} == 1)
      for: 10m
      labels: {severity: critical}
      annotations:
        summary: The provider is not running, so no credential is renewed.
    - alert: ClusterCredentialRenewalOverdue
      expr: time() - max by (kind, namespace, name) (provider_clusters_credential_renewal_timestamp_seconds) > 120
      labels: {severity: warning}
      annotations:
        summary: The credential of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} should have been renewed; its conditions say why it was not.
    # A short-lived credential counts only once its renewal is due.
    - alert: ClusterCredentialExpiring
      expr: |
        max by (kind, namespace, name) (provider_clusters_credential_expiry_timestamp_seconds) - time() < 4 * 3600
          unless max by (kind, namespace, name) (provider_clusters_credential_renewal_timestamp_seconds) > time()
      for: 15m
      labels: {severity: critical}
      annotations:
        summary: The credential of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has less than 4 h left.
    - alert: ExternalClusterCredentialExpiring
      expr: |
        max by (namespace, name) (provider_clusters_credential_expiry_timestamp_seconds{kind="ExternalCluster"}) - time() < 14 * 86400
          unless max by (namespace, name) (provider_clusters_credential_renewal_timestamp_seconds{kind="ExternalCluster"})
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The kubeconfig of ExternalCluster {{ $labels.namespace }}/{{ $labels.name }} has less than 14 days left, and the provider cannot renew it.
    - alert: ClusterUnhealthy
      expr: max by (source) (provider_clusters_cluster_healthy) == 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The cluster of {{ $labels.source }} is not ready, or refuses its credential.
    - alert: ClusterDriftKeepsReturning
      expr: sum by (kind, namespace, name) (increase(provider_clusters_drift_repairs_total[1h])) > 10
      labels: {severity: warning}
      annotations:
        summary: Something keeps undoing {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}.
    - alert: ClusterBackendFailing
      expr: |
        sum by (backend) (rate(provider_clusters_remote_requests_total{code=~"5..|429|error"}[10m]))
          / sum by (backend) (rate(provider_clusters_remote_requests_total[10m])) > 0.2
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: More than a fifth of the requests to the backend {{ $labels.backend }} fail.
    # The reason is left out of these two, so that a change of reason does not start their time again.
    - alert: ClusterResourceFailed
      expr: max by (kind, namespace, name) (provider_clusters_resource_failed{reason!~"Halted|RolledBack"}) == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed; its Synced condition says why.'
    - alert: ClusterResourceNotReady
      expr: |
        max by (kind, namespace, name) (
          provider_clusters_resource_ready{reason!~"Hibernated|Paused|ClusterAsleep|HeldByPolicy|AwaitingMaintenance"}
            unless provider_clusters_resource_ready{kind="ManifestBundleSet", reason=~"RollingOut|Soaking|AwaitingApproval|WaitingForDependency"}
        ) == 0
          unless max by (kind, namespace, name) (provider_clusters_resource_failed) == 1
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been Ready for 30 minutes; its Ready condition says why.'
    # Its minute lets a rollout recover from a short failure by itself.
    - alert: ClusterRolloutFailed
      expr: max by (namespace, name) (provider_clusters_resource_failed{kind="ManifestBundleSet", reason=~"Halted|RolledBack"}) == 1
      for: 1m
      labels: {severity: warning}
      annotations:
        summary: The rollout of ManifestBundleSet {{ $labels.namespace }}/{{ $labels.name }} is halted or rolled back; its Synced condition names the clusters.
    # Keep this time above your longest rollout.timeout. No metric names a set's dependencies, so any set of
    # the namespace that is still on its way excuses the wait for one.
    - alert: ClusterRolloutStalled
      expr: |
        max by (namespace, name) (
          provider_clusters_resource_ready{kind="ManifestBundleSet", reason="RollingOut"}
            or (
              provider_clusters_resource_ready{kind="ManifestBundleSet", reason="WaitingForDependency"}
                unless on (namespace) provider_clusters_resource_ready{kind="ManifestBundleSet", reason=~"RollingOut|Soaking|AwaitingApproval|Paused"}
            )
        ) == 0
          unless max by (namespace, name) (changes(provider_clusters_set_clusters{state="updated"}[5m])) > 0
          unless max by (namespace, name) (provider_clusters_resource_failed{kind="ManifestBundleSet"}) == 1
      for: 1h
      labels: {severity: warning}
      annotations:
        summary: ManifestBundleSet {{ $labels.namespace }}/{{ $labels.name }} has updated no cluster for an hour; status.atProvider.blocking says why.
    - alert: ClusterRolloutAwaitsApproval
      expr: max by (namespace, name) (provider_clusters_set_phase{phase="AwaitingApproval"}) == 1
      for: 1d
      labels: {severity: warning}
      annotations:
        summary: ManifestBundleSet {{ $labels.namespace }}/{{ $labels.name }} has waited a day for an approval; its Ready condition says how to give it.
    # Three days let clusters sleep through a weekend.
    - alert: ClustersStayAbsent
      expr: max by (namespace, name) (provider_clusters_set_clusters{state="absent"}) > 0
      for: 3d
      labels: {severity: warning}
      annotations:
        summary: ManifestBundleSet {{ $labels.namespace }}/{{ $labels.name }} has had absent clusters for three days; status.atProvider.skipped names them.
    - alert: ClusterResourcesNeedAttention
      expr: |
        max by (gvk) (crossplane_managed_resource_exists{job="provider-clusters"}
          - crossplane_managed_resource_synced{job="provider-clusters"}) > 0
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: Some resources of {{ $labels.gvk }} are not Synced; kubectl get managed -A shows which.
