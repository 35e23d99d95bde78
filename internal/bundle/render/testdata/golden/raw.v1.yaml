apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: exported
    namespace: ""
    uid: "1"
    resourceVersion: "2"
    generation: 3
    creationTimestamp: "2020-01-01T00:00:00Z"
    deletionTimestamp: "2020-01-02T00:00:00Z"
    deletionGracePeriodSeconds: 0
    selfLink: /apis/apps/v1/deployments/exported
    managedFields: [{manager: kubectl}]
    ownerReferences: [{name: parent}]
    finalizers: [example.org/hold]
    labels: {app: web, clusters.m.crossplane.io/owner-id: x}
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: "{}"
      deployment.kubernetes.io/revision: "4"
      deprecated.daemonset.template.generation: "5"
      clusters.m.crossplane.io/owner: v1:default/ManifestBundle/a/b
      summary: "{{ $labels.pod }}"
  spec:
    template: {metadata: {creationTimestamp: null}}
  status: {replicas: 1}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: exported
    labels: &labels {app: job, controller-uid: u, batch.kubernetes.io/controller-uid: u}
  spec:
    selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}}
    template: {metadata: {labels: *labels}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: exported
    annotations: {pv.kubernetes.io/bind-completed: "yes", pv.kubernetes.io/bound-by-controller: "yes"}
  spec: {volumeName: volume}
---
{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "from-json"}, "data": {"a": "\ud83d\ude80\/"}}]}
