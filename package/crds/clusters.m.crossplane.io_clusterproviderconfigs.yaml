---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterproviderconfigs.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    kind: ClusterProviderConfig
    listKind: ClusterProviderConfigList
    plural: clusterproviderconfigs
    singular: clusterproviderconfig
  scope: Cluster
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
          A ClusterProviderConfig holds credentials for Gardener, Rancher, a vcluster host or a cloud, for resources in many
          namespaces.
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
            default: {}
            description: Spec says which namespaces may use the config, and holds
              the credentials for each backend, such as Gardener or Rancher.
            properties:
              allowedNamespaces:
                default:
                - '*'
                description: The namespaces whose resources may use this config. "*"
                  allows every namespace, and an empty list allows none.
                items:
                  type: string
                type: array
              allowedRancherSecrets:
                description: |-
                  The cloud credentials and other Secrets in Rancher that an RKE2Cluster may name if its namespace is not in
                  trustedNamespaces, such as cattle-global-data:cc-abcde. Default: none.
                items:
                  description: 'RancherSecretName names a Secret in Rancher''s own
                    cluster: <namespace>:<name>, or <name> in the namespace of the
                    cluster that uses it.'
                  maxLength: 317
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?:)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  type: string
                type: array
              argoCD:
                description: The Argo CD installation with which KubeconfigMerges
                  in trustedNamespaces may register clusters.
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
                description: The AWS identity with which ExternalClusters in trustedNamespaces
                  get tokens for EKS clusters.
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the workload identity of the
                          provider's pod.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
                description: The Azure identity with which ExternalClusters in trustedNamespaces
                  get tokens for AKS clusters.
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the workload identity of the
                          provider's pod.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the provider's own credentials for
                          the Crossplane control plane.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
                  in trustedNamespaces get tokens for GKE clusters.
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the workload identity of the
                          provider's pod.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the provider's own credentials for
                          the Crossplane control plane.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: Rancher needs a token from a Secret
                      rule: self.source == 'Secret'
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
              trustedNamespaces:
                description: |-
                  The allowed namespaces whose resources may also import clusters, use cloud identities, register clusters with Argo CD,
                  name any Secret in Rancher, and choose the host namespace, chart and values of a VCluster on this config's host. "*"
                  trusts every allowed namespace. Default: none.
                items:
                  type: string
                type: array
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
                          namespace:
                            description: Namespace of the Secret.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                      source:
                        default: Secret
                        description: |-
                          Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the provider's own credentials for
                          the Crossplane control plane.
                        enum:
                        - Secret
                        - InjectedIdentity
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set secretRef with source Secret, and only with it
                      rule: (self.source == 'Secret') == has(self.secretRef)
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
