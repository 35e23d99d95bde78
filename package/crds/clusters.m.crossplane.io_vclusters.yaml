---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: vclusters.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: VCluster
    listKind: VClusterList
    plural: vclusters
    singular: vcluster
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
    - jsonPath: .status.atProvider.chartVersion
      name: CHART
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.atProvider.namespace
      name: HOST-NAMESPACE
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
        description: A VCluster is a virtual cluster, installed on a host cluster
          with the vcluster CLI.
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
            description: Spec says what to install, and where.
            properties:
              forProvider:
                default: {}
                description: ForProvider holds the virtual cluster's own settings.
                properties:
                  chart:
                    description: 'Chart to install. Default: the one that the CLI
                      carries.'
                    properties:
                      localDir:
                        description: LocalDir is a chart's folder under the provider's
                          --chart-root.
                        maxLength: 255
                        pattern: ^(\w[-+.\w]*(/\w[-+.\w]*)*)?$
                        type: string
                      name:
                        description: 'Name of the chart. Default: vcluster.'
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      repository:
                        description: 'Repository is the http or https URL of a Helm
                          repository, without credentials. Default: the CLI''s.'
                        maxLength: 2048
                        pattern: ^(https?://[^\s/@]+(/\S*)?)?$
                        type: string
                      version:
                        description: |-
                          Version of the chart, such as 0.36.1. Default: the installed one; for a first install, the newest
                          in the repository, or with no repository the CLI's own.
                        maxLength: 64
                        pattern: ^(v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?)?$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'set localDir alone: a local chart has its own name
                        and version'
                      rule: '!(has(self.localDir) && size(self.localDir) > 0 && (has(self.name)
                        && size(self.name) > 0 || has(self.version) && size(self.version)
                        > 0 || has(self.repository) && size(self.repository) > 0))'
                  createNamespace:
                    default: true
                    description: CreateNamespace creates that namespace if it is missing.
                      When false, the virtual cluster waits for it.
                    type: boolean
                  disableIngressSync:
                    description: 'DisableIngressSync keeps Ingresses off the host;
                      false turns their sync on. Default: the chart''s.'
                    type: boolean
                  distro:
                    description: |-
                      Distro cannot be changed. k3s needs a CLI and chart before 0.33, and k0s before 0.26.
                      Default: that of the installed release, else k8s.
                    enum:
                    - k8s
                    - k3s
                    - k0s
                    type: string
                  expose:
                    description: Expose puts the API server behind a LoadBalancer
                      Service.
                    type: boolean
                  exposeLocal:
                    description: ExposeLocal puts the API server behind a NodePort
                      Service.
                    type: boolean
                  host:
                    description: 'Host is the cluster to install on. It cannot be
                      changed. Default: the vcluster block of the provider config.'
                    properties:
                      context:
                        description: Context is the kubeconfig context to use. It
                          defaults to the current one, or the only one.
                        maxLength: 1024
                        type: string
                      ref:
                        description: Ref names a cluster resource or a ClusterAccess,
                          whose connection secret is used.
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
                            description: Namespace of a ClusterAccess whose shareWith
                              lists this one. It defaults to this namespace.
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
                      selector:
                        description: Selector matches Shoots, RKE1Clusters, RKE2Clusters,
                          VClusters and ExternalClusters in this namespace.
                        properties:
                          matchControllerRef:
                            description: |-
                              MatchControllerRef matches only resources with the same controller as this one,
                              such as those composed for the same composite resource.
                            type: boolean
                          matchExpressions:
                            description: MatchExpressions are requirements that the
                              labels of a cluster resource must all meet.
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
                            description: MatchLabels are labels that a cluster resource
                              must all have.
                            maxProperties: 64
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of ref, secretRef and selector
                      rule: '(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1 :
                        0) + (has(self.selector) ? 1 : 0) == 1'
                  isolate:
                    description: Isolate enforces baseline Pod Security, and adds
                      a resource quota, a limit range and network policies.
                    type: boolean
                  kubernetesVersion:
                    description: |-
                      KubernetesVersion with its patch level, such as v1.34.1. It never goes down, or skips a minor version.
                      Default: the one that was last set, else the chart's.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: 'is the tag of an image and must have its patch level:
                        in place of v1.34, write v1.34.0 or a later patch release'
                      rule: self.matches('^(v?[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.-]+)?)?$')
                  maxPods:
                    description: 'MaxPods sizes the quota of isolate so that it admits
                      this many pods besides vcluster''s own. Default: the chart''s
                      quota.'
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  namespace:
                    description: 'Namespace on the host. It cannot be changed. Default:
                      one of its own, made of this resource''s namespace and name.'
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  onDelete:
                    description: OnDelete governs the virtual cluster's deletion.
                    properties:
                      abandonAfter:
                        description: |-
                          AbandonAfter is how long a deletion waits for a cluster that is asleep, unreachable or without
                          credentials, such as 30m. It then finishes, with an event that lists what was left. Default: never.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 30m or 2h, and not negative
                          rule: duration(self) >= duration('0s')
                      deleteNamespace:
                        description: DeleteNamespace also deletes the host namespace
                          with all that is in it, if this resource created it.
                        type: boolean
                      keepPVC:
                        description: KeepPVC keeps the volume claims of the control
                          plane and of the applications.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'set deleteNamespace or keepPVC, not both: the volume
                        claims are in that namespace'
                      rule: '!(has(self.deleteNamespace) && self.deleteNamespace &&
                        has(self.keepPVC) && self.keepPVC)'
                  paused:
                    description: Paused stops the control plane and its pods, and
                      keeps its data.
                    type: boolean
                  server:
                    description: |-
                      Server is the address to publish, such as https://dev.example.com; its host joins the serving certificate.
                      Default: the exposed address, else the Service's name inside the host.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must be an address such as https://dev.example.com
                        or https://192.0.2.7:8443
                      rule: self.matches('^(https://([A-Za-z0-9][-A-Za-z0-9.]*|[[][0-9A-Fa-f:.]+[]])(:[0-9]{1,5})?/?)?$')
                  values:
                    description: Values is the last layer.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: 'ValuesFrom are layers of chart values, in order:
                      maps merge, null removes a key, and anything else replaces.'
                    items:
                      description: ValuesSource is one layer of values, as YAML or
                        JSON.
                      properties:
                        configMapRef:
                          description: ConfigMapRef reads the values from a ConfigMap.
                            The key defaults to values.yaml.
                          properties:
                            key:
                              description: Key to read. The field that holds this
                                reference states the default.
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
                        inline:
                          description: Inline holds the values as text, which keeps
                            nulls and large integers exact.
                          type: string
                        optional:
                          description: Optional skips this layer while the object
                            or its key does not exist.
                          type: boolean
                        secretRef:
                          description: SecretRef reads the values from a Secret. The
                            key defaults to values.yaml.
                          properties:
                            key:
                              description: Key to read. The field that holds this
                                reference states the default.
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
                        targetPath:
                          description: |-
                            TargetPath makes the source's text, unparsed, the one value at this path, such as db.password.
                            In a key, put a backslash before a dot, a bracket or a backslash. The path cannot lead into a list.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: must be keys joined by dots, such as db.password,
                              with no list index; in a key, put a backslash before
                              a dot, a bracket or a backslash
                            rule: self.matches(r'^(([^][.\\]|\\[][.\\])+(\.([^][.\\]|\\[][.\\])+)*)?$')
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of inline, configMapRef and secretRef
                        rule: '(has(self.inline) ? 1 : 0) + (has(self.configMapRef)
                          ? 1 : 0) + (has(self.secretRef) ? 1 : 0) == 1'
                    maxItems: 100
                    type: array
                type: object
                x-kubernetes-validations:
                - message: 'host is immutable: make a new VCluster for another host'
                  rule: has(self.host) == has(oldSelf.host) && (!has(self.host) ||
                    self.host == oldSelf.host)
                - message: 'namespace is immutable: make a new VCluster for another
                    namespace'
                  rule: '(has(self.__namespace__) ? self.__namespace__ : "") == (has(oldSelf.__namespace__)
                    ? oldSelf.__namespace__ : "")'
                - message: 'distro is immutable: make a new VCluster for another distro'
                  rule: '(has(self.distro) ? self.distro : ''k8s'') == (has(oldSelf.distro)
                    ? oldSelf.distro : ''k8s'')'
                - message: set expose or exposeLocal, not both
                  rule: '!(has(self.expose) && self.expose && has(self.exposeLocal)
                    && self.exposeLocal)'
                - message: 'maxPods sizes the quota of isolate: set isolate to true'
                  rule: '!has(self.maxPods) || has(self.isolate) && self.isolate'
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
            description: Status says what is on the host.
            properties:
              atProvider:
                description: AtProvider is what was last seen there.
                properties:
                  backingStore:
                    description: BackingStore is where that rollout keeps its data,
                      such as database.embedded. It is empty for a store without a
                      volume.
                    type: string
                  chartVersion:
                    description: ChartVersion is the version of the installed chart.
                    type: string
                  created:
                    description: Created is when the release was first installed.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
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
                  kubernetesVersion:
                    description: KubernetesVersion is the version that the control
                      plane last rolled out.
                    type: string
                  namespace:
                    description: Namespace on the host.
                    type: string
                  phase:
                    description: Phase is Pending, Running (a replica is ready), Paused,
                      or Failed (the last revision failed and no replica is ready).
                    type: string
                  revision:
                    description: Revision is the number of the release's latest Helm
                      revision.
                    format: int64
                    type: integer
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
