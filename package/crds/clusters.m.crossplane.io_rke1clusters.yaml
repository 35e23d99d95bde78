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
            description: Spec describes the cluster that Rancher should build.
            properties:
              forProvider:
                description: The settings of the cluster and its node pools in Rancher.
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
                    description: Sets the lifetime and rotation of the Rancher token
                      in the connection secret's kubeconfig.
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
                  kubernetesVersion:
                    description: |-
                      The RKE Kubernetes version, such as v1.31.7-rancher1-1. A short version such as "1.31" is resolved once to Rancher's
                      newest match, and does not follow later patch releases. Default: Rancher's default version.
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
                        description: The PEM-encoded CA certificates that verify the
                          certificate of the load balancer in fqdn.
                        type: string
                      enabled:
                        description: |-
                          If true, turns on Rancher's authorized cluster endpoint, through which clients reach the API server without going
                          through Rancher.
                        type: boolean
                      fqdn:
                        description: |-
                          The domain name of a load balancer in front of the API servers. Without it, the kubeconfig has a context for each
                          control-plane node.
                        maxLength: 260
                        type: string
                    type: object
                  name:
                    description: |-
                      The name of the cluster in Rancher. Default: this resource's name, or for an imported cluster the name that it already
                      has.
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  nodePools:
                    description: |-
                      The pools of machines that Rancher provisions. A pool that you remove from the list is scaled to zero and deleted. To
                      use your own machines, omit the pools and run the connection secret's nodeCommand on each machine.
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
                          description: Rancher replaces a node that has been unreachable
                            for this many seconds. With 0, the default, it never does.
                          format: int64
                          maximum: 31540000
                          minimum: 0
                          type: integer
                        drainBeforeDelete:
                          description: |-
                            If true, Rancher drains each node before deleting it, unless the node runs etcd. This also applies when you remove the
                            whole pool.
                          type: boolean
                        etcd:
                          description: Etcd runs etcd on the pool's nodes.
                          type: boolean
                        hostnamePrefix:
                          description: 'The prefix of each new node''s name, to which
                            Rancher appends a number. Default: <cluster>-<pool>-.'
                          maxLength: 60
                          pattern: ^([a-zA-Z0-9][-.a-zA-Z0-9]*)?$
                          type: string
                        id:
                          description: |-
                            The Rancher ID of an existing pool to manage, such as c-abcde:np-fghij. Set it if the pool has a different name in
                            Rancher.
                          maxLength: 127
                          type: string
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels of Rancher's pool object, not of its
                            nodes.
                          type: object
                        name:
                          description: The name of the pool. Changing the name creates
                            a new pool and removes the old pool.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodeTaints:
                          description: Taints for the pool's new nodes. A change does
                            not affect existing nodes.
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
                          description: The ID of the Rancher node template for the
                            pool's nodes, such as cattle-global-nt:nt-abcde.
                          maxLength: 253
                          type: string
                        nodeTemplateName:
                          description: |-
                            The name of the Rancher node template for the pool's nodes. It must match exactly one template that the provider
                            config's Rancher user can see.
                          maxLength: 253
                          type: string
                        quantity:
                          description: |-
                            The number of nodes in the pool. If you omit it, a new pool starts with one node, and the provider lets others scale the
                            pool.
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
                    description: The cluster's rancherKubernetesEngineConfig. Keys
                      are camelCase as in Rancher's API, unlike in cluster.yml.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rkeConfigSecretRef:
                    description: |-
                      RKEConfigSecretRef names a Secret with YAML that is merged over rkeConfig, for passwords and keys.
                      The key defaults to config.yaml.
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
            description: Status reports the state of the cluster and its pools in
              Rancher.
            properties:
              atProvider:
                description: The state of the cluster, as the provider last observed
                  it in Rancher.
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
                    description: Rancher's status message for the cluster, followed
                      by the errors of any failing nodes.
                    type: string
                  nodePools:
                    description: The state of every node pool of the cluster, including
                      pools that the spec does not list.
                    items:
                      description: RKE1NodePoolObservation is what was seen of a pool
                        and its nodes.
                      properties:
                        id:
                          description: ID of the pool in Rancher.
                          type: string
                        name:
                          description: The pool's name in the spec, or its name in
                            Rancher if the spec does not list it.
                          type: string
                        outdatedNodes:
                          description: The number of nodes that were created from
                            an earlier node template. Rancher does not replace these
                            nodes.
                          type: integer
                        quantity:
                          description: The desired number of nodes in the pool, as
                            stored in Rancher.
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
                    description: |-
                      The fields for which Rancher stored a different value than the provider sent. The provider does not treat these as
                      drift.
                    items:
                      type: string
                    type: array
                  state:
                    description: The cluster's state in Rancher, such as provisioning,
                      active or updating.
                    type: string
                  unknownFields:
                    description: The keys of rkeConfig that Rancher dropped because
                      it does not know them.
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
