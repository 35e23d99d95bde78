# A claim for a cluster with the platform's add-ons. docs/compositions.md explains it.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xclusters.platform.example.org
spec:
  group: platform.example.org
  names: {kind: XCluster, plural: xclusters}
  claimNames: {kind: ClusterClaim, plural: clusterclaims}
  connectionSecretKeys: [kubeconfig, endpoint]
  defaultCompositionRef: {name: xcluster-vcluster}
  # A deleted claim stays until its cluster is gone.
  defaultCompositeDeletePolicy: Foreground
  versions:
  - name: v1alpha1
    served: true
    referenceable: true
    additionalPrinterColumns:
    - {name: CLUSTER, type: string, jsonPath: '.status.cluster.conditions[?(@.type=="Ready")].reason'}
    - {name: ADDONS, type: string, jsonPath: '.status.addons.conditions[?(@.type=="Ready")].reason'}
    - {name: CLUSTER-ERROR, type: string, jsonPath: '.status.cluster.conditions[?(@.type=="Synced")].message'}
    - {name: ADDONS-ERROR, type: string, jsonPath: '.status.addons.conditions[?(@.type=="Synced")].message'}
    - {name: CLUSTER-MESSAGE, type: string, priority: 1, jsonPath: '.status.cluster.conditions[?(@.type=="Ready")].message'}
    - {name: ADDONS-MESSAGE, type: string, priority: 1, jsonPath: '.status.addons.conditions[?(@.type=="Ready")].message'}
    schema:
      openAPIV3Schema:
        type: object
        description: A Kubernetes cluster with the platform's add-ons.
        properties:
          spec:
            type: object
            description: What is wanted.
            x-kubernetes-validations:
            - rule: '!has(oldSelf.compositionRef) || has(self.compositionRef) && self.compositionRef == oldSelf.compositionRef'
              message: the composition cannot be changed, because that would replace the cluster
            properties:
              parameters:
                type: object
                description: The cluster's settings.
                default: {}
                properties:
                  kubernetesVersion:
                    type: string
                    description: A version with its patch level, such as 1.34.1. Omitted, the backend chooses.
                    pattern: ^\d+\.\d+\.\d+$
                  nodes:
                    type: integer
                    description: The number of worker nodes. A virtual cluster uses its host's.
                    minimum: 1
                    maximum: 10
                    default: 2
                  hibernated:
                    type: boolean
                    description: Hibernates a Shoot or pauses a virtual cluster. Rancher clusters keep running.
                    default: false
                  maxPods:
                    type: integer
                    description: The pod quota of the team's namespace on the cluster.
                    minimum: 0
                    maximum: 1000
                    default: 50
                  abandonAddonsAfter:
                    type: string
                    description: How long a deletion tries to remove the add-ons from a cluster that it cannot reach.
                    pattern: ^\d{1,4}[smh]$
                    default: 2m
          status:
            type: object
            description: What has been made of it.
            properties:
              cluster:
                type: object
                description: The cluster resource's name in its backend, endpoint, credential expiry, conditions, generation and parameters.
                x-kubernetes-preserve-unknown-fields: true
              addons:
                type: object
                description: The ManifestBundle's conditions, generation and parameters.
                x-kubernetes-preserve-unknown-fields: true
        required: [spec]
