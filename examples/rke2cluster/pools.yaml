# An RKE2 cluster on AWS, with an autoscaled worker pool and snapshots in S3.
# It needs the config in ../rke1cluster/providerconfig.yaml, and a cloud credential that its Rancher user has created.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE2Cluster
metadata: {name: prod, namespace: default}
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    kubernetesVersion: v1.33.5+rke2r1
    cloudCredentialSecretName: cattle-global-data:cc-abcde
    defaultPodSecurityAdmissionConfigurationTemplateName: rancher-restricted
    rkeConfig:
      machineGlobalConfig: {cni: calico}
      etcd:
        snapshotScheduleCron: "0 */5 * * *"
        snapshotRetention: 10
        s3: {bucket: acme-etcd, region: eu-west-1, folder: prod, cloudCredentialName: "cattle-global-data:cc-abcde"}
      upgradeStrategy:
        workerConcurrency: "10%"
        workerDrainOptions: {enabled: true, deleteEmptyDirData: true, timeout: 600}
    machinePools:
    - name: control
      quantity: 3
      etcdRole: true
      controlPlaneRole: true
      machineConfig:
        kind: Amazonec2Config
        fields: {region: eu-west-1, zone: a, vpcId: vpc-0123456789abcdef0, instanceType: m5.large, rootSize: 50}
    - name: work
      workerRole: true
      autoscalingMinSize: 2
      autoscalingMaxSize: 10
      drainBeforeDelete: true
      unhealthyNodeTimeout: 10m
      machineConfig:
        kind: Amazonec2Config
        fields: {region: eu-west-1, zone: a, vpcId: vpc-0123456789abcdef0, instanceType: m5.xlarge, rootSize: 100}
  writeConnectionSecretToRef: {name: prod-connection}
