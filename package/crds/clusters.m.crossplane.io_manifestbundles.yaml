---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: manifestbundles.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: ManifestBundle
    listKind: ManifestBundleList
    plural: manifestbundles
    singular: manifestbundle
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
    - jsonPath: .status.atProvider.objects
      name: OBJECTS
      type: integer
    - jsonPath: .status.atProvider.healthy
      name: HEALTHY
      type: integer
    - jsonPath: .status.atProvider.revision
      name: REVISION
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: MESSAGE
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ManifestBundle keeps templated manifests applied on a cluster.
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
            description: Spec says what to keep applied, and where.
            properties:
              forProvider:
                description: ForProvider holds the bundle's own settings.
                properties:
                  cluster:
                    description: Cluster is where the objects are applied. It cannot
                      be changed.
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
                    - message: 'cluster is immutable: make a new ManifestBundle for
                        another cluster'
                      rule: self == oldSelf
                    - message: set exactly one of ref, secretRef and selector
                      rule: '(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1 :
                        0) + (has(self.selector) ? 1 : 0) == 1'
                  createNamespace:
                    description: CreateNamespace creates that namespace while it is
                      missing. The bundle never deletes it.
                    type: boolean
                  dependsOn:
                    description: |-
                      DependsOn names bundles of this namespace that must be Ready before this one applies a revision.
                      If they are deleted together with this one, they go last.
                    items:
                      description: BundleReference names a ManifestBundle in the same
                        namespace.
                      properties:
                        name:
                          description: Name of the ManifestBundle.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  existing:
                    default: Share
                    description: |-
                      Existing says what to do with an object that is already there. Share applies over it and never
                      deletes it, TakeOver makes it this bundle's, and Refuse reports it and leaves it alone.
                    enum:
                    - Share
                    - TakeOver
                    - Refuse
                    type: string
                  ignoreFields:
                    description: IgnoreFields are set when an object is created, and
                      keep their live value from then on.
                    items:
                      description: IgnoreRule names fields that are left to others
                        once their object exists.
                      properties:
                        group:
                          description: 'Group of the objects. Default: any.'
                          type: string
                        kind:
                          description: 'Kind of the objects. Default: any.'
                          type: string
                        name:
                          description: 'Name of the objects. Default: any.'
                          type: string
                        namespace:
                          description: 'Namespace of the objects. Default: any.'
                          type: string
                        paths:
                          description: Paths are JSON pointers, such as /spec/replicas.
                            In a key, / is written ~1 and ~ is written ~0.
                          items:
                            pattern: ^(/([^/~]|~[01])+)+$
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - paths
                      type: object
                    maxItems: 1000
                    type: array
                  listMerge:
                    default: Replace
                    description: ListMerge says whether a list in a later layer replaces
                      an earlier one or is appended to it.
                    enum:
                    - Replace
                    - Append
                    type: string
                  namespace:
                    description: 'Namespace is given to namespaced objects that name
                      none, and to templates as .namespace. Default: default.'
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                  onDelete:
                    description: OnDelete governs the bundle's own deletion.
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
                    type: object
                  patches:
                    description: Patches change the objects of every source, in order,
                      before they are applied.
                    items:
                      description: ManifestPatch changes rendered objects.
                      properties:
                        patch:
                          description: Patch is a template that gives a strategic-merge
                            patch, or a list of JSON patch operations.
                          minLength: 1
                          type: string
                        target:
                          description: 'Target selects the objects. Default: the object
                            that the patch names by kind and name, or else every object.'
                          properties:
                            group:
                              description: 'Group of the objects. Default: any.'
                              type: string
                            kind:
                              description: 'Kind of the objects. Default: any.'
                              type: string
                            labelSelector:
                              description: 'LabelSelector is a selector as kubectl
                                takes it, such as tier=web. Default: any labels.'
                              type: string
                            name:
                              description: 'Name of the objects. Default: any.'
                              type: string
                            namespace:
                              description: 'Namespace of the objects. Default: any.'
                              type: string
                          type: object
                      required:
                      - patch
                      type: object
                    maxItems: 1000
                    type: array
                  prune:
                    description: Prune governs the deletion of objects that have left
                      the render.
                    properties:
                      allowEmpty:
                        description: AllowEmpty lets an empty render remove everything
                          without an approval.
                        type: boolean
                      enabled:
                        default: true
                        description: Enabled deletes them. When false they stay on
                          the cluster, and in the inventory, until the bundle is deleted.
                        type: boolean
                      maxPercent:
                        description: MaxPercent is the largest share of the bundle's
                          objects that a prune removes without an approval.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  snapshot:
                    description: |-
                      Snapshot is set by a ManifestBundleSet on its bundles. They read their ConfigMaps, Secrets,
                      downloads and long inline templates from that snapshot, as they were when it was taken.
                    properties:
                      name:
                        description: Name of the Secret.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  templates:
                    description: 'Templates are the sources of the objects: Go templates
                      with Sprig, plain manifests, kustomizations and Helm charts.'
                    items:
                      description: TemplateSource is one source of manifests. It is
                        read as a Go template, unless it sets raw, kustomize or helm,
                        or is a chart.
                      properties:
                        chart:
                          description: Chart downloads a Helm chart from a chart repository
                            or a registry.
                          properties:
                            insecure:
                              description: Insecure allows plain HTTP. It does not
                                turn off the check of a certificate.
                              type: boolean
                            name:
                              description: Name of the chart.
                              maxLength: 253
                              minLength: 1
                              type: string
                            repository:
                              description: Repository is an https:// or oci:// address
                                without a user name or password, and without the chart's
                                name.
                              maxLength: 4096
                              pattern: ^(https?|oci)://[^/?#@\s]+([/?#].*)?$
                              type: string
                            secretRef:
                              description: SecretRef names a Secret that holds username
                                and password, token, or .dockerconfigjson; and optionally
                                ca.crt.
                              properties:
                                name:
                                  description: Name of the Secret.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            version:
                              description: 'Version is a version or a range, such
                                as 1.2.x. Default: the newest that is no pre-release.'
                              maxLength: 253
                              type: string
                          required:
                          - name
                          - repository
                          type: object
                          x-kubernetes-validations:
                          - message: 'plain HTTP needs insecure: true'
                            rule: '!self.repository.startsWith(''http://'') || has(self.insecure)
                              && self.insecure'
                        configMapRef:
                          description: ConfigMapRef reads one key of a ConfigMap,
                            or with no key all of them in sorted order. A *.gz key
                            and an archive are unpacked.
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
                        helm:
                          description: Helm renders the source as a Helm chart.
                          properties:
                            releaseName:
                              description: 'ReleaseName is the chart''s .Release.Name.
                                Default: the bundle''s name.'
                              maxLength: 53
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                              type: string
                            skipSchema:
                              description: SkipSchema does not check the values against
                                the chart's values.schema.json.
                              type: boolean
                            values:
                              description: 'Values is a template that gives the chart''s
                                values as YAML. Default: the chart gets the bundle''s
                                values.'
                              type: string
                          type: object
                        http:
                          description: HTTP downloads a file or a .tar.gz archive.
                          properties:
                            insecure:
                              description: Insecure allows plain HTTP. It does not
                                turn off the check of a certificate.
                              type: boolean
                            secretRef:
                              description: SecretRef names a Secret that holds username
                                and password, token, or .dockerconfigjson; and optionally
                                ca.crt.
                              properties:
                                name:
                                  description: Name of the Secret.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            sha256:
                              description: SHA256 is the digest that the download
                                must have, in hex.
                              pattern: ^([0-9a-fA-F]{64})?$
                              type: string
                            url:
                              description: URL is an https:// address without a user
                                name or password.
                              maxLength: 4096
                              pattern: ^https?://[^/?#@\s]+([/?#].*)?$
                              type: string
                          required:
                          - url
                          type: object
                          x-kubernetes-validations:
                          - message: 'plain HTTP needs insecure: true'
                            rule: '!self.url.startsWith(''http://'') || has(self.insecure)
                              && self.insecure'
                        inline:
                          description: Inline holds the text itself.
                          type: string
                        keep:
                          description: Keep marks this source's objects as never to
                            be deleted, unless their keep annotation says otherwise.
                          type: boolean
                        kustomize:
                          description: Kustomize builds the source with Kustomize.
                          type: boolean
                        oci:
                          description: OCI pulls an artifact from a registry.
                          properties:
                            insecure:
                              description: Insecure allows plain HTTP. It does not
                                turn off the check of a certificate.
                              type: boolean
                            reference:
                              description: Reference is a repository with a tag or
                                a digest, such as registry.example.com/addons:v3.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            secretRef:
                              description: SecretRef names a Secret that holds username
                                and password, token, or .dockerconfigjson; and optionally
                                ca.crt.
                              properties:
                                name:
                                  description: Name of the Secret.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - reference
                          type: object
                        optional:
                          description: Optional skips this source while the object
                            or its key does not exist.
                          type: boolean
                        path:
                          description: 'Path names a folder or a file within an archive.
                            Default: its top folder.'
                          maxLength: 1024
                          type: string
                        raw:
                          description: Raw takes the text as it is, not as a template.
                          type: boolean
                        recreate:
                          description: |-
                            Recreate lets this source's objects be deleted and created again when an immutable
                            field changes, unless their recreate annotation says otherwise.
                          type: boolean
                        refresh:
                          description: 'Refresh is how often a moving tag, address
                            or version range is followed, such as 10m. Default: never.'
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 10m, and more than
                              zero
                            rule: duration(self) > duration('0s')
                        secretRef:
                          description: SecretRef reads a Secret as configMapRef reads
                            a ConfigMap.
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
                        wave:
                          description: Wave is the wave of this source's objects that
                            have no wave annotation.
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of inline, configMapRef, secretRef,
                          http, oci and chart
                        rule: '(has(self.inline) ? 1 : 0) + (has(self.configMapRef)
                          ? 1 : 0) + (has(self.secretRef) ? 1 : 0) + (has(self.http)
                          ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.chart) ?
                          1 : 0) == 1'
                      - message: set at most one of raw, kustomize and helm; chart
                          implies helm
                        rule: '(has(self.raw) && self.raw ? 1 : 0) + (has(self.kustomize)
                          && self.kustomize ? 1 : 0) + (has(self.helm) || has(self.chart)
                          ? 1 : 0) <= 1'
                      - message: inline is one file, so it takes neither helm nor
                          path
                        rule: '!has(self.inline) || !(has(self.helm) || has(self.path))'
                      - message: refresh needs http, oci or chart
                        rule: '!has(self.refresh) || has(self.http) || has(self.oci)
                          || has(self.chart)'
                      - message: only a configMapRef or secretRef can be optional
                        rule: '!(has(self.optional) && self.optional) || !(has(self.http)
                          || has(self.oci) || has(self.chart))'
                    maxItems: 1000
                    type: array
                  timeout:
                    description: 'Timeout is how long a revision may take to become
                      healthy, such as 10m. After that the bundle is Failed. Default:
                      none.'
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 10m, and more than zero
                      rule: duration(self) > duration('0s')
                  values:
                    description: Values is the last layer. Clients may drop a null
                      or round a huge integer here; an inline layer keeps both.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: 'ValuesFrom are layers of values, in order: maps
                      merge, null removes a key, and anything else replaces.'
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
                  wait:
                    default: true
                    description: Wait makes Ready wait until every object is healthy.
                    type: boolean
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
            description: Status says how far that has come.
            properties:
              atProvider:
                description: AtProvider is what was seen on the cluster.
                properties:
                  cluster:
                    description: |-
                      Cluster is the target cluster, such as Shoot/prod, Secret/prod-kubeconfig or ClusterAccess/platform/shop.
                      For a selector it is the cluster that has matched.
                    type: string
                  generated:
                    description: Generated is set if the bundle keeps generated values.
                    properties:
                      certificates:
                        description: Certificates are the 20 generated certificates
                          that expire first, in that order.
                        items:
                          description: GeneratedCertificate is a certificate that
                            a chart has generated.
                          properties:
                            expiresAt:
                              description: ExpiresAt is when it expires.
                              format: date-time
                              pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                              type: string
                            key:
                              description: Key of the Secret that holds it. Remove
                                that key to have it made anew.
                              type: string
                          required:
                          - expiresAt
                          - key
                          type: object
                        type: array
                      secretName:
                        description: SecretName names the Secret, in the bundle's
                          namespace.
                        type: string
                    required:
                    - secretName
                    type: object
                  healthy:
                    description: Healthy is the number of those that are applied and
                      healthy.
                    type: integer
                  inputDigest:
                    description: |-
                      InputDigest covers the spec's templates, values and patches as they were last rendered. It is set only if the
                      render depends on more than those, so that the bundles which depend on this one cannot repeat it.
                    type: string
                  inventory:
                    description: |-
                      Inventory lists the objects that the bundle has applied or is about to, compressed.
                      If it is lost it is rebuilt from the cluster.
                    type: string
                  lastHealthyRevision:
                    description: LastHealthyRevision is the latest revision of which
                      every object was applied and healthy.
                    type: string
                  objects:
                    description: Objects is the number of objects in the render.
                    type: integer
                  plan:
                    description: Plan lists the changes that are not yet made. With
                      managementPolicies [Observe] it is a preview.
                    properties:
                      changes:
                        description: Changes are the first 50 of them, and the objects
                          that are kept from a prune.
                        items:
                          description: PlannedChange is what is to happen to one object.
                            It never holds a field's value.
                          properties:
                            action:
                              description: Action is Create, Update, Delete or Keep.
                              type: string
                            kind:
                              description: Kind of the object.
                              type: string
                            message:
                              description: Message says what holds the change up,
                                and whether a take-over makes the object deletable.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object.
                              type: string
                            paths:
                              description: Paths are the first 10 fields that an update
                                changes, as JSON pointers.
                              items:
                                type: string
                              type: array
                          required:
                          - action
                          - kind
                          - name
                          type: object
                        type: array
                      create:
                        description: Create is the number of objects to create.
                        type: integer
                      delete:
                        description: Delete is the number of objects to prune.
                        type: integer
                      takeOver:
                        description: TakeOver is the number of updates that make the
                          bundle the owner of an object, which it may delete from
                          then on.
                        type: integer
                      update:
                        description: Update is the number of objects to change.
                        type: integer
                    required:
                    - create
                    - delete
                    - update
                    type: object
                  polledKinds:
                    description: PolledKinds cannot be watched with the cluster's
                      credential, so their drift is seen only at each poll.
                    items:
                      type: string
                    type: array
                  revision:
                    description: Revision is a digest of the render.
                    type: string
                  rollout:
                    description: Rollout says since when a revision has not been healthy.
                      It is set only while timeout is counting.
                    properties:
                      revision:
                        description: Revision that is being rolled out.
                        type: string
                      since:
                        description: Since is when the timeout began to count.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                    required:
                    - revision
                    - since
                    type: object
                  shared:
                    description: Shared is the number of objects that the bundle applies
                      but does not own, and so never deletes.
                    type: integer
                  sources:
                    description: Sources says what each http, oci and chart origin
                      has given.
                    items:
                      description: SourceObservation says what an origin has given.
                      properties:
                        digest:
                          description: Digest is that of the download, or of the artifact's
                            manifest.
                          type: string
                        name:
                          description: Name is the entry of templates, such as templates[2].
                          type: string
                        version:
                          description: Version is the chart's version, or the artifact's
                            tag.
                          type: string
                      required:
                      - digest
                      - name
                      type: object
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
