# For promtool test rules. Each metric has one series that must alert, and at least one that must not.
rule_files: [rules.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="provider-clusters"}', values: 1x100 0x20}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="Shoot", namespace="a", name="late"}', values: 7200x120}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="Shoot", namespace="a", name="fresh"}', values: 86400x120}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="ExternalCluster", namespace="a", name="late"}', values: 604800x120}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="ExternalCluster", namespace="a", name="fresh"}', values: 31536000x120}
  - {series: 'provider_clusters_cluster_healthy{source="down"}', values: 0x120}
  - {series: 'provider_clusters_cluster_healthy{source="blip"}', values: 1x55 0x5 1x60}
  - {series: 'provider_clusters_drift_repairs_total{kind="ManifestBundle", namespace="a", name="fought"}', values: 0+1x120}
  - {series: 'provider_clusters_drift_repairs_total{kind="ManifestBundle", namespace="a", name="once"}', values: 0x30 1x90}
  - {series: 'provider_clusters_remote_requests_total{backend="rancher", method="GET", code="error"}', values: 0+5x120}
  - {series: 'provider_clusters_remote_requests_total{backend="rancher", method="GET", code="200"}', values: 0+5x120}
  - {series: 'provider_clusters_remote_requests_total{backend="cluster", method="GET", code="404"}', values: 0+50x120}
  - {series: 'provider_clusters_remote_requests_total{backend="cluster", method="GET", code="503"}', values: 0+1x120}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundle", namespace="a", name="failed", reason="Failed"}', values: 1x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="failed", reason="Failed"}', values: 0x120}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundle", namespace="a", name="healed", reason="Failed"}', values: 1x50 stale}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundle", namespace="a", name="blip", reason="ApplyFailed"}', values: _x58 1x3}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundle", namespace="a", name="stuck", reason="ReconcileSuccess"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="stuck", reason="Applying"}', values: 0x44 stale}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="stuck", reason="Unhealthy"}', values: _x45 0x75}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="starting", reason="Unhealthy"}', values: _x45 0x75}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="fine", reason="Available"}', values: 1x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="asleep", reason="ClusterAsleep"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="preview", reason="HeldByPolicy"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="Shoot", namespace="a", name="hibernated", reason="Hibernated"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="Shoot", namespace="a", name="confined", reason="AwaitingMaintenance"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="VCluster", namespace="a", name="paused", reason="Paused"}', values: 0x120}
  - {series: 'crossplane_managed_resource_exists{job="provider-clusters", gvk="Shoot"}', values: 3x120}
  - {series: 'crossplane_managed_resource_synced{job="provider-clusters", gvk="Shoot"}', values: 2x120}
  - {series: 'crossplane_managed_resource_exists{job="provider-clusters", gvk="VCluster"}', values: 3x120}
  - {series: 'crossplane_managed_resource_synced{job="provider-clusters", gvk="VCluster"}', values: 3x120}
  promql_expr_test:
  - eval_time: 60m
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
    exp_samples:
    - {value: 1, labels: '{alertname="ClusterCredentialExpiring", kind="Shoot", namespace="a", name="late"}'}
    - {value: 1, labels: '{alertname="ExternalClusterCredentialExpiring", namespace="a", name="late"}'}
    - {value: 1, labels: '{alertname="ClusterUnhealthy", source="down"}'}
    - {value: 1, labels: '{alertname="ClusterDriftKeepsReturning", kind="ManifestBundle", namespace="a", name="fought"}'}
    - {value: 1, labels: '{alertname="ClusterBackendFailing", backend="rancher"}'}
    - {value: 1, labels: '{alertname="ClusterResourceFailed", kind="ManifestBundle", namespace="a", name="failed"}'}
    - {value: 1, labels: '{alertname="ClusterResourceNotReady", kind="ManifestBundle", namespace="a", name="stuck"}'}
    - {value: 1, labels: '{alertname="ClusterResourcesNeedAttention", gvk="Shoot"}'}
  - eval_time: 120m
    expr: count(ALERTS{alertname="ProviderClustersDown", alertstate="firing"})
    exp_samples: [{value: 1, labels: '{}'}]
- name: short-lived tokens
  interval: 1m
  input_series:
  - {series: 'up{job="provider-clusters"}', values: 1x60}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="ExternalCluster", namespace="a", name="renewed"}', values: 840+60x60}
  - {series: 'provider_clusters_credential_renewal_timestamp_seconds{kind="ExternalCluster", namespace="a", name="renewed"}', values: 560+60x60}
  - {series: 'provider_clusters_credential_expiry_timestamp_seconds{kind="ExternalCluster", namespace="a", name="stuck"}', values: 840x60}
  - {series: 'provider_clusters_credential_renewal_timestamp_seconds{kind="ExternalCluster", namespace="a", name="stuck"}', values: 560x60}
  promql_expr_test:
  - eval_time: 13m
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
    exp_samples: [{value: 1, labels: '{alertname="ClusterCredentialRenewalOverdue", kind="ExternalCluster", namespace="a", name="stuck"}'}]
  - eval_time: 60m
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
    exp_samples:
    - {value: 1, labels: '{alertname="ClusterCredentialRenewalOverdue", kind="ExternalCluster", namespace="a", name="stuck"}'}
    - {value: 1, labels: '{alertname="ClusterCredentialExpiring", kind="ExternalCluster", namespace="a", name="stuck"}'}
- name: rollouts
  interval: 1m
  input_series:
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="soaking", reason="Soaking"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="paused", reason="Paused"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="gated", reason="AwaitingApproval"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="large", reason="RollingOut"}', values: 0x120}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="large", state="updated"}', values: 0x29 10x29 20x29 30x30}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="stalled", reason="RollingOut"}', values: 0x120}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="stalled", state="updated"}', values: 3x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="soaked", reason="Soaking"}', values: 0x79 stale}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="soaked", reason="RollingOut"}', values: _x80 0x40}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="soaked", state="updated"}', values: 3x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="late-cluster", reason="Soaking"}', values: 0x79 stale}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="late-cluster", reason="WaitingForCluster"}', values: _x80 0x40}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="no-cluster", reason="WaitingForCluster"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="follower", reason="WaitingForDependency"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="b", name="alone", reason="WaitingForDependency"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="halted", reason="Halted"}', values: 0x120}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="halted", reason="Halted"}', values: 1x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="back", reason="RolledBack"}', values: 0x120}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="back", reason="Halted"}', values: 1x88 stale}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="back", reason="RolledBack"}', values: _x89 1x31}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="recovered", reason="Halted"}', values: _x90 1 stale}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="held", reason="PruneHeld"}', values: 1x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundleSet", namespace="a", name="erring", reason="RollingOut"}', values: 0x120}
  - {series: 'provider_clusters_resource_failed{kind="ManifestBundleSet", namespace="a", name="erring", reason="ReconcileError"}', values: 1x120}
  # Other kinds give these reasons too.
  - {series: 'provider_clusters_resource_ready{kind="VCluster", namespace="a", name="slow", reason="RollingOut"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="Shoot", namespace="a", name="doomed", reason="AwaitingApproval"}', values: 0x120}
  - {series: 'provider_clusters_resource_ready{kind="ManifestBundle", namespace="a", name="user", reason="WaitingForDependency"}', values: 0x120}
  promql_expr_test:
  - eval_time: 90m
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname!="ProviderClustersDown"})
    exp_samples:
    - {value: 1, labels: '{alertname="ClusterRolloutFailed", namespace="a", name="halted"}'}
    - {value: 1, labels: '{alertname="ClusterRolloutFailed", namespace="a", name="back"}'}
    - {value: 1, labels: '{alertname="ClusterRolloutStalled", namespace="a", name="stalled"}'}
    - {value: 1, labels: '{alertname="ClusterRolloutStalled", namespace="b", name="alone"}'}
    - {value: 1, labels: '{alertname="ClusterResourceFailed", kind="ManifestBundleSet", namespace="a", name="held"}'}
    - {value: 1, labels: '{alertname="ClusterResourceFailed", kind="ManifestBundleSet", namespace="a", name="erring"}'}
    - {value: 1, labels: '{alertname="ClusterResourceNotReady", kind="ManifestBundleSet", namespace="a", name="no-cluster"}'}
    - {value: 1, labels: '{alertname="ClusterResourceNotReady", kind="VCluster", namespace="a", name="slow"}'}
    - {value: 1, labels: '{alertname="ClusterResourceNotReady", kind="Shoot", namespace="a", name="doomed"}'}
    - {value: 1, labels: '{alertname="ClusterResourceNotReady", kind="ManifestBundle", namespace="a", name="user"}'}
- name: long waits
  interval: 4m
  input_series:
  - {series: 'provider_clusters_set_phase{namespace="a", name="forgotten", phase="AwaitingApproval"}', values: 1x1200}
  - {series: 'provider_clusters_set_phase{namespace="a", name="overnight", phase="AwaitingApproval"}', values: _x900 1x300}
  - {series: 'provider_clusters_set_phase{namespace="a", name="paused", phase="Paused"}', values: 1x1200}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="lost", state="absent"}', values: 2x1200}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="weekend", state="absent"}', values: 0x199 5x1000}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="present", state="absent"}', values: 0x1200}
  - {series: 'provider_clusters_set_clusters{namespace="a", name="present", state="selected"}', values: 9x1200}
  promql_expr_test:
  - eval_time: 23h
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname!="ProviderClustersDown"})
    exp_samples: []
  - eval_time: 75h
    expr: count without (alertstate, severity) (ALERTS{alertstate="firing", alertname!="ProviderClustersDown"})
    exp_samples:
    - {value: 1, labels: '{alertname="ClusterRolloutAwaitsApproval", namespace="a", name="forgotten"}'}
    - {value: 1, labels: '{alertname="ClustersStayAbsent", namespace="a", name="lost"}'}
