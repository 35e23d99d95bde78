controlPlane:
  statefulSet:
    annotations:
      clusters.m.crossplane.io/owner: v1:default/VCluster/team/dev
      clusters.m.crossplane.io/release: '{"v":1,"digest":"1f3bd09ab05f24ac48f61fa27ebfbb64"}'
telemetry:
  enabled: false
