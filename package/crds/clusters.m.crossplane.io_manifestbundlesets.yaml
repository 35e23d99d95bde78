---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: manifestbundlesets.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: ManifestBundleSet
    listKind: ManifestBundleSetList
    plural: manifestbundlesets
    singular: manifestbundleset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.phase
      name: PHASE
      type: string
    - jsonPath: .status.atProvider.stage
      name: STAGE
      type: string
    - jsonPath: .status.atProvider.clusters
      name: CLUSTERS
      type: integer
    - jsonPath: .status.atProvider.updated
      name: UPDATED
      type: integer
    - jsonPath: .status.atProvider.ready
      name: HEALTHY
      type: integer
    - jsonPath: .status.atProvider.failed
      name: FAILED
      type: integer
    - jsonPath: .status.atProvider.absent
      name: ABSENT
      type: integer
    - jsonPath: .status.atProvider.revision
      name: REVISION
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: MESSAGE
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ManifestBundleSet keeps one bundle applied on many clusters,
          and rolls each change out in stages.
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
            description: Spec says what to keep applied, on which clusters, and how
              a change reaches them.
            properties:
              forProvider:
                description: ForProvider holds the set's own settings.
                properties:
                  bundle:
                    description: Bundle is what each cluster gets. A change to it,
                      or to anything that it reads, is a new revision.
                    properties:
                      createNamespace:
                        description: CreateNamespace creates that namespace while
                          it is missing. The bundle never deletes it.
                        type: boolean
                      dependsOn:
                        description: |-
                          DependsOn names sets of this namespace that a cluster must have before it gets a revision of this one.
                          A name that no set has may be that of a ManifestBundle, which every cluster then waits for.
                        items:
                          description: BundleReference names a ManifestBundle in the
                            same namespace.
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
                        description: IgnoreFields are set when an object is created,
                          and keep their live value from then on.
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
                        description: ListMerge says whether a list in a later layer
                          replaces an earlier one or is appended to it.
                        enum:
                        - Replace
                        - Append
                        type: string
                      namespace:
                        description: 'Namespace is given to namespaced objects that
                          name none, and to templates as .namespace. Default: default.'
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      onDelete:
                        description: OnDelete governs the deletion of each bundle.
                          It is no part of a revision, so a change takes effect at
                          once.
                        properties:
                          abandonAfter:
                            description: |-
                              AbandonAfter is how long a deletion waits for a cluster that is asleep, unreachable or without
                              credentials, such as 30m. It then finishes, with an event that lists what was left. Default: never.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 30m or 2h, and not
                                negative
                              rule: duration(self) >= duration('0s')
                        type: object
                      patches:
                        description: Patches change the objects of every source, in
                          order, before they are applied.
                        items:
                          description: ManifestPatch changes rendered objects.
                          properties:
                            patch:
                              description: Patch is a template that gives a strategic-merge
                                patch, or a list of JSON patch operations.
                              minLength: 1
                              type: string
                            target:
                              description: 'Target selects the objects. Default: the
                                object that the patch names by kind and name, or else
                                every object.'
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
                                  description: 'Namespace of the objects. Default:
                                    any.'
                                  type: string
                              type: object
                          required:
                          - patch
                          type: object
                        maxItems: 1000
                        type: array
                      prune:
                        description: Prune governs the deletion of objects that have
                          left the render.
                        properties:
                          allowEmpty:
                            description: AllowEmpty lets an empty render remove everything
                              without an approval.
                            type: boolean
                          enabled:
                            default: true
                            description: Enabled deletes them. When false they stay
                              on the cluster, and in the inventory, until the bundle
                              is deleted.
                            type: boolean
                          maxPercent:
                            description: MaxPercent is the largest share of the bundle's
                              objects that a prune removes without an approval.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        type: object
                      templates:
                        description: 'Templates are the sources of the objects: Go
                          templates with Sprig, plain manifests, kustomizations and
                          Helm charts.'
                        items:
                          description: TemplateSource is one source of manifests.
                            It is read as a Go template, unless it sets raw, kustomize
                            or helm, or is a chart.
                          properties:
                            chart:
                              description: Chart downloads a Helm chart from a chart
                                repository or a registry.
                              properties:
                                insecure:
                                  description: Insecure allows plain HTTP. It does
                                    not turn off the check of a certificate.
                                  type: boolean
                                name:
                                  description: Name of the chart.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                repository:
                                  description: Repository is an https:// or oci://
                                    address without a user name or password, and without
                                    the chart's name.
                                  maxLength: 4096
                                  pattern: ^(https?|oci)://[^/?#@\s]+([/?#].*)?$
                                  type: string
                                secretRef:
                                  description: SecretRef names a Secret that holds
                                    username and password, token, or .dockerconfigjson;
                                    and optionally ca.crt.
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
                                rule: '!self.repository.startsWith(''http://'') ||
                                  has(self.insecure) && self.insecure'
                            configMapRef:
                              description: ConfigMapRef reads one key of a ConfigMap,
                                or with no key all of them in sorted order. A *.gz
                                key and an archive are unpacked.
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
                                  description: SkipSchema does not check the values
                                    against the chart's values.schema.json.
                                  type: boolean
                                values:
                                  description: 'Values is a template that gives the
                                    chart''s values as YAML. Default: the chart gets
                                    the bundle''s values.'
                                  type: string
                              type: object
                            http:
                              description: HTTP downloads a file or a .tar.gz archive.
                              properties:
                                insecure:
                                  description: Insecure allows plain HTTP. It does
                                    not turn off the check of a certificate.
                                  type: boolean
                                secretRef:
                                  description: SecretRef names a Secret that holds
                                    username and password, token, or .dockerconfigjson;
                                    and optionally ca.crt.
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
                                  description: URL is an https:// address without
                                    a user name or password.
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
                              description: Keep marks this source's objects as never
                                to be deleted, unless their keep annotation says otherwise.
                              type: boolean
                            kustomize:
                              description: Kustomize builds the source with Kustomize.
                              type: boolean
                            oci:
                              description: OCI pulls an artifact from a registry.
                              properties:
                                insecure:
                                  description: Insecure allows plain HTTP. It does
                                    not turn off the check of a certificate.
                                  type: boolean
                                reference:
                                  description: Reference is a repository with a tag
                                    or a digest, such as registry.example.com/addons:v3.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                secretRef:
                                  description: SecretRef names a Secret that holds
                                    username and password, token, or .dockerconfigjson;
                                    and optionally ca.crt.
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
                              description: 'Path names a folder or a file within an
                                archive. Default: its top folder.'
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
                                or version range is followed, such as 10m. Default:
                                never.'
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 10m, and more
                                  than zero
                                rule: duration(self) > duration('0s')
                            secretRef:
                              description: SecretRef reads a Secret as configMapRef
                                reads a ConfigMap.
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
                              description: Wave is the wave of this source's objects
                                that have no wave annotation.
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
                              ? 1 : 0) + (has(self.oci) ? 1 : 0) + (has(self.chart)
                              ? 1 : 0) == 1'
                          - message: set at most one of raw, kustomize and helm; chart
                              implies helm
                            rule: '(has(self.raw) && self.raw ? 1 : 0) + (has(self.kustomize)
                              && self.kustomize ? 1 : 0) + (has(self.helm) || has(self.chart)
                              ? 1 : 0) <= 1'
                          - message: inline is one file, so it takes neither helm
                              nor path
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
                        description: Timeout is how long a revision may take to become
                          healthy, such as 10m. If rollout.timeout is shorter, that
                          counts.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 10m, and more than zero
                          rule: duration(self) > duration('0s')
                      values:
                        description: Values is the last layer. Clients may drop a
                          null or round a huge integer here; an inline layer keeps
                          both.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      valuesFrom:
                        description: 'ValuesFrom are layers of values, in order: maps
                          merge, null removes a key, and anything else replaces.'
                        items:
                          description: ValuesSource is one layer of values, as YAML
                            or JSON.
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
                              description: Inline holds the values as text, which
                                keeps nulls and large integers exact.
                              type: string
                            optional:
                              description: Optional skips this layer while the object
                                or its key does not exist.
                              type: boolean
                            secretRef:
                              description: SecretRef reads the values from a Secret.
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
                    type: object
                  clusters:
                    description: Clusters selects among the cluster resources of every
                      kind in this namespace. An empty selector matches them all.
                    properties:
                      matchControllerRef:
                        description: |-
                          MatchControllerRef matches only resources with the same controller as this one,
                          such as those composed for the same composite resource.
                        type: boolean
                      matchExpressions:
                        description: MatchExpressions are requirements that the labels
                          of a cluster resource must all meet.
                        items:
                          description: LabelRequirement is a requirement on one label,
                            as in a Kubernetes label selector.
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
                          - message: In and NotIn need values, and Exists and DoesNotExist
                              take none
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
                  overrides:
                    description: Overrides are laid over the bundle's values, in order.
                      They are part of the revision.
                    items:
                      description: ValuesOverride gives some clusters other values.
                      properties:
                        clusters:
                          description: Clusters selects the clusters.
                          properties:
                            matchControllerRef:
                              description: |-
                                MatchControllerRef matches only resources with the same controller as this one,
                                such as those composed for the same composite resource.
                              type: boolean
                            matchExpressions:
                              description: MatchExpressions are requirements that
                                the labels of a cluster resource must all meet.
                              items:
                                description: LabelRequirement is a requirement on
                                  one label, as in a Kubernetes label selector.
                                properties:
                                  key:
                                    description: Key of the label.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: Operator is In, NotIn, Exists or
                                      DoesNotExist.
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
                        values:
                          description: Values is the last layer of this override.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: ValuesFrom are layers over the bundle's values,
                            and over those of earlier overrides.
                          items:
                            description: ValuesSource is one layer of values, as YAML
                              or JSON.
                            properties:
                              configMapRef:
                                description: ConfigMapRef reads the values from a
                                  ConfigMap. The key defaults to values.yaml.
                                properties:
                                  key:
                                    description: Key to read. The field that holds
                                      this reference states the default.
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
                                description: Inline holds the values as text, which
                                  keeps nulls and large integers exact.
                                type: string
                              optional:
                                description: Optional skips this layer while the object
                                  or its key does not exist.
                                type: boolean
                              secretRef:
                                description: SecretRef reads the values from a Secret.
                                  The key defaults to values.yaml.
                                properties:
                                  key:
                                    description: Key to read. The field that holds
                                      this reference states the default.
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
                                    with no list index; in a key, put a backslash
                                    before a dot, a bracket or a backslash
                                  rule: self.matches(r'^(([^][.\\]|\\[][.\\])+(\.([^][.\\]|\\[][.\\])+)*)?$')
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of inline, configMapRef and
                                secretRef
                              rule: '(has(self.inline) ? 1 : 0) + (has(self.configMapRef)
                                ? 1 : 0) + (has(self.secretRef) ? 1 : 0) == 1'
                          maxItems: 20
                          type: array
                      required:
                      - clusters
                      type: object
                    maxItems: 64
                    type: array
                  removal:
                    default: {}
                    description: Removal says what happens to a cluster that is no
                      longer selected.
                    properties:
                      keepObjects:
                        description: KeepObjects leaves the objects on a cluster when
                          its bundle is removed, also when the set is deleted.
                        type: boolean
                      maxPercent:
                        default: 50
                        description: MaxPercent is the largest share of the set's
                          clusters that is removed without an approval.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  rollout:
                    default: {}
                    description: Rollout says how a revision reaches the clusters.
                      A change to it takes effect at once.
                    properties:
                      maxConcurrent:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 25%
                        description: MaxConcurrent is how many clusters of a stage
                          are updated at once, as a number or a percentage of the
                          stage. It is at least 1.
                        maxLength: 16
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 1, or a percentage from 1%
                            to 100%
                          rule: 'type(self) == int ? self >= 1 && self <= 1000000
                            : self.matches(''^(100|[1-9][0-9]?)%$'')'
                      maxFailures:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 0
                        description: MaxFailures is how many clusters may fail with
                          a revision before its rollout halts, as a number or a percentage
                          of all.
                        maxLength: 16
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 0, or a percentage from 0%
                            to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 1000000
                            : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      onFailure:
                        default: Halt
                        description: OnFailure is Halt, or Rollback to also return
                          the clusters that got the revision to the last good one.
                        enum:
                        - Halt
                        - Rollback
                        type: string
                      paused:
                        description: Paused gives the revision to no further cluster.
                          Drift is still repaired on all of them.
                        type: boolean
                      stages:
                        description: Stages get a revision one after another. A cluster
                          is in the first that takes it, and the others form a last
                          stage, named rest.
                        items:
                          description: RolloutStage is a group of clusters that get
                            a revision together. With neither clusters nor share,
                            it takes all that are left.
                          properties:
                            approval:
                              description: 'Approval makes the stage wait for the
                                annotation clusters.m.crossplane.io/approve-stage:
                                <revision>/<stage>.'
                              type: boolean
                            clusters:
                              description: Clusters limits the stage to the clusters
                                that it matches.
                              properties:
                                matchControllerRef:
                                  description: |-
                                    MatchControllerRef matches only resources with the same controller as this one,
                                    such as those composed for the same composite resource.
                                  type: boolean
                                matchExpressions:
                                  description: MatchExpressions are requirements that
                                    the labels of a cluster resource must all meet.
                                  items:
                                    description: LabelRequirement is a requirement
                                      on one label, as in a Kubernetes label selector.
                                    properties:
                                      key:
                                        description: Key of the label.
                                        maxLength: 317
                                        pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                        type: string
                                      operator:
                                        description: Operator is In, NotIn, Exists
                                          or DoesNotExist.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: Values of the label, for In and
                                          NotIn.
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
                                    - message: In and NotIn need values, and Exists
                                        and DoesNotExist take none
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
                                  maxItems: 64
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: MatchLabels are labels that a cluster
                                    resource must all have.
                                  maxProperties: 64
                                  type: object
                              type: object
                            maxConcurrent:
                              anyOf:
                              - type: integer
                              - type: string
                              description: MaxConcurrent replaces that of the rollout
                                for this stage.
                              maxLength: 16
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number from 1, or a percentage
                                  from 1% to 100%
                                rule: 'type(self) == int ? self >= 1 && self <= 1000000
                                  : self.matches(''^(100|[1-9][0-9]?)%$'')'
                            name:
                              description: Name of the stage.
                              maxLength: 63
                              pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                              x-kubernetes-validations:
                              - message: rest is the name of the last stage, which
                                  has the clusters that are in no other
                                rule: self != 'rest'
                            share:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Share limits the stage to a number of clusters,
                                or to a percentage of the set's clusters that match.
                                It is at least 1.
                              maxLength: 16
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a number from 1, or a percentage
                                  from 1% to 100%
                                rule: 'type(self) == int ? self >= 1 && self <= 1000000
                                  : self.matches(''^(100|[1-9][0-9]?)%$'')'
                            soak:
                              description: Soak is how long the stage's clusters must
                                all stay healthy before the next stage starts, such
                                as 30m.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 30m or 2h, and
                                  not negative
                                rule: duration(self) >= duration('0s')
                          required:
                          - name
                          type: object
                        maxItems: 20
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: each stage needs a name of its own
                          rule: self.all(a, self.exists_one(b, a.name == b.name))
                      timeout:
                        default: 10m
                        description: Timeout is how long one cluster may be unhealthy
                          before it counts as failed.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 10m, and more than zero
                          rule: duration(self) > duration('0s')
                    type: object
                required:
                - bundle
                - clusters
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
            description: Status says how far the rollout has come.
            properties:
              atProvider:
                description: AtProvider sums up the set's bundles.
                properties:
                  absent:
                    description: Absent is the number of those that are asleep or
                      unreachable.
                    type: integer
                  blocking:
                    description: Blocking are the first clusters that hold the rollout
                      up.
                    items:
                      description: ClusterMessage says something about one cluster.
                      properties:
                        cluster:
                          description: Cluster is the cluster's resource, as <kind>/<name>.
                          type: string
                        message:
                          description: Message says what is the matter.
                          type: string
                        revision:
                          description: Revision is the one that the cluster has, if
                            any.
                          type: string
                      required:
                      - cluster
                      type: object
                    type: array
                  clusters:
                    description: Clusters is the number of selected clusters.
                    type: integer
                  failed:
                    description: Failed is the number of those that have failed with
                      the revision that they have.
                    type: integer
                  held:
                    description: Held is the number of those that are kept at their
                      revision.
                    type: integer
                  lastGoodRevision:
                    description: LastGoodRevision is the latest revision that has
                      passed every stage.
                    type: string
                  phase:
                    description: Phase is Progressing, Soaking, AwaitingApproval,
                      Paused, Halted, RolledBack or Complete.
                    type: string
                  plan:
                    description: Plan lists the changes that are not yet made. With
                      managementPolicies [Observe] it is a preview.
                    properties:
                      changes:
                        description: Changes are the first of them, with removals
                          before the others.
                        items:
                          description: PlannedClusterChange is what is to happen to
                            one cluster's bundle.
                          properties:
                            action:
                              description: Action is Create, Update or Delete.
                              type: string
                            cluster:
                              description: Cluster is the cluster's resource, as <kind>/<name>.
                              type: string
                            stage:
                              description: Stage is the one in which it happens.
                              type: string
                          required:
                          - action
                          - cluster
                          type: object
                        type: array
                      create:
                        description: Create is the number of clusters that have no
                          bundle yet.
                        type: integer
                      delete:
                        description: Delete is the number of bundles whose cluster
                          is no longer selected.
                        type: integer
                      update:
                        description: Update is the number of bundles that have another
                          revision than they should.
                        type: integer
                    required:
                    - create
                    - delete
                    - update
                    type: object
                  ready:
                    description: Ready is the number of those that are healthy with
                      the revision that they have, whichever that is.
                    type: integer
                  revision:
                    description: Revision is a digest of the bundle, the overrides
                      and all their inputs.
                    type: string
                  skipped:
                    description: Skipped are the first clusters that the rollout passes
                      over, as they are absent or held.
                    items:
                      description: ClusterMessage says something about one cluster.
                      properties:
                        cluster:
                          description: Cluster is the cluster's resource, as <kind>/<name>.
                          type: string
                        message:
                          description: Message says what is the matter.
                          type: string
                        revision:
                          description: Revision is the one that the cluster has, if
                            any.
                          type: string
                      required:
                      - cluster
                      type: object
                    type: array
                  soakUntil:
                    description: SoakUntil is when that stage's soak ends, if its
                      clusters stay healthy.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  stage:
                    description: Stage is the one that the rollout has reached.
                    type: string
                  stages:
                    description: Stages are in the order of the rollout.
                    items:
                      description: StageObservation sums up one stage.
                      properties:
                        clusters:
                          description: Clusters is the number of its clusters.
                          type: integer
                        done:
                          description: Done is the number of those that are healthy
                            with the revision.
                          type: integer
                        name:
                          description: Name of the stage.
                          type: string
                        state:
                          description: State is Waiting, Active, Passed, or Skipped
                            if the stage has no cluster.
                          type: string
                      required:
                      - clusters
                      - done
                      - name
                      - state
                      type: object
                    type: array
                  updated:
                    description: Updated is the number of those that have been given
                      the revision.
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
        x-kubernetes-validations:
        - message: the name becomes the value of a label, so it may have at most 63
            characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
