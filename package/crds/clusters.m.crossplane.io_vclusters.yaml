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
            description: Spec describes the virtual cluster, and the host cluster
              to install it on.
            properties:
              forProvider:
                default: {}
                description: The virtual cluster's host, chart and settings. A field
                  that you set overrides the same setting in the chart values.
                properties:
                  chart:
                    description: 'The Helm chart to install. Default: the chart that
                      is built into the vcluster CLI.'
                    properties:
                      localDir:
                        description: The folder of a local chart to install, relative
                          to the folder in the provider's --chart-root flag.
                        maxLength: 255
                        pattern: ^(\w[-+.\w]*(/\w[-+.\w]*)*)?$
                        type: string
                      name:
                        description: 'Name of the chart. Default: vcluster.'
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      repository:
                        description: |-
                          The http or https URL of the chart's Helm repository, without credentials. Default: the vcluster CLI's default
                          repository.
                        maxLength: 2048
                        pattern: ^(https?://[^\s/@]+(/\S*)?)?$
                        type: string
                      version:
                        description: |-
                          The chart's version, such as 0.36.1. Default: the installed version. A first install takes the newest version in
                          chart.repository, or without a repository the vcluster CLI's own version.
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
                    description: |-
                      If true, the provider creates the virtual cluster's namespace on the host if it is missing. If false, the installation
                      waits until the namespace exists.
                    type: boolean
                  disableIngressSync:
                    description: |-
                      If true, Ingresses are not synced from the virtual cluster to the host cluster; if false, they are. Default: the chart's
                      setting.
                    type: boolean
                  distro:
                    description: |-
                      The Kubernetes distribution of the virtual cluster. It cannot be changed. k3s needs a vcluster CLI and chart before
                      0.33, and k0s before 0.26. Default: the installed release's distribution, or else k8s.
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
                    description: |-
                      The cluster on which the virtual cluster is installed. It cannot be changed. Default: the host in the provider config's
                      vcluster block.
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
                    - message: set exactly one of ref, secretRef and selector
                      rule: '(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1 :
                        0) + (has(self.selector) ? 1 : 0) == 1'
                  isolate:
                    description: Isolate enforces baseline Pod Security, and adds
                      a resource quota, a limit range and network policies.
                    type: boolean
                  kubernetesVersion:
                    description: |-
                      The virtual cluster's Kubernetes version with its patch level, such as v1.34.1. A downgrade, or an upgrade that skips a
                      minor version, is refused. Default: the version that was last set, or else the chart's default.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: 'is the tag of an image and must have its patch level:
                        in place of v1.34, write v1.34.0 or a later patch release'
                      rule: self.matches('^(v?[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.-]+)?)?$')
                  maxPods:
                    description: |-
                      How many pods the virtual cluster's resource quota admits, besides vcluster's own pods. It needs isolate: true. Default:
                      the chart's quota.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  namespace:
                    description: |-
                      The namespace on the host cluster in which the virtual cluster is installed. It cannot be changed. Default:
                      vcluster-<namespace>-<name>-<digest>, from this resource's namespace and name.
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  onDelete:
                    description: |-
                      Controls what deleting this resource removes from the host cluster, and how long the deletion waits for an unreachable
                      host.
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
                      deleteNamespace:
                        description: |-
                          If true, deleting this resource also deletes the host namespace and everything in it, provided that this resource
                          created the namespace and no other virtual cluster is in it.
                        type: boolean
                      keepPVC:
                        description: |-
                          If true, the PersistentVolumeClaims of the control plane and of the applications stay on the host when you delete this
                          resource.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: 'set deleteNamespace or keepPVC, not both: the volume
                        claims are in that namespace'
                      rule: '!(has(self.deleteNamespace) && self.deleteNamespace &&
                        has(self.keepPVC) && self.keepPVC)'
                  paused:
                    description: If true, the virtual cluster's control plane and
                      pods are stopped. Its data is kept.
                    type: boolean
                  server:
                    description: |-
                      The API server URL to publish in the kubeconfig, such as https://dev.example.com. Its host name is added to the serving
                      certificate. Default: the address at which the virtual cluster is exposed, or else its Service's name inside the host
                      cluster.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must be an address such as https://dev.example.com
                        or https://192.0.2.7:8443
                      rule: self.matches('^(https://([A-Za-z0-9][-A-Za-z0-9.]*|[[][0-9A-Fa-f:.]+[]])(:[0-9]{1,5})?/?)?$')
                  values:
                    description: Helm values for the chart, merged over valuesFrom.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: |-
                      Sources of Helm values for the chart, merged in order. Maps are merged, null removes a key of an earlier source, and any
                      other value replaces the earlier one.
                    items:
                      description: ValuesSource is one layer of values, as YAML or
                        JSON.
                      properties:
                        configMapRef:
                          description: ConfigMapRef reads the values from a ConfigMap.
                            The key defaults to values.yaml.
                          properties:
                            key:
                              description: The key to read from the Secret or ConfigMap.
                                For the default, see the description of the parent
                                field.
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
                          description: The values as YAML or JSON text. As text, nulls
                            and very large integers reach the provider unchanged.
                          type: string
                        optional:
                          description: If true, this source of values is skipped while
                            its ConfigMap, Secret or key does not exist.
                          type: boolean
                        secretRef:
                          description: SecretRef reads the values from a Secret. The
                            key defaults to values.yaml.
                          properties:
                            key:
                              description: The key to read from the Secret or ConfigMap.
                                For the default, see the description of the parent
                                field.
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
                            Sets the source's text, unparsed, as one string value at this path, such as db.password. In a key, put a backslash
                            before a dot, a bracket or a backslash. The path cannot lead into a list.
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
            description: Status reports the state of the virtual cluster's Helm release
              and control plane on the host cluster.
            properties:
              atProvider:
                description: The state of the virtual cluster, as the provider last
                  observed it on the host cluster.
                properties:
                  backingStore:
                    description: |-
                      Where the control plane stores its data, such as database.embedded. It is empty if the data has no persistent volume and
                      is lost with the pod.
                    type: string
                  chartVersion:
                    description: ChartVersion is the version of the installed chart.
                    type: string
                  created:
                    description: When the virtual cluster's Helm release was first
                      installed.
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
                    description: The Kubernetes version of the control plane's last
                      completed rollout.
                    type: string
                  namespace:
                    description: The namespace on the host cluster in which the virtual
                      cluster is installed.
                    type: string
                  phase:
                    description: |-
                      The state of the control plane: Pending, Running (a replica is ready), Paused, or Failed (the last Helm revision failed
                      and no replica is ready).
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
