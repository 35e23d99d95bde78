controlPlane:
  distro:
    k3s:
      enabled: true
      image:
        tag: v1.31.1-k3s1
    k8s:
      enabled: false
  service:
    spec:
      type: NodePort
  statefulSet:
    annotations:
      clusters.m.crossplane.io/owner: v1:default/VCluster/team/dev
      clusters.m.crossplane.io/release: '{"v":1,"digest":"5e967b31a4e1273329ea0229469848b1"}'
policies:
  limitRange:
    enabled: false
  networkPolicy:
    enabled: false
  resourceQuota:
    enabled: false
telemetry:
  enabled: false
