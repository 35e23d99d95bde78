---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusteraccesses.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: ClusterAccess
    listKind: ClusterAccessList
    plural: clusteraccesses
    singular: clusteraccess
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
    - jsonPath: .status.atProvider.cluster
      name: CLUSTER
      type: string
    - jsonPath: .status.atProvider.credentialExpiresAt
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.atProvider.sharedWith
      name: SHARED-WITH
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
          A ClusterAccess is a short-lived credential for a cluster that has only the roles you grant, and that the provider keeps
          renewing. Other resources can name it in a ref, as they would a cluster.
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
            description: Spec says what the credential may do, and who may use it.
            properties:
              forProvider:
                description: The target cluster, the roles to grant and the namespaces
                  that may use the credential.
                properties:
                  cluster:
                    description: The cluster that the credential gives access to.
                      It cannot be changed.
                    properties:
                      context:
                        description: 'The kubeconfig context to use. Default: the
                          kubeconfig''s current context, or else its only context.'
                        maxLength: 1024
                        type: string
                      ref:
                        description: |-
                          Names a cluster resource, such as a Shoot, or a ClusterAccess. The provider uses the kubeconfig in that resource's
                          connection secret.
                        properties:
                          kind:
                            description: Kind of the cluster resource.
                            enum:
                            - Shoot
                            - RKE1Cluster
                            - RKE2Cluster
                            - VCluster
                            - ExternalCluster
                            - ClusterAccess
                            type: string
                          name:
                            description: Name of the cluster resource.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: |-
                              The namespace of a ClusterAccess, whose shareWith must list the referring resource's namespace. Default: the referring
                              resource's namespace.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: only a ClusterAccess can be named in another namespace
                          rule: '!has(self.__namespace__) || self.kind == ''ClusterAccess'''
                      secretRef:
                        description: SecretRef names a Secret in this namespace that
                          holds a kubeconfig. The key defaults to kubeconfig.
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
                      selector:
                        description: Selector matches Shoots, RKE1Clusters, RKE2Clusters,
                          VClusters and ExternalClusters in this namespace.
                        properties:
                          matchControllerRef:
                            description: |-
                              If true, matches only cluster resources that have the same controller owner as the selecting resource, such as those
                              composed for the same composite resource.
                            type: boolean
                          matchExpressions:
                            description: Matches only cluster resources whose labels
                              meet all of these requirements.
                            items:
                              description: LabelRequirement is a requirement on one
                                label, as in a Kubernetes label selector.
                              properties:
                                key:
                                  description: Key of the label.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: Operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: Values of the label, for In and NotIn.
                                  items:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 1000
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values, and Exists and
                                  DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 64
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Matches only cluster resources that have
                              all of these labels.
                            maxProperties: 64
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'cluster is immutable: make a new ClusterAccess for
                        another cluster'
                      rule: self == oldSelf
                    - message: set exactly one of ref, secretRef and selector
                      rule: '(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1 :
                        0) + (has(self.selector) ? 1 : 0) == 1'
                  grants:
                    description: |-
                      The roles to bind to the credential's ServiceAccount. With no grants, the credential has only the permissions of any
                      authenticated user.
                    items:
                      description: A Grant binds a ClusterRole in some namespaces,
                        or in the whole cluster.
                      properties:
                        clusterRole:
                          description: ClusterRole is the name of a ClusterRole on
                            the cluster.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[^/%\s]*[^/%\s.][^/%\s]*$
                          type: string
                        createNamespaces:
                          description: |-
                            If true, the provider creates any of this grant's namespaces that is missing on the cluster. It never deletes a
                            namespace.
                          type: boolean
                        namespaces:
                          description: |-
                            The namespaces in which the ClusterRole is granted. Omit the field to grant the role in the whole cluster; an empty list
                            is refused.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 128
                          minItems: 1
                          type: array
                          x-kubernetes-validations:
                          - message: the namespace provider-clusters-access holds
                              the accounts themselves, and cannot be granted
                            rule: '!(''provider-clusters-access'' in self)'
                      required:
                      - clusterRole
                      type: object
                      x-kubernetes-validations:
                      - message: createNamespaces needs namespaces
                        rule: '!has(self.createNamespaces) || !self.createNamespaces
                          || has(self.namespaces)'
                    maxItems: 32
                    type: array
                  onDelete:
                    description: Sets how long the deletion of this ClusterAccess
                      waits for a cluster that is unreachable or refuses requests.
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
                    type: object
                  shareWith:
                    description: |-
                      The other namespaces whose resources may refer to this ClusterAccess. Removing a namespace revokes every token issued so
                      far, and the remaining namespaces get a new token.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 256
                    type: array
                  ttl:
                    default: 24h
                    description: |-
                      The lifetime to request for each token. The cluster may grant less, and the provider renews the token after two thirds
                      of the granted lifetime.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 24h, from 10m to 87600h
                      rule: duration(self) >= duration('10m') && duration(self) <=
                        duration('87600h')
                required:
                - cluster
                type: object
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
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                reason: Pending
                status: Unknown
                type: Ready
            description: Status reports whether the credential is ready, when it expires
              and which namespaces may use it.
            properties:
              atProvider:
                description: The state of the credential, as the provider last observed
                  it on the cluster.
                properties:
                  cluster:
                    description: Cluster is the resource or Secret that the credential
                      is for, as <kind>/<name>.
                    type: string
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
                  revision:
                    description: |-
                      A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
                      the new connection details at once.
                    type: string
                  sharedWith:
                    description: SharedWith lists the namespaces of shareWith that
                      may use the credential now.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 256
                    type: array
                  user:
                    description: The user name of the credential's ServiceAccount,
                      as it appears in the cluster's audit log.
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
