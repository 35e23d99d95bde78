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
        description: |-
          A ProviderConfig holds credentials for Gardener, Rancher, a vcluster host or a cloud, for the resources in its own
          namespace. That namespace has the rights that trustedNamespaces gives in a ClusterProviderConfig.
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
            description: Spec holds the credentials for each backend that you use,
              such as Gardener or Rancher.
            properties:
              argoCD:
                description: |-
                  The Argo CD installation with which KubeconfigMerges may register clusters. argoCD.namespace must be this
                  ProviderConfig's own namespace.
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
                description: The AWS identity with which ExternalClusters get tokens
                  for EKS clusters.
                properties:
                  credentials:
                    description: |-
                      The AWS credentials. A Secret must have the keys accessKeyID and secretAccessKey, and sessionToken for temporary
                      credentials.
                    properties:
                      secretRef:
                        description: |-
                          The Secret that holds the cloud credentials. secretRef.key applies only to GCP, because AWS and Azure use fixed key
                          names.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  externalID:
                    description: The external ID that the provider sends to AWS when
                      it assumes the role in roleARN.
                    maxLength: 1224
                    pattern: ^([A-Za-z0-9_+=,.@:/-]{2,})?$
                    type: string
                  roleARN:
                    description: The ARN of an IAM role that the provider assumes
                      before it signs tokens for EKS clusters.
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
                description: The Azure identity with which ExternalClusters get tokens
                  for AKS clusters.
                properties:
                  credentials:
                    description: The Azure credentials. A Secret must have the keys
                      tenantID, clientID and clientSecret.
                    properties:
                      secretRef:
                        description: |-
                          The Secret that holds the cloud credentials. secretRef.key applies only to GCP, because AWS and Azure use fixed key
                          names.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  environment:
                    description: |-
                      The Azure cloud that issues the tokens. Default: the cloud that the provider's environment variable AZURE_AUTHORITY_HOST
                      names, or else AzurePublicCloud.
                    enum:
                    - AzurePublicCloud
                    - AzureUSGovernmentCloud
                    - AzureChinaCloud
                    type: string
                required:
                - credentials
                type: object
              gardener:
                description: The Gardener project in which Shoots are created, and
                  the credentials for it.
                properties:
                  credentials:
                    description: A kubeconfig for the garden cluster, which serves
                      Gardener's API.
                    properties:
                      secretRef:
                        description: The Secret that holds the credentials. The default
                          key is "kubeconfig", or "token" for Rancher.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  namespace:
                    description: 'The namespace of the Gardener project, such as garden-dev.
                      Default: the namespace of the kubeconfig''s context.'
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                required:
                - credentials
                type: object
              gcp:
                description: The Google Cloud identity with which ExternalClusters
                  get tokens for GKE clusters.
                properties:
                  credentials:
                    description: The Google Cloud credentials. A Secret must hold
                      a service account's JSON key, by default under key.json.
                    properties:
                      secretRef:
                        description: |-
                          The Secret that holds the cloud credentials. secretRef.key applies only to GCP, because AWS and Azure use fixed key
                          names.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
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
                description: |-
                  The Rancher server on which RKE1Clusters and RKE2Clusters are created. An ExternalCluster may also name a cluster of
                  this server.
                properties:
                  caBundle:
                    description: 'The PEM-encoded CA certificates that verify the
                      Rancher server''s certificate. Default: the system''s CAs.'
                    type: string
                  credentials:
                    description: A Rancher API token. The token must not be scoped
                      to one cluster.
                    properties:
                      secretRef:
                        description: The Secret that holds the credentials. The default
                          key is "kubeconfig", or "token" for Rancher.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
                        enum:
                        - Secret
                        type: string
                    required:
                    - secretRef
                    type: object
                  insecureSkipTLSVerify:
                    description: If true, the provider does not verify the Rancher
                      server's TLS certificate.
                    type: boolean
                  url:
                    description: The URL of the Rancher server, with or without a
                      trailing / or /v3.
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
                description: The default host cluster, for VClusters that do not set
                  forProvider.host.
                properties:
                  credentials:
                    description: A kubeconfig for the host cluster on which virtual
                      clusters are installed.
                    properties:
                      secretRef:
                        description: The Secret that holds the credentials. The default
                          key is "kubeconfig", or "token" for Rancher.
                        properties:
                          key:
                            description: The key to read from the Secret or ConfigMap.
                              For the default, see the description of the parent field.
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
                        description: Where the credentials come from. A namespaced
                          ProviderConfig can read them only from a Secret.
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
            description: Status reports how many resources use the config.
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
