---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: shoots.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: Shoot
    listKind: ShootList
    plural: shoots
    singular: shoot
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
    - jsonPath: .status.atProvider.lastOperation.type
      name: OPERATION
      type: string
    - jsonPath: .status.atProvider.lastOperation.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.lastOperation.progress
      name: PROGRESS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      priority: 1
      type: string
    - jsonPath: .status.atProvider.seedName
      name: SEED
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: MESSAGE
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Shoot is a Kubernetes cluster that Gardener runs. Its external
          name is its name in the Gardener project.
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
            description: Spec describes the cluster that Gardener should run.
            properties:
              forProvider:
                description: ForProvider holds the cluster's settings, with Gardener's
                  own names and nesting.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: |-
                      Annotations to set on the Shoot object in Gardener. The provider sends gardener.cloud/operation and
                      maintenance.gardener.cloud/operation once each time their value changes.
                    type: object
                  cloudProfile:
                    description: CloudProfile lists the regions, versions and machines
                      that the Shoot can choose from.
                    properties:
                      kind:
                        description: The kind of the Gardener cloud profile. Gardener's
                          default is CloudProfile.
                        enum:
                        - CloudProfile
                        - NamespacedCloudProfile
                        type: string
                      name:
                        description: The name of the Gardener cloud profile.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  credentialsBindingName:
                    description: |-
                      CredentialsBindingName names the project's CredentialsBinding for the cloud account.
                      A Shoot with workers needs it, or secretBindingName.
                    type: string
                  extraSpec:
                    description: |-
                      Any other fields of Gardener's Shoot spec, merged over the rest of forProvider. Workers, admission plugins and the zones
                      of a generated AWS infrastructureConfig are merged by name, and tolerations by key. Any other list is replaced.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  hibernation:
                    description: Hibernates the cluster, now or on a schedule. Gardener
                      scales a hibernated cluster's nodes and control plane to zero.
                    properties:
                      enabled:
                        description: |-
                          Hibernates the cluster if true, and wakes it up if false. If schedules are set too, this field takes effect only once
                          each time you change it.
                        type: boolean
                      schedules:
                        description: Cron schedules on which Gardener hibernates the
                          cluster and wakes it up.
                        items:
                          description: ShootSchedule says when a cluster sleeps.
                          properties:
                            end:
                              description: A cron expression for when to wake the
                                cluster up, such as "0 7 * * 1-5".
                              type: string
                            location:
                              description: 'The time zone of the schedule''s start
                                and end, such as Europe/Berlin. Default: UTC.'
                              type: string
                            start:
                              description: A cron expression for when to hibernate
                                the cluster, such as "0 20 * * 1-5".
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set start, end or both
                            rule: has(self.start) || has(self.end)
                        type: array
                    type: object
                  kubeconfig:
                    description: Sets the access level and lifetime of the kubeconfig
                      in the connection secret.
                    properties:
                      access:
                        description: 'The kubeconfig''s access level: Admin, or Viewer
                          to read everything except Secrets. Default: Admin.'
                        enum:
                        - Admin
                        - Viewer
                        type: string
                      ttl:
                        description: |-
                          The lifetime to request for each kubeconfig, at least 10m. Gardener may grant less, and the provider replaces the
                          kubeconfig after two thirds of the granted lifetime. Default: 24h.
                        type: string
                        x-kubernetes-validations:
                        - message: ttl must be a duration of at least 10m
                          rule: duration(self) >= duration('10m')
                    type: object
                  kubernetes:
                    description: Sets the Kubernetes version, the default Pod Security
                      level and OIDC authentication.
                    properties:
                      allowPrivilegedContainers:
                        description: |-
                          Sets the Pod Security level of namespaces that set none of their own: false enforces baseline, and true enforces
                          privileged. If you omit the field, the provider sets no level.
                        type: boolean
                      oidc:
                        description: |-
                          Lets the API server accept tokens from an OpenID Connect issuer. The provider writes these settings as a structured
                          authentication configuration to the ConfigMap <Shoot name>-oidc in the Gardener project.
                        properties:
                          caBundle:
                            description: 'The PEM-encoded CA certificates that verify
                              the issuer''s TLS certificate. Default: the system''s
                              CAs.'
                            type: string
                          clientID:
                            description: The OpenID Connect client ID. It must be
                              among the audiences of the tokens.
                            minLength: 1
                            type: string
                          groupsClaim:
                            description: The token claim that lists the user's groups.
                            type: string
                          groupsPrefix:
                            description: The prefix for each group name from groupsClaim.
                            type: string
                          issuerURL:
                            description: The URL of the OpenID Connect issuer. It
                              must equal the iss claim of the tokens.
                            pattern: ^https://.+
                            type: string
                          requiredClaims:
                            additionalProperties:
                              type: string
                            description: RequiredClaims are claims that a token must
                              have, with these values.
                            type: object
                          usernameClaim:
                            description: 'The token claim to use as the user name.
                              Default: sub.'
                            type: string
                          usernamePrefix:
                            description: 'The prefix for user names, or "-" for no
                              prefix. Default: "<issuerURL>#", or no prefix if usernameClaim
                              is email.'
                            type: string
                        required:
                        - clientID
                        - issuerURL
                        type: object
                      version:
                        description: |-
                          The minimum Kubernetes version, such as "1.34" or "1.34.2". If Gardener's maintenance upgrades the cluster, the provider
                          keeps the newer version. If you omit the patch level or the whole field, Gardener picks its newest matching version
                          once.
                        pattern: ^(v?[0-9]+\.[0-9]+(\.[0-9]+)?)?$
                        type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to set on the Shoot object in Gardener.
                    type: object
                  maintenance:
                    description: Sets Gardener's daily maintenance window, and which
                      versions Gardener updates automatically.
                    properties:
                      autoUpdate:
                        description: |-
                          Says which versions Gardener updates automatically during the maintenance window. Gardener updates an expired version
                          regardless of these settings.
                        properties:
                          kubernetesVersion:
                            description: 'If true, Gardener''s maintenance updates
                              Kubernetes to the newest patch release. Default: true.'
                            type: boolean
                          machineImageVersion:
                            description: 'If true, Gardener''s maintenance updates
                              the machine images of the worker pools. Default: true,
                              if the Shoot has workers.'
                            type: boolean
                        type: object
                      timeWindow:
                        description: 'TimeWindow is the daily maintenance window.
                          Default: 030000+0000 to 040000+0000.'
                        properties:
                          begin:
                            description: The start of the maintenance window, as HHMMSS
                              and a UTC offset, such as 220000+0100.
                            pattern: ^[0-9]{6}[+-][0-9]{4}$
                            type: string
                          end:
                            description: The end of the maintenance window, as HHMMSS
                              and a UTC offset, such as 230000+0100.
                            pattern: ^[0-9]{6}[+-][0-9]{4}$
                            type: string
                        required:
                        - begin
                        - end
                        type: object
                    type: object
                  networking:
                    description: Networking sets the network plugin and the address
                      ranges.
                    properties:
                      nodes:
                        description: 'Nodes is the CIDR of the nodes. Default: provider.networkCIDR.'
                        type: string
                      pods:
                        description: 'The CIDR of the pod network. It cannot be changed.
                          Default: a range that the seed supplies.'
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: networking.pods is immutable
                          rule: size(oldSelf) == 0 || size(self) == 0 || self == oldSelf
                      services:
                        description: 'The CIDR of the Service network. It cannot be
                          changed. Default: a range that the seed supplies.'
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: networking.services is immutable
                          rule: size(oldSelf) == 0 || size(self) == 0 || self == oldSelf
                      type:
                        description: Type is the network plugin, such as calico or
                          cilium. A Shoot with workers needs it. It cannot be changed.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: networking.type is immutable
                          rule: size(oldSelf) == 0 || size(self) == 0 || self == oldSelf
                    type: object
                  provider:
                    description: Provider sets the cloud and the worker pools.
                    properties:
                      controlPlaneConfig:
                        description: |-
                          The ControlPlaneConfig of Gardener's extension for the cloud. If it is omitted or empty, the provider generates it for
                          aws, azure and gcp. Keys that others add to it in Gardener are kept.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      infrastructureConfig:
                        description: |-
                          The InfrastructureConfig of Gardener's extension for the cloud. If it is omitted or empty, the provider generates it for
                          aws, azure and gcp. Keys that others add to it in Gardener are kept.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      networkCIDR:
                        description: 'The CIDR of the AWS VPC or Azure VNet, if the
                          provider generates infrastructureConfig. Default: networking.nodes.'
                        type: string
                      type:
                        description: 'The cloud provider: aws, azure, gcp, or any
                          other type that your Gardener installation supports. It
                          cannot be changed.'
                        maxLength: 253
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: provider.type is immutable
                          rule: self == oldSelf
                      workers:
                        description: |-
                          The worker pools. A Shoot that is created without workers can never get any. A pool that you remove from this list is
                          deleted, and a pool that was never in the list is left alone.
                        items:
                          description: ShootWorker is a pool of like nodes.
                          properties:
                            labels:
                              additionalProperties:
                                type: string
                              description: Labels to set on the pool's nodes.
                              type: object
                            machine:
                              description: The machine type, CPU architecture and
                                operating system image of the pool's nodes.
                              properties:
                                architecture:
                                  description: |-
                                    The CPU architecture of the nodes. Gardener derives it from the machine type only for a new pool, so set it when you
                                    move an existing pool to another architecture.
                                  enum:
                                  - amd64
                                  - arm64
                                  type: string
                                image:
                                  description: 'The operating system image of the
                                    nodes. Default: the first machine image in the
                                    cloud profile.'
                                  properties:
                                    name:
                                      description: Name of a machine image of the
                                        cloud profile.
                                      minLength: 1
                                      type: string
                                    version:
                                      description: |-
                                        The minimum version of the machine image. If Gardener's maintenance updates the image, the provider keeps the newer
                                        version; lowering this field rolls the pool back. For a partial or omitted version, Gardener picks its newest match
                                        once.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type:
                                  description: Type is a machine type of the cloud
                                    profile.
                                  minLength: 1
                                  type: string
                              required:
                              - type
                              type: object
                            maxSurge:
                              anyOf:
                              - type: integer
                              - type: string
                              description: 'MaxSurge is how many extra nodes a rolling
                                update may add: a number, or a percentage such as
                                25%.'
                              pattern: ^[0-9]+%$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: maxSurge must be a number from 0, or a percentage
                                rule: self.endsWith('%') || self >= 0 && self <= 2147483647
                            maxUnavailable:
                              anyOf:
                              - type: integer
                              - type: string
                              description: 'MaxUnavailable is how many nodes may be
                                unavailable during a rolling update: a number, or
                                a percentage such as 25%.'
                              pattern: ^[0-9]+%$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: maxUnavailable must be a number from 0, or
                                  a percentage
                                rule: self.endsWith('%') || self >= 0 && self <= 2147483647
                            maximum:
                              description: The maximum number of nodes to which the
                                autoscaler may scale the pool.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            minimum:
                              description: The minimum number of nodes in the pool,
                                across all of its zones.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            name:
                              description: Name of the pool.
                              maxLength: 15
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            taints:
                              description: Taints to set on the pool's nodes.
                              items:
                                description: ShootTaint keeps pods that do not tolerate
                                  it off a node.
                                properties:
                                  effect:
                                    description: The effect of the taint on pods that
                                      do not tolerate it.
                                    enum:
                                    - NoSchedule
                                    - PreferNoSchedule
                                    - NoExecute
                                    type: string
                                  key:
                                    description: Key of the taint.
                                    minLength: 1
                                    type: string
                                  value:
                                    description: Value of the taint.
                                    type: string
                                required:
                                - effect
                                - key
                                type: object
                              type: array
                            volume:
                              description: The root disk of each node. On aws, azure
                                and gcp it is required, including its type.
                              properties:
                                size:
                                  description: The size of each node's root disk,
                                    such as 50Gi.
                                  minLength: 1
                                  type: string
                                type:
                                  description: Type is a volume type of the cloud
                                    profile.
                                  type: string
                              required:
                              - size
                              type: object
                            zones:
                              description: The availability zones of the pool's nodes.
                                On aws, azure and gcp you can add zones, but not remove
                                them.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: set
                          required:
                          - machine
                          - maximum
                          - minimum
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: minimum must not be above maximum
                            rule: self.minimum <= self.maximum
                        maxItems: 500
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                  purpose:
                    description: The Shoot's purpose, from which Gardener derives
                      its monitoring and priority. Gardener's default is evaluation.
                    enum:
                    - evaluation
                    - testing
                    - development
                    - production
                    - infrastructure
                    type: string
                  region:
                    description: Region of the cloud, as the cloud profile lists it.
                      It cannot be changed.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: region is immutable
                      rule: self == oldSelf
                  secretBindingName:
                    description: |-
                      The project's SecretBinding for the cloud account, as an alternative to credentialsBindingName. Gardener accepts it only
                      up to Kubernetes 1.33.
                    type: string
                  seedName:
                    description: |-
                      SeedName picks the seed that hosts the control plane. Only a garden's operators may set it;
                      a project member uses seedSelector.
                    type: string
                  seedSelector:
                    description: |-
                      SeedSelector limits the seeds that Gardener chooses from. Each seed has the label
                      name.seed.gardener.cloud/<its name>: "true".
                    properties:
                      matchExpressions:
                        description: Matches only seeds whose labels meet all of these
                          requirements.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Matches only seeds that have all of these labels.
                        type: object
                      providerTypes:
                        description: |-
                          The cloud provider types that the seed may have, to allow a seed on a different cloud than the Shoot. "*" allows any
                          type.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set credentialsBindingName or secretBindingName, not both
                  rule: '!(has(self.credentialsBindingName) && size(self.credentialsBindingName)
                    > 0 && has(self.secretBindingName) && size(self.secretBindingName)
                    > 0)'
                - message: set seedName or seedSelector, not both
                  rule: '!(has(self.seedName) && size(self.seedName) > 0 && has(self.seedSelector))'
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
            - message: forProvider needs region, cloudProfile and provider.type, unless
                managementPolicies leaves out Create
              rule: '!self.managementPolicies.exists(p, p == ''*'' || p == ''Create'')
                || has(self.forProvider) && has(self.forProvider.region) && has(self.forProvider.cloudProfile)
                && has(self.forProvider.provider) && has(self.forProvider.provider.type)'
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                reason: Pending
                status: Unknown
                type: Ready
            description: Status reports the Shoot's last operation and health in Gardener.
            properties:
              atProvider:
                description: The state of the Shoot, as the provider last observed
                  it in Gardener.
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
                  errorCodes:
                    description: Gardener's error codes for the Shoot's last operation,
                      such as ERR_INFRA_QUOTA_EXCEEDED.
                    items:
                      type: string
                    type: array
                  generation:
                    description: Generation of Gardener's Shoot.
                    format: int64
                    type: integer
                  health:
                    additionalProperties:
                      type: string
                    description: 'Maps each of Gardener''s health checks, such as
                      EveryNodeReady, to its status: True, False, Progressing or Unknown.'
                    type: object
                  hibernated:
                    description: True once the cluster has finished hibernating, and
                      until it has finished waking up.
                    type: boolean
                  kubernetesVersion:
                    description: KubernetesVersion is the full version in Gardener's
                      spec, which maintenance may have raised.
                    type: string
                  lastOperation:
                    description: The operation that Gardener is running on the Shoot,
                      or ran last.
                    properties:
                      description:
                        description: Gardener's description of the operation's progress
                          or error.
                        type: string
                      progress:
                        description: The progress of the operation, in percent.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      state:
                        description: |-
                          The state of the operation: Pending, Processing, Succeeded, Error, Failed or Aborted. Gardener retries after Error, but
                          after Failed only if the cause was a rate limit.
                        type: string
                      type:
                        description: 'The type of the operation: Create, Reconcile,
                          Delete, Migrate, LiveMigrate or Restore.'
                        type: string
                    type: object
                  needsApproval:
                    description: |-
                      True once the Gardener project's dual approval rule has blocked the Shoot's deletion. Another project member must then
                      confirm the deletion in Gardener.
                    type: boolean
                  normalized:
                    description: |-
                      For the provider's own use: digests of the values that Gardener rewrote when it stored them, so that they do not count
                      as drift. If the digests are lost, the provider sends those values once more.
                    type: string
                  rolledOut:
                    description: |-
                      For the provider's own use: identifies the provider's last change that Gardener finished rolling out, so that Ready
                      stays true during Gardener's routine reconciliations. If the value is lost, Ready waits for the running operation.
                    type: string
                  seedName:
                    description: SeedName is the seed that hosts the control plane.
                    type: string
                  technicalID:
                    description: TechnicalID names the Shoot's namespace on its seed,
                      and its resources in the cloud.
                    type: string
                  uid:
                    description: UID of Gardener's Shoot.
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
