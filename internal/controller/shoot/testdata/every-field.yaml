# A forProvider with every field set, except secretBindingName, which excludes credentialsBindingName.
# The golden files were made from it, so do not edit it.
region: eu-west-1
cloudProfile: {name: aws, kind: CloudProfile}
credentialsBindingName: aws
seedName: aws
seedSelector: {matchLabels: {tier: a}}
purpose: development
labels: {team: a}
annotations: {note: b, gardener.cloud/operation: maintain}
kubernetes:
  version: v1.34.3
  allowPrivilegedContainers: false
  oidc: {issuerURL: "https://id.example.org", clientID: kube}
networking: {type: calico, nodes: 10.250.0.0/18, pods: 100.128.0.0/11, services: 100.72.0.0/13}
maintenance:
  timeWindow: {begin: 220000+0100, end: 230000+0100}
  autoUpdate: {kubernetesVersion: false, machineImageVersion: false}
hibernation:
  enabled: false
  schedules: [{start: "0 20 * * *", end: "0 6 * * *", location: Europe/Berlin}]
provider:
  type: aws
  networkCIDR: 10.250.0.0/17
  infrastructureConfig: {kind: InfrastructureConfig, networks: {vpc: {id: vpc-1}}}
  controlPlaneConfig: {kind: ControlPlaneConfig}
  workers:
  - name: cpu
    minimum: 1
    maximum: 3
    maxSurge: 50%
    maxUnavailable: 1
    zones: [eu-west-1a]
    machine: {type: m5.large, image: {name: gardenlinux, version: 1877.2.0}}
    volume: {type: gp3, size: 50Gi}
    labels: {pool: cpu}
    taints: [{key: a, value: b, effect: NoSchedule}]
extraSpec: {kubernetes: {kubeAPIServer: {eventTTL: 2h}}}
kubeconfig: {access: Viewer, ttl: 90m}
