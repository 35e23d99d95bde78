# A cluster whose machines Rancher provisions from the node template "medium", with etcd backups in S3.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: RKE1Cluster
metadata: {name: prod, namespace: default, labels: {env: prod}}
spec:
  providerConfigRef: {kind: ProviderConfig, name: rancher}
  forProvider:
    kubernetesVersion: v1.31.7-rancher1-1
    localClusterAuthEndpoint: {enabled: true}
    rkeConfig:
      network: {plugin: calico}
      upgradeStrategy: {drain: true, maxUnavailableWorker: 20%}
      services:
        etcd:
          backupConfig:
            intervalHours: 6
            retention: 28
            s3BackupConfig: {bucketName: etcd-backups, endpoint: s3.example.com, folder: prod}
    rkeConfigSecretRef: {name: prod-rke}
    nodePools:
    - {name: control, nodeTemplateName: medium, quantity: 3, etcd: true, controlPlane: true}
    - {name: work, nodeTemplateName: medium, quantity: 4, worker: true, drainBeforeDelete: true}
  writeConnectionSecretToRef: {name: prod-connection}
---
apiVersion: v1
kind: Secret
metadata: {name: prod-rke, namespace: default}
stringData:
  config.yaml: |
    services:
      etcd:
        backupConfig:
          s3BackupConfig: {accessKey: your-access-key, secretKey: your-secret-key}
