big: 9007199254740993
controlPlane:
  distro:
    k8s:
      version: v1.34.1
  proxy:
    extraSANs:
    - dev.example.com
  service:
    spec:
      type: LoadBalancer
  statefulSet:
    annotations:
      clusters.m.crossplane.io/owner: v1:default/VCluster/team/dev
      clusters.m.crossplane.io/release: '{"v":1,"digest":"59773ea5058c180d0ed5cc78cf281229"}'
    persistence:
      volumeClaim:
        retentionPolicy: Retain
dotted.key:
  a: b
empty: {}
float: 1
list:
- 1
- a: null
policies:
  limitRange:
    enabled: true
  networkPolicy:
    enabled: true
  podSecurityStandard: baseline
  resourceQuota:
    enabled: true
    quota:
      services.nodeports: 1
sync:
  toHost:
    ingresses:
      enabled: true
telemetry:
  enabled: false
text: <é>
