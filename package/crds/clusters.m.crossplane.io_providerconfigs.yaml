---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: providerconfigs.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ProviderConfig gives the resources of its own namespace access
          to backends, and trusts them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec holds a block for each backend in use.
            properties:
              argoCD:
                description: 'ArgoCD is where KubeconfigMerges may register clusters:
                  only this config''s own namespace.'
                properties:
                  namespace:
                    description: Namespace in which Argo CD runs.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - namespace
                type: object
              aws:
                description: AWS is the identity of ExternalClusters on EKS.
                properties:
                  credentials:
                    description: Credentials hold the keys accessKeyID, secretAccessKey
                      and, for temporary ones, sessionToken.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. Only a GCP identity
                          uses its key.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  externalID:
                    description: ExternalID is sent when that role is assumed.
                    maxLength: 1224
                    pattern: ^([A-Za-z0-9_+=,.@:/-]{2,})?$
                    type: string
                  roleARN:
                    description: RoleARN is a role that is assumed before any token
                      is signed.
                    maxLength: 2048
                    pattern: ^(arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+)?$
                    type: string
                required:
                - credentials
                type: object
                x-kubernetes-validations:
                - message: externalID needs roleARN
                  rule: '!has(self.externalID) || size(self.externalID) == 0 || has(self.roleARN)
                    && size(self.roleARN) > 0'
              azure:
                description: Azure is the identity of ExternalClusters on AKS.
                properties:
                  credentials:
                    description: Credentials hold the keys tenantID, clientID and
                      clientSecret.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. Only a GCP identity
                          uses its key.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  environment:
                    description: Environment is the cloud that issues the tokens.
                      It defaults to that of the provider's AZURE_AUTHORITY_HOST,
                      or else the public one.
                    enum:
                    - AzurePublicCloud
                    - AzureUSGovernmentCloud
                    - AzureChinaCloud
                    type: string
                required:
                - credentials
                type: object
              gardener:
                description: Gardener is the garden in which Shoots are made.
                properties:
                  credentials:
                    description: Credentials hold a kubeconfig for the garden.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. The key defaults
                          to kubeconfig, or for Rancher to token.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  namespace:
                    description: Namespace of the Gardener project. It defaults to
                      that of the kubeconfig's context.
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                required:
                - credentials
                type: object
              gcp:
                description: GCP is the identity of ExternalClusters on GKE.
                properties:
                  credentials:
                    description: Credentials hold a service account's key. The Secret's
                      key defaults to key.json.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. Only a GCP identity
                          uses its key.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                required:
                - credentials
                type: object
              rancher:
                description: Rancher is the server on which RKE1Clusters and RKE2Clusters
                  are made, and whose clusters ExternalClusters may name.
                properties:
                  caBundle:
                    description: CABundle holds the PEM certificates to trust in place
                      of the system's.
                    type: string
                  credentials:
                    description: Credentials hold an API token that is not scoped
                      to one cluster.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. The key defaults
                          to kubeconfig, or for Rancher to token.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  insecureSkipTLSVerify:
                    description: InsecureSkipTLSVerify accepts any server certificate.
                    type: boolean
                  url:
                    description: URL of the server, with or without a trailing / or
                      /v3.
                    maxLength: 2048
                    minLength: 1
                    type: string
                required:
                - credentials
                - url
                type: object
                x-kubernetes-validations:
                - message: set caBundle or insecureSkipTLSVerify, not both
                  rule: '!(has(self.caBundle) && size(self.caBundle) > 0 && has(self.insecureSkipTLSVerify)
                    && self.insecureSkipTLSVerify)'
              vcluster:
                description: VCluster is the host of VClusters that name none.
                properties:
                  credentials:
                    description: Credentials hold a kubeconfig for the host.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret. The key defaults
                          to kubeconfig, or for Rancher to token.
                        properties:
                          key:
                            description: Key to read. The field that holds this reference
                              states the default.
                            maxLength: 253
                            type: string
                          name:
                            description: Name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      source:
                        default: Secret
                        description: Source of the credentials.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                required:
                - credentials
                type: object
            type: object
          status:
            description: Status counts the config's users.
            properties:
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
