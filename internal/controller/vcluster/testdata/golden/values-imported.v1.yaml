big: 9007199254740993
controlPlane:
  distro:
    k0s:
      enabled: true
    k8s:
      enabled: false
  service:
    spec:
      type: LoadBalancer
  statefulSet:
    annotations:
      clusters.m.crossplane.io/owner: v1:default/VCluster/team/dev
      clusters.m.crossplane.io/release: '{"v":1,"digest":"ef3f847131eba629b677552e3f88b120","imported":true,"managed":[["big"],["controlPlane","service","spec","type"],["controlPlane","statefulSet","persistence","volumeClaim","retentionPolicy"],["dotted.key","a"],["float"],["list"],["text"]]}'
    persistence:
      volumeClaim:
        retentionPolicy: Delete
dotted.key:
  a: b
empty: {}
float: 1
list:
- 1
- a: null
none: {}
"off": null
telemetry:
  enabled: false
text: <é>
theirs: 1
