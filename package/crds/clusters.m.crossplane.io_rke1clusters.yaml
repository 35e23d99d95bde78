---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rke1clusters.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: RKE1Cluster
    listKind: RKE1ClusterList
    plural: rke1clusters
    singular: rke1cluster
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
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      type: string
    - jsonPath: .status.atProvider.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.kubernetesVersion
      name: VERSION
      type: string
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
          An RKE1Cluster is a cluster that Rancher 2.11 or older builds with RKE1, and its node pools.
          Its external name is Rancher's cluster ID.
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
            description: Spec says what the cluster should be.
            properties:
              forProvider:
                description: ForProvider holds the cluster's own settings.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the cluster in Rancher.
                    type: object
                  description:
                    description: Description of the cluster in Rancher.
                    type: string
                  dockerRootDir:
                    description: DockerRootDir is Docker's data directory on the nodes.
                    type: string
                  enableNetworkPolicy:
                    description: EnableNetworkPolicy isolates Rancher projects from
                      each other.
                    type: boolean
                  kubeconfig:
                    default: {}
                    description: Kubeconfig sets the terms of the published credential.
                    properties:
                      overlap:
                        description: 'Overlap is how long a token keeps working after
                          its successor is published. Default: 30s.'
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 5m, and not negative
                          rule: duration(self) >= duration('0s')
                      ttl:
                        default: 720h
                        description: TTL is the life to ask for. Rancher may grant
                          less.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 720h, and at least 1s
                          rule: duration(self) >= duration('1s')
                    type: object
                  kubernetesVersion:
                    description: |-
                      KubernetesVersion as RKE spells it, such as v1.31.7-rancher1-1. A short one, such as 1.31,
                      is resolved to Rancher's newest match once, and then stays. Default: Rancher's.
                    maxLength: 64
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels of the cluster in Rancher.
                    type: object
                  localClusterAuthEndpoint:
                    description: LocalClusterAuthEndpoint lets clients reach the API
                      server without going through Rancher.
                    properties:
                      caCerts:
                        description: CACerts holds the PEM certificates that the FQDN's
                          certificate is checked against.
                        type: string
                      enabled:
                        description: Enabled turns the endpoint on.
                        type: boolean
                      fqdn:
                        description: FQDN of a load balancer in front of the API servers.
                          Without one, each control-plane node gets a context.
                        maxLength: 260
                        type: string
                    type: object
                  name:
                    description: 'Name of the cluster in Rancher. Default: the resource''s
                      name; an imported cluster keeps its own.'
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  nodePools:
                    description: |-
                      NodePools are the machines that Rancher provisions. With none, machines join by the
                      connection secret's nodeCommand. A pool that is taken out of the list is emptied and deleted.
                    items:
                      description: RKE1NodePool is a set of like machines. A new pool
                        needs a node template and a role.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations of Rancher's pool object, not of
                            its nodes.
                          type: object
                        controlPlane:
                          description: ControlPlane runs the Kubernetes control plane
                            on the pool's nodes.
                          type: boolean
                        deleteNotReadyAfterSecs:
                          description: DeleteNotReadyAfterSecs replaces a node that
                            has been unreachable for this long. 0 is never.
                          format: int64
                          maximum: 31540000
                          minimum: 0
                          type: integer
                        drainBeforeDelete:
                          description: DrainBeforeDelete drains each node before it
                            goes, also when the whole pool is removed.
                          type: boolean
                        etcd:
                          description: Etcd runs etcd on the pool's nodes.
                          type: boolean
                        hostnamePrefix:
                          description: 'HostnamePrefix is followed by a counter in
                            each new node''s name. Default: <cluster>-<pool>-.'
                          maxLength: 60
                          pattern: ^([a-zA-Z0-9][-.a-zA-Z0-9]*)?$
                          type: string
                        id:
                          description: ID binds a pool that already exists under another
                            name, such as c-abcde:np-fghij.
                          maxLength: 127
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels of Rancher's pool object, not of its
                            nodes.
                          type: object
                        name:
                          description: Name of the pool. A new name is a new pool.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodeTaints:
                          description: NodeTaints are put on nodes as they are created.
                          items:
                            description: RKE1Taint is a Kubernetes node taint.
                            properties:
                              effect:
                                description: Effect of the taint.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: Key of the taint.
                                minLength: 1
                                pattern: ^\S+$
                                type: string
                              value:
                                description: Value of the taint.
                                pattern: ^\S*$
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          type: array
                        nodeTemplateID:
                          description: NodeTemplateID is a node template's ID, such
                            as cattle-global-nt:nt-abcde.
                          maxLength: 253
                          type: string
                        nodeTemplateName:
                          description: NodeTemplateName names the one node template
                            of that name that the config's user can see.
                          maxLength: 253
                          type: string
                        quantity:
                          description: Quantity is the number of nodes. Without it
                            a new pool gets one, and others may scale it.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        worker:
                          description: Worker runs workloads on the pool's nodes.
                          type: boolean
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set nodeTemplateName or nodeTemplateID, not both
                        rule: '!(has(self.nodeTemplateName) && size(self.nodeTemplateName)
                          > 0 && has(self.nodeTemplateID) && size(self.nodeTemplateID)
                          > 0)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: two pools share a hostnamePrefix
                      rule: self.all(p, !has(p.hostnamePrefix) || size(p.hostnamePrefix)
                        == 0 || self.exists_one(q, has(q.hostnamePrefix) && q.hostnamePrefix
                        == p.hostnamePrefix))
                  rkeConfig:
                    description: RKEConfig is Rancher's rancherKubernetesEngineConfig,
                      as its API spells it (camelCase).
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rkeConfigSecretRef:
                    description: |-
                      RKEConfigSecretRef names a Secret with YAML that is merged over rkeConfig, for passwords and keys.
                      The key defaults to config.yaml.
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
            type: object
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                reason: Pending
                status: Unknown
                type: Ready
            description: Status says what Rancher reports.
            properties:
              atProvider:
                description: AtProvider is what was seen in Rancher.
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
                  id:
                    description: ID of the cluster in Rancher.
                    type: string
                  kubernetesVersion:
                    description: KubernetesVersion is the version that the API server
                      runs.
                    type: string
                  message:
                    description: Message is Rancher's, followed by the errors of any
                      failing nodes.
                    type: string
                  nodePools:
                    description: NodePools are all of the cluster's pools, listed
                      in the spec or not.
                    items:
                      description: RKE1NodePoolObservation is what was seen of a pool
                        and its nodes.
                      properties:
                        id:
                          description: ID of the pool in Rancher.
                          type: string
                        name:
                          description: Name of the pool in the spec, or else in Rancher.
                          type: string
                        outdatedNodes:
                          description: OutdatedNodes were made from an earlier node
                            template. Rancher does not replace them.
                          type: integer
                        quantity:
                          description: Quantity is the number of nodes that Rancher
                            aims for.
                          type: integer
                        readyNodes:
                          description: ReadyNodes is the number of nodes that are
                            active.
                          type: integer
                      required:
                      - id
                      - name
                      - quantity
                      - readyNodes
                      type: object
                    type: array
                  overriddenFields:
                    description: OverriddenFields are the keys for which Rancher stored
                      a value of its own.
                    items:
                      type: string
                    type: array
                  state:
                    description: State is Rancher's, such as provisioning, active
                      or updating.
                    type: string
                  unknownFields:
                    description: UnknownFields are the keys of rkeConfig that Rancher
                      dropped.
                    items:
                      type: string
                    type: array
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
