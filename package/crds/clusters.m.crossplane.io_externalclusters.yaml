---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: externalclusters.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: ExternalCluster
    listKind: ExternalClusterList
    plural: externalclusters
    singular: externalcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .status.atProvider.kubernetesVersion
      name: VERSION
      type: string
    - jsonPath: .status.atProvider.nodes
      name: NODES
      type: integer
    - jsonPath: .status.atProvider.readyNodes
      name: READY-NODES
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.atProvider.endpoint
      name: ENDPOINT
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: MESSAGE
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          An ExternalCluster registers a cluster that was created elsewhere, so that other resources can refer to it or select it.
          The provider probes the cluster's health and publishes its kubeconfig.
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
            description: Spec says how to reach the cluster.
            properties:
              forProvider:
                description: Where the cluster's credential comes from, and what deleting
                  this resource does to the cluster.
                properties:
                  context:
                    description: 'The kubeconfig context to use. Default: the kubeconfig''s
                      current context, or else its only context.'
                    maxLength: 1024
                    type: string
                  identity:
                    description: |-
                      Gets tokens for an EKS, GKE or AKS cluster with the cloud identity in the provider config, which must trust this
                      resource's namespace. The provider reads the kubeconfig's exec entry but never runs it.
                    properties:
                      clusterName:
                        description: 'The cluster''s name in EKS. Default: the name
                          in the kubeconfig''s exec entry.'
                        maxLength: 253
                        pattern: ^[!-~]*$
                        type: string
                      region:
                        description: |-
                          The AWS region of the EKS cluster. Default: the region in the kubeconfig's exec entry, or else in the cluster's ARN or
                          address.
                        maxLength: 48
                        pattern: ^([a-z]{2,4}(-[a-z]{1,16}){1,2}-[0-9]{1,2})?$
                        type: string
                      type:
                        description: 'The cloud that issues the cluster''s tokens:
                          AWS for EKS, GCP for GKE, or Azure for AKS.'
                        enum:
                        - AWS
                        - GCP
                        - Azure
                        type: string
                    required:
                    - type
                    type: object
                    x-kubernetes-validations:
                    - message: clusterName and region are for the type AWS
                      rule: self.type == 'AWS' || (!has(self.clusterName) || size(self.clusterName)
                        == 0) && (!has(self.region) || size(self.region) == 0)
                  kubeconfig:
                    description: Sets the lifetime and rotation of the Rancher token
                      in the connection secret. It applies only if rancher is set.
                    properties:
                      overlap:
                        description: 'How long the old token keeps working after a
                          new token is published in the connection secret. Default:
                          30s.'
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 5m, and not negative
                          rule: duration(self) >= duration('0s')
                      ttl:
                        default: 720h
                        description: |-
                          The lifetime to request for each Rancher token. Rancher may grant less, and the provider replaces the token after two
                          thirds of the granted lifetime.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 720h, and at least 1s
                          rule: duration(self) >= duration('1s')
                    type: object
                  onDelete:
                    description: OnDelete says what deleting this resource does. By
                      default it leaves the cluster alone.
                    properties:
                      abandonAfter:
                        description: |-
                          How long a deletion waits for a cluster that is hibernated or unreachable, refuses requests or has no working
                          credential, such as 30m. The provider then removes the resource, and lists what it left behind in an Abandoned event.
                          Default: no limit, or 1m while the resource's namespace is being deleted.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 30m or 2h, and not negative
                          rule: duration(self) >= duration('0s')
                      deleteNodes:
                        description: |-
                          If true, deleting this resource deletes the cluster's Node objects and then waits for gracePeriod. Cloud controllers can
                          then release the Nodes' routes before you tear down the machines.
                        type: boolean
                      gracePeriod:
                        description: 'How long the deletion of this resource waits
                          after deleteNodes has removed the last Node. Default: 1m.'
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 30s or 5m, and not negative
                          rule: duration(self) >= duration('0s')
                    type: object
                  rancher:
                    description: |-
                      Gets the kubeconfig from the Rancher server in the provider config, instead of from secretRef. The provider config must
                      trust this resource's namespace.
                    properties:
                      cluster:
                        description: The name or ID of the cluster in Rancher.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - cluster
                    type: object
                  renew:
                    description: |-
                      If set, the provider renews the kubeconfig's ServiceAccount token before it expires. The ServiceAccount must be allowed
                      to request its own tokens.
                    properties:
                      ttl:
                        default: 24h
                        description: |-
                          The lifetime to request for each ServiceAccount token. The cluster may grant less, and the provider renews the token
                          after two thirds of the granted lifetime.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 24h, from 10m to 87600h
                          rule: duration(self) >= duration('10m') && duration(self)
                            <= duration('87600h')
                    type: object
                  secretRef:
                    description: SecretRef names a Secret in this namespace that holds
                      a kubeconfig. The key defaults to kubeconfig.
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
                  server:
                    description: Overrides the kubeconfig's API server URL, both for
                      health probes and in the connection secret.
                    maxLength: 2048
                    pattern: ^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of secretRef and rancher
                  rule: has(self.secretRef) != has(self.rancher)
                - message: set at most one of identity, rancher and renew
                  rule: '(has(self.identity) ? 1 : 0) + (has(self.rancher) ? 1 : 0)
                    + (has(self.renew) ? 1 : 0) <= 1'
                - message: kubeconfig is for rancher; a service account's token takes
                    renew.ttl
                  rule: '!has(self.kubeconfig) || has(self.rancher)'
                - message: context and server are for secretRef
                  rule: '!has(self.rancher) || (!has(self.context) || size(self.context)
                    == 0) && (!has(self.server) || size(self.server) == 0)'
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
            x-kubernetes-validations:
            - message: renew needs writeConnectionSecretToRef, as that Secret keeps
                the renewed token
              rule: '!has(self.forProvider.renew) || has(self.writeConnectionSecretToRef)'
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                reason: Pending
                status: Unknown
                type: Ready
            description: Status reports the cluster's health, Kubernetes version and
              number of Nodes.
            properties:
              atProvider:
                description: The state of the cluster, as the provider last observed
                  it.
                properties:
                  credentialExpiresAt:
                    description: CredentialExpiresAt is when the credential in the
                      connection secret expires, if it does.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  endpoint:
                    description: Endpoint is the address of the cluster's API server
                      in the connection secret.
                    type: string
                  kubernetesVersion:
                    description: KubernetesVersion is the API server's version.
                    type: string
                  nodes:
                    description: Nodes is the number of Nodes. It is absent when the
                      credential may not list them.
                    type: integer
                  readyNodes:
                    description: The number of Nodes whose Ready condition is true.
                      It is absent when the credential may not list Nodes.
                    type: integer
                  revision:
                    description: |-
                      A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
                      the new connection details at once.
                    type: string
                type: object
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
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
