---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rke2clusters.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: RKE2Cluster
    listKind: RKE2ClusterList
    plural: rke2clusters
    singular: rke2cluster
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
    - jsonPath: .status.atProvider.kubernetesVersion
      name: VERSION
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.atProvider.id
      name: ID
      priority: 1
      type: string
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
          An RKE2Cluster is a cluster that Rancher builds with RKE2 or K3s, and its machine pools.
          Its external name is the cluster's name in Rancher.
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
                default: {}
                description: The settings of the cluster and its machine pools, named
                  as in Rancher's provisioning.cattle.io/v1 API.
                properties:
                  agentEnvVars:
                    description: Environment variables for Rancher's agents, for example
                      to configure a proxy.
                    items:
                      description: RKE2EnvVar is an environment variable.
                      properties:
                        name:
                          description: Name of the variable.
                          minLength: 1
                          type: string
                        value:
                          description: Value of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the cluster in Rancher.
                    type: object
                  cloudCredentialSecretName:
                    description: |-
                      The cloud credential with which Rancher creates machines. Give either cattle-global-data:<name>, or the name of a Secret
                      in the cluster's namespace in Rancher.
                    maxLength: 317
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?:)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: the only namespace that can be named is cattle-global-data
                      rule: '!self.contains('':'') || self.startsWith(''cattle-global-data:'')'
                  clusterAgentDeploymentCustomization:
                    description: ClusterAgentDeploymentCustomization sets the tolerations,
                      affinity, resources and scheduling of Rancher's cluster agent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  defaultPodSecurityAdmissionConfigurationTemplateName:
                    description: The name of Rancher's Pod Security Admission configuration
                      template for the cluster, such as rancher-restricted.
                    maxLength: 253
                    type: string
                  enableNetworkPolicy:
                    description: EnableNetworkPolicy isolates Rancher projects from
                      each other.
                    type: boolean
                  fleetAgentDeploymentCustomization:
                    description: FleetAgentDeploymentCustomization sets the tolerations,
                      affinity, resources and scheduling of the Fleet agent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                    description: KubernetesVersion is an exact release, such as v1.33.5+rke2r1
                      or v1.33.5+k3s1. Its suffix picks RKE2 or K3s.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be an exact release, such as v1.33.5+rke2r1 or
                        v1.33.5+k3s1
                      rule: self.matches('^v[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}(-rc[0-9]{1,4})?[+](rke2r|k3s)[0-9]{1,4}$')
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
                    x-kubernetes-validations:
                    - message: caCerts needs an fqdn
                      rule: '!has(self.caCerts) || size(self.caCerts) == 0 || has(self.fqdn)
                        && size(self.fqdn) > 0'
                  machinePools:
                    description: |-
                      The pools of machines that Rancher provisions. A pool that you remove from the list is scaled down as the machines that
                      replace it become ready, and is then deleted. To use your own machines, omit the pools and run the connection secret's
                      nodeCommand on each machine.
                    items:
                      description: RKE2MachinePool is a set of like machines. Its
                        roles, operating system and driver cannot change once it exists
                        in Rancher.
                      properties:
                        autoscalingMaxSize:
                          description: The maximum number of machines to which Rancher's
                            autoscaler may scale the pool.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        autoscalingMinSize:
                          description: The minimum number of machines to which Rancher's
                            autoscaler may scale the pool.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        cloudCredentialSecretName:
                          description: 'The cloud credential with which Rancher creates
                            this pool''s machines. Default: the cluster''s cloudCredentialSecretName.'
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?:)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                          x-kubernetes-validations:
                          - message: the only namespace that can be named is cattle-global-data
                            rule: '!self.contains('':'') || self.startsWith(''cattle-global-data:'')'
                        controlPlaneRole:
                          description: ControlPlaneRole runs the Kubernetes control
                            plane on the pool's machines.
                          type: boolean
                        displayName:
                          description: DisplayName is what Rancher's UI calls the
                            pool.
                          type: string
                        drainBeforeDelete:
                          description: If true, Rancher drains each node before it
                            deletes the node's machine.
                          type: boolean
                        drainBeforeDeleteTimeout:
                          description: How long Rancher may spend draining a node
                            before it deletes the machine, if drainBeforeDelete is
                            true.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 5m, and not negative
                            rule: duration(self) >= duration('0s')
                        etcdRole:
                          description: EtcdRole runs etcd on the pool's machines.
                          type: boolean
                        hostnameLengthLimit:
                          description: The maximum length of a new machine's hostname.
                            Rancher shortens longer names.
                          format: int32
                          maximum: 63
                          minimum: 10
                          type: integer
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels of the pool's Kubernetes nodes.
                          type: object
                        machineConfig:
                          description: |-
                            The node driver and its settings for the pool's machines. A new pool needs this field; an existing pool keeps its
                            machine config if you omit it.
                          properties:
                            fields:
                              description: |-
                                The node driver's settings, such as instanceType. Changing them replaces every machine of the pool. Numbers are sent as
                                the strings that Rancher expects.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            kind:
                              description: The node driver's machine config kind in
                                the API group rke-machine-config.cattle.io, such as
                                Amazonec2Config.
                              maxLength: 63
                              pattern: ^[A-Z][A-Za-z0-9]*Config$
                              type: string
                          required:
                          - kind
                          type: object
                        machineDeploymentAnnotations:
                          additionalProperties:
                            type: string
                          description: MachineDeploymentAnnotations are set on the
                            pool's MachineDeployment in Rancher.
                          type: object
                        machineDeploymentLabels:
                          additionalProperties:
                            type: string
                          description: MachineDeploymentLabels are set on the pool's
                            MachineDeployment in Rancher.
                          type: object
                        machineOS:
                          description: 'MachineOS is the operating system of the machines.
                            Default: linux.'
                          enum:
                          - linux
                          - windows
                          type: string
                        maxUnhealthy:
                          description: |-
                            Rancher stops replacing unhealthy machines while more than this number or percentage of the pool's machines are
                            unhealthy, such as "2" or "40%".
                          pattern: ^[0-9]{1,5}%?$
                          type: string
                        name:
                          description: The name of the pool. Changing the name creates
                            a new pool and removes the old pool.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodeStartupTimeout:
                          description: NodeStartupTimeout is how long a new machine
                            may take to become a node, if unhealthyNodeTimeout is
                            set.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 5m, and not negative
                            rule: duration(self) >= duration('0s')
                        paused:
                          description: Paused stops the replacement of the pool's
                            machines.
                          type: boolean
                        quantity:
                          description: |-
                            The number of machines in the pool, or with autoscaling only the initial number. If you omit it, a new pool starts with
                            one machine, and the provider lets others scale the pool.
                          format: int32
                          maximum: 10000
                          minimum: 0
                          type: integer
                        rollingUpdate:
                          description: Controls how many machines are replaced at
                            a time after a change to machineConfig.
                          properties:
                            maxSurge:
                              anyOf:
                              - type: integer
                              - type: string
                              description: 'How many machines a rolling update may
                                create above the pool''s quantity, as a number or
                                a percentage. Default: 1.'
                              maxLength: 4
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number of machines, or a percentage
                                  such as 25%
                                rule: 'type(self) == int ? self >= 0 && self <= 10000
                                  : self.matches(''^[0-9]{1,3}%$'')'
                            maxUnavailable:
                              anyOf:
                              - type: integer
                              - type: string
                              description: 'How many of the pool''s machines may be
                                unavailable during a rolling update, as a number or
                                a percentage. Default: 0.'
                              maxLength: 4
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number of machines, or a percentage
                                  such as 25%
                                rule: 'type(self) == int ? self >= 0 && self <= 10000
                                  : self.matches(''^[0-9]{1,3}%$'')'
                          type: object
                        taints:
                          description: Taints of the pool's Kubernetes nodes.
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
                          x-kubernetes-list-type: atomic
                        unhealthyNodeTimeout:
                          description: UnhealthyNodeTimeout makes Rancher replace
                            a machine whose node has not been ready for this long.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 5m, and not negative
                            rule: duration(self) >= duration('0s')
                        unhealthyRange:
                          description: Rancher replaces unhealthy machines only while
                            their number is within this range, such as "[1-3]".
                          pattern: ^\[[0-9]{1,5}-[0-9]{1,5}\]$
                          type: string
                        workerRole:
                          description: WorkerRole runs workloads on the pool's machines.
                          type: boolean
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: 'a pool needs at least one role: etcdRole, controlPlaneRole
                          or workerRole'
                        rule: has(self.etcdRole) && self.etcdRole || has(self.controlPlaneRole)
                          && self.controlPlaneRole || has(self.workerRole) && self.workerRole
                      - message: set both autoscalingMinSize and autoscalingMaxSize,
                          or neither
                        rule: has(self.autoscalingMinSize) == has(self.autoscalingMaxSize)
                      - message: autoscalingMinSize must not be above autoscalingMaxSize
                        rule: '!has(self.autoscalingMinSize) || !has(self.autoscalingMaxSize)
                          || self.autoscalingMinSize <= self.autoscalingMaxSize'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  namespace:
                    default: fleet-default
                    description: Namespace of the cluster in Rancher, which is its
                      Fleet workspace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: namespace is immutable
                      rule: self == oldSelf
                  rkeConfig:
                    description: |-
                      The spec.rkeConfig of the cluster in Rancher, with keys such as machineGlobalConfig, chartValues and etcd. Pools go in
                      forProvider.machinePools instead.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
            x-kubernetes-validations:
            - message: forProvider.kubernetesVersion is required unless managementPolicies
                lacks Create
              rule: has(self.forProvider.kubernetesVersion) || !('*' in self.managementPolicies
                || 'Create' in self.managementPolicies)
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
                    description: ID of the cluster in Rancher, such as c-m-abcd1234.
                    type: string
                  kubernetesVersion:
                    description: KubernetesVersion is the last version that Rancher
                      has applied to every machine.
                    type: string
                  machinePools:
                    description: The state of every machine pool of the cluster, including
                      pools that the spec does not list.
                    items:
                      description: RKE2MachinePoolObservation is what was seen of
                        a pool and its machines.
                      properties:
                        machineConfig:
                          description: MachineConfig is the pool's machine config
                            in Rancher, as <kind>/<name>.
                          type: string
                        machines:
                          description: The number of machines in the pool, including
                            those that are being created or deleted.
                          type: integer
                        name:
                          description: Name of the pool.
                          type: string
                        quantity:
                          description: The desired number of machines in the pool,
                            as stored in Rancher.
                          type: integer
                        readyMachines:
                          description: The number of the pool's machines whose nodes
                            are ready.
                          type: integer
                        upToDateMachines:
                          description: The number of the pool's machines that were
                            created from the current machine config.
                          type: integer
                      required:
                      - machines
                      - name
                      - quantity
                      - readyMachines
                      - upToDateMachines
                      type: object
                    type: array
                  message:
                    description: Rancher's status message, which says what Rancher
                      is waiting for or what has failed.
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
