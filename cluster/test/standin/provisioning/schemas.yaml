# Small schemas for Rancher's kinds. The cluster's has the list types of Rancher's own, and likewise no defaults.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.provisioning.cattle.io}
spec:
  group: provisioning.cattle.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &free {type: object, nullable: true, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              kubernetesVersion: &text {type: string}
              cloudCredentialSecretName: *text
              defaultPodSecurityAdmissionConfigurationTemplateName: *text
              enableNetworkPolicy: &flag {type: boolean}
              localClusterAuthEndpoint: *free
              clusterAgentDeploymentCustomization: *free
              fleetAgentDeploymentCustomization: *free
              agentEnvVars: &list {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              rkeConfig:
                type: object
                properties:
                  additionalManifest: *text
                  chartValues: *free
                  dataDirectories: *free
                  etcdSnapshotCreate: *free
                  etcdSnapshotRestore: *free
                  infrastructureRef: *free
                  machineGlobalConfig: *free
                  machinePoolDefaults: *free
                  machineSelectorConfig: *list
                  machineSelectorFiles: *list
                  networking: *free
                  registries: *free
                  rotateCertificates: *free
                  rotateEncryptionKeys: *free
                  upgradeStrategy: *free
                  etcd:
                    type: object
                    properties: {disableSnapshots: *flag, snapshotRetention: &number {type: integer}, snapshotScheduleCron: *text, s3: *free}
                  machinePools:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name, machineConfigRef]
                      x-kubernetes-preserve-unknown-fields: true
                      properties: {name: *text, machineConfigRef: *free, quantity: *number, taints: *list}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rkecontrolplanes.rke.cattle.io}
spec:
  group: rke.cattle.io
  scope: Namespaced
  names: {kind: RKEControlPlane, plural: rkecontrolplanes}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machinedeployments.cluster.x-k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: MachineDeployment, plural: machinedeployments}
  versions:
  - {name: CLUSTER_API_VERSION, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
# A driver's fields are at the top level, its numbers are strings, and its defaults are filled in.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: amazonec2configs.rke-machine-config.cattle.io}
spec:
  group: rke-machine-config.cattle.io
  scope: Namespaced
  names: {kind: Amazonec2Config, plural: amazonec2configs}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          ami: &empty {type: string, default: ""}
          endpoint: *empty
          iamInstanceProfile: *empty
          spotPrice: {type: string, default: "0.50"}
          subnetId: *empty
          userdata: *empty
          vpcId: *empty
          instanceType: {type: string, default: t2.micro}
          region: {type: string, default: us-east-1}
          rootSize: {type: string, default: "16"}
          volumeType: {type: string, default: gp2}
          zone: {type: string, default: a}
          monitoring: {type: boolean, default: false}
          openPort: {type: array, nullable: true, items: {type: string}}
          securityGroup: {type: array, nullable: true, items: {type: string}, default: [rancher-nodes]}
