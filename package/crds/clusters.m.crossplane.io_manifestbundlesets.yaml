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
                description: The clusters to select, the bundle to apply to each,
                  and the rules for rolling out changes.
                properties:
                  bundle:
                    description: |-
                      The settings of the ManifestBundle that the set creates for each cluster. A change to them, or to a ConfigMap or Secret
                      key that they read, is rolled out as a new revision.
                    properties:
                      createNamespace:
                        description: |-
                          If true, the bundle creates the namespace in the field "namespace" whenever it is missing on the target cluster. The
                          bundle never deletes that namespace.
                        type: boolean
                      dependsOn:
                        description: |-
                          ManifestBundleSets in this namespace whose current revision must be Ready on a cluster before that cluster gets a new
                          revision of this set. If no set has the name, it may name a ManifestBundle, which every cluster then waits for.
                        items:
                          description: BundleReference names a ManifestBundle in the
                            same namespace.
                          properties:
                            name:
                              description: The name of a ManifestBundle in the same
                                namespace. In a ManifestBundleSet, it may also be
                                the name of another set.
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
                          What to do with an object that already exists on the cluster and that this bundle does not own. Share applies the
                          bundle's fields but never deletes the object, TakeOver makes the bundle its owner, and Refuse reports a Conflict and
                          leaves it unchanged. If another bundle owns the object, Share reports a Conflict too.
                        enum:
                        - Share
                        - TakeOver
                        - Refuse
                        type: string
                      ignoreFields:
                        description: |-
                          Fields to leave to another controller, such as replicas to an autoscaler. The bundle sets them when it creates an
                          object, and keeps their live values after that.
                        items:
                          description: IgnoreRule names fields that are left to others
                            once their object exists.
                          properties:
                            group:
                              description: 'Limits the rule to objects of this API
                                group. Default: any group.'
                              type: string
                            kind:
                              description: 'Limits the rule to objects of this kind.
                                Default: any kind.'
                              type: string
                            name:
                              description: 'Limits the rule to objects with this name.
                                Default: any name.'
                              type: string
                            namespace:
                              description: 'Limits the rule to objects in this namespace.
                                Default: any namespace.'
                              type: string
                            paths:
                              description: The fields to ignore, as JSON pointers
                                such as /spec/replicas. In a key, write / as ~1 and
                                ~ as ~0.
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
                        description: |-
                          How lists are merged across valuesFrom and values. With Replace, a later list replaces the earlier list; with Append, it
                          is appended.
                        enum:
                        - Replace
                        - Append
                        type: string
                      namespace:
                        description: 'The namespace for namespaced objects that do
                          not set one. Templates can read it as .namespace. Default:
                          "default".'
                        maxLength: 63
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                        type: string
                      onDelete:
                        description: |-
                          Sets how long the deletion of a cluster's bundle waits when its objects cannot be deleted, as on an unreachable cluster.
                          A change takes effect at once, without a new revision.
                        properties:
                          abandonAfter:
                            description: |-
                              How long a deletion waits for a cluster that is hibernated or unreachable, refuses requests or has no working
                              credential, such as 30m. The provider then removes the resource, and lists what it left behind in an Abandoned event.
                              Default: no limit, or 1m while the resource's namespace is being deleted.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration such as 30m or 2h, and not
                                negative
                              rule: duration(self) >= duration('0s')
                        type: object
                      patches:
                        description: Strategic-merge or JSON patches that change the
                          objects from all templates, in order, before the objects
                          are applied.
                        items:
                          description: ManifestPatch changes rendered objects.
                          properties:
                            patch:
                              description: |-
                                A strategic-merge patch or a list of JSON patch operations, in YAML or JSON. It is rendered as a Go template with the
                                bundle's values.
                              minLength: 1
                              type: string
                            target:
                              description: |-
                                Selects the objects to patch. By default, a strategic-merge patch selects objects by its own API group, kind, namespace
                                and name. A patch that has none of these, or a JSON patch, applies to every object.
                              properties:
                                group:
                                  description: 'Patches only objects of this API group.
                                    Default: any group.'
                                  type: string
                                kind:
                                  description: 'Patches only objects of this kind.
                                    Default: any kind.'
                                  type: string
                                labelSelector:
                                  description: 'Patches only objects that match this
                                    label selector, written as for kubectl, such as
                                    tier=web. Default: any labels.'
                                  type: string
                                name:
                                  description: 'Patches only objects with exactly
                                    this name. Default: any name.'
                                  type: string
                                namespace:
                                  description: 'Patches only objects in this namespace.
                                    Default: any namespace.'
                                  type: string
                              type: object
                          required:
                          - patch
                          type: object
                        maxItems: 1000
                        type: array
                      prune:
                        description: |-
                          Controls whether objects that you remove from the templates are deleted from the cluster, and when such a deletion needs
                          your approval.
                        properties:
                          allowEmpty:
                            description: |-
                              If true, templates that produce no objects may prune all of the bundle's objects. Otherwise such a prune waits for the
                              annotation clusters.m.crossplane.io/approve-prune.
                            type: boolean
                          enabled:
                            default: true
                            description: |-
                              If true, objects that you remove from the templates are deleted from the cluster. If false, they stay until the bundle
                              is deleted.
                            type: boolean
                          maxPercent:
                            description: |-
                              The largest percentage of the bundle's objects that one prune may delete without approval. A larger prune waits for the
                              annotation clusters.m.crossplane.io/approve-prune. Default: no limit.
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
                                  description: If true, the download may use plain
                                    HTTP. TLS certificates are still verified for
                                    HTTPS.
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
                                  description: |-
                                    A Secret in this namespace with the credentials for the download: the keys username and password, the key token, or the
                                    key .dockerconfigjson. The key ca.crt adds a CA certificate to trust.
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
                                  description: 'The chart''s version or a version
                                    range, such as 1.2.x. Default: the newest version
                                    that is not a pre-release.'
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
                              description: |-
                                Reads the manifests from a ConfigMap in this namespace: from one key, or by default from all keys in sorted order. Keys
                                that end in .gz and .tar.gz archives are unpacked.
                              properties:
                                key:
                                  description: The key to read from the Secret or
                                    ConfigMap. For the default, see the description
                                    of the parent field.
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
                              description: |-
                                If set, even to {}, the source is rendered as a Helm chart; a chart source always is. The bundle applies the objects
                                itself and creates no Helm release.
                              properties:
                                releaseName:
                                  description: 'The release name that the chart sees
                                    as .Release.Name. Default: the name of the ManifestBundle
                                    or ManifestBundleSet.'
                                  maxLength: 53
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                                  type: string
                                skipSchema:
                                  description: If true, the values are not validated
                                    against the chart's values.schema.json.
                                  type: boolean
                                values:
                                  description: |-
                                    The chart's values as YAML, rendered as a Go template with the bundle's values. If it is set, the chart gets only these
                                    values. Default: the chart gets the bundle's values.
                                  type: string
                              type: object
                            http:
                              description: Downloads the manifests from a URL, as
                                a file or a .tar.gz archive.
                              properties:
                                insecure:
                                  description: If true, the download may use plain
                                    HTTP. TLS certificates are still verified for
                                    HTTPS.
                                  type: boolean
                                secretRef:
                                  description: |-
                                    A Secret in this namespace with the credentials for the download: the keys username and password, the key token, or the
                                    key .dockerconfigjson. The key ca.crt adds a CA certificate to trust.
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
                                  description: 'The https:// URL to download, without
                                    a user name or password. An http:// URL needs
                                    insecure: true.'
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
                              description: The manifests as YAML or JSON text. The
                                text is rendered as a Go template, unless raw or kustomize
                                is set.
                              type: string
                            keep:
                              description: |-
                                If true, the bundle never deletes this source's objects. An object's annotation clusters.m.crossplane.io/keep overrides
                                this field.
                              type: boolean
                            kustomize:
                              description: If true, the source is built as by kustomize
                                build, and not rendered as a Go template.
                              type: boolean
                            oci:
                              description: Pulls the manifests from an artifact in
                                an OCI registry.
                              properties:
                                insecure:
                                  description: If true, the download may use plain
                                    HTTP. TLS certificates are still verified for
                                    HTTPS.
                                  type: boolean
                                reference:
                                  description: The artifact's repository with a tag
                                    or a digest, such as registry.example.com/addons:v3.
                                    The default tag is latest.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                secretRef:
                                  description: |-
                                    A Secret in this namespace with the credentials for the download: the keys username and password, the key token, or the
                                    key .dockerconfigjson. The key ca.crt adds a CA certificate to trust.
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
                              description: If true, this source is skipped while its
                                ConfigMap, Secret or key does not exist.
                              type: boolean
                            path:
                              description: 'The folder or file to use within an archive.
                                Default: the archive''s top folder.'
                              maxLength: 1024
                              type: string
                            raw:
                              description: If true, the manifests are used as they
                                are, and not rendered as a Go template.
                              type: boolean
                            recreate:
                              description: |-
                                If true, an object of this source is deleted and created again when one of its immutable fields changes. An object's
                                annotation clusters.m.crossplane.io/recreate overrides this field.
                              type: boolean
                            refresh:
                              description: |-
                                How often to check the tag, URL or version range for new content, such as 10m. By default the bundle stays with the
                                content that it downloaded first.
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration such as 10m, and more
                                  than zero
                                rule: duration(self) > duration('0s')
                            secretRef:
                              description: |-
                                Reads the manifests from a Secret in this namespace: from one key, or by default from all keys in sorted order. Keys
                                that end in .gz and .tar.gz archives are unpacked.
                              properties:
                                key:
                                  description: The key to read from the Secret or
                                    ConfigMap. For the default, see the description
                                    of the parent field.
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
                              description: |-
                                Orders this source's objects: they are applied once all objects in lower waves are healthy. An object's annotation
                                clusters.m.crossplane.io/wave overrides this field. Default: 0.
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
                        description: |-
                          How long the objects on a cluster may take to become healthy, such as 10m, before the cluster counts as failed. If
                          rollout.timeout is shorter, rollout.timeout applies.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration such as 10m, and more than zero
                          rule: duration(self) > duration('0s')
                      values:
                        description: |-
                          Values for the templates, merged over valuesFrom. kubectl or a composition may drop a null or round a very large integer
                          in this field; an inline entry of valuesFrom keeps both.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      valuesFrom:
                        description: |-
                          Sources of values for the templates, merged in order. Maps are merged, null removes a key, and any other value replaces
                          the earlier one.
                        items:
                          description: ValuesSource is one layer of values, as YAML
                            or JSON.
                          properties:
                            configMapRef:
                              description: ConfigMapRef reads the values from a ConfigMap.
                                The key defaults to values.yaml.
                              properties:
                                key:
                                  description: The key to read from the Secret or
                                    ConfigMap. For the default, see the description
                                    of the parent field.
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
                              description: The values as YAML or JSON text. As text,
                                nulls and very large integers reach the provider unchanged.
                              type: string
                            optional:
                              description: If true, this source of values is skipped
                                while its ConfigMap, Secret or key does not exist.
                              type: boolean
                            secretRef:
                              description: SecretRef reads the values from a Secret.
                                The key defaults to values.yaml.
                              properties:
                                key:
                                  description: The key to read from the Secret or
                                    ConfigMap. For the default, see the description
                                    of the parent field.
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
                      wait:
                        default: true
                        description: If true, the bundle is Ready only when every
                          object is healthy. If false, it is Ready once every object
                          is applied.
                        type: boolean
                    type: object
                  clusters:
                    description: |-
                      Selects the Shoots, RKE1Clusters, RKE2Clusters, VClusters and ExternalClusters in this namespace that get the bundle. An
                      empty selector matches all of them.
                    properties:
                      matchControllerRef:
                        description: |-
                          If true, matches only cluster resources that have the same controller owner as the selecting resource, such as those
                          composed for the same composite resource.
                        type: boolean
                      matchExpressions:
                        description: Matches only cluster resources whose labels meet
                          all of these requirements.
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
                        description: Matches only cluster resources that have all
                          of these labels.
                        maxProperties: 64
                        type: object
                    type: object
                  overrides:
                    description: |-
                      Extra values for some of the clusters, merged in order over the bundle's values. A change to an override is rolled out
                      as a new revision.
                    items:
                      description: ValuesOverride gives some clusters other values.
                      properties:
                        clusters:
                          description: Selects which of the set's clusters get this
                            override's values.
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
                              description: Matches only cluster resources that have
                                all of these labels.
                              maxProperties: 64
                              type: object
                          type: object
                        values:
                          description: Values for the selected clusters, merged over
                            this override's valuesFrom, earlier overrides and the
                            bundle's values.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        valuesFrom:
                          description: Sources of values, merged in order over the
                            bundle's values and the values of earlier overrides.
                          items:
                            description: ValuesSource is one layer of values, as YAML
                              or JSON.
                            properties:
                              configMapRef:
                                description: ConfigMapRef reads the values from a
                                  ConfigMap. The key defaults to values.yaml.
                                properties:
                                  key:
                                    description: The key to read from the Secret or
                                      ConfigMap. For the default, see the description
                                      of the parent field.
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
                                description: The values as YAML or JSON text. As text,
                                  nulls and very large integers reach the provider
                                  unchanged.
                                type: string
                              optional:
                                description: If true, this source of values is skipped
                                  while its ConfigMap, Secret or key does not exist.
                                type: boolean
                              secretRef:
                                description: SecretRef reads the values from a Secret.
                                  The key defaults to values.yaml.
                                properties:
                                  key:
                                    description: The key to read from the Secret or
                                      ConfigMap. For the default, see the description
                                      of the parent field.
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
                    description: |-
                      Controls what happens when a cluster is no longer selected. By default the set deletes that cluster's bundle and its
                      objects.
                    properties:
                      keepObjects:
                        description: If true, the applied objects stay on a cluster
                          that leaves the set, and on all clusters when you delete
                          the set.
                        type: boolean
                      maxPercent:
                        default: 50
                        description: |-
                          The largest percentage of the set's clusters that may leave the set at once without approval. If more leave, no bundle
                          is deleted until the set gets the annotation clusters.m.crossplane.io/approve-prune.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  rollout:
                    default: {}
                    description: |-
                      Controls the order and pace in which clusters get a new revision, and what happens when clusters fail. A change to these
                      settings takes effect at once, without a new revision.
                    properties:
                      maxConcurrent:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 25%
                        description: |-
                          How many clusters of a stage are updated at once, as a number or a percentage of the stage's clusters. A percentage is
                          rounded down, to no less than one cluster.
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
                        description: |-
                          How many clusters may fail with a new revision without halting its rollout, as a number or a percentage of all the set's
                          clusters.
                        maxLength: 16
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 0, or a percentage from 0%
                            to 100%
                          rule: 'type(self) == int ? self >= 0 && self <= 1000000
                            : self.matches(''^(100|[1-9]?[0-9])%$'')'
                      onFailure:
                        default: Halt
                        description: |-
                          What happens when more clusters fail than maxFailures allows. Halt stops the rollout, and Rollback also returns the
                          updated clusters to the last revision that passed every stage.
                        enum:
                        - Halt
                        - Rollback
                        type: string
                      paused:
                        description: If true, no further cluster gets the new revision
                          and no rollback starts. Drift is still repaired on every
                          cluster.
                        type: boolean
                      stages:
                        description: |-
                          Groups of clusters that get a new revision one after another. A cluster belongs to the first stage that selects it, and
                          the remaining clusters form a last stage, named "rest".
                        items:
                          description: RolloutStage is a group of clusters that get
                            a revision together. With neither clusters nor share,
                            it takes all that are left.
                          properties:
                            approval:
                              description: |-
                                If true, the stage starts only once you annotate the set with clusters.m.crossplane.io/approve-stage:
                                <revision>/<stage>.
                              type: boolean
                            clusters:
                              description: |-
                                Limits the stage to the clusters that match this selector. Without a selector, the stage can take any cluster that is in
                                no earlier stage, except those that a later stage with approval selects by label.
                              properties:
                                matchControllerRef:
                                  description: |-
                                    If true, matches only cluster resources that have the same controller owner as the selecting resource, such as those
                                    composed for the same composite resource.
                                  type: boolean
                                matchExpressions:
                                  description: Matches only cluster resources whose
                                    labels meet all of these requirements.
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
                                  description: Matches only cluster resources that
                                    have all of these labels.
                                  maxProperties: 64
                                  type: object
                              type: object
                            maxConcurrent:
                              anyOf:
                              - type: integer
                              - type: string
                              description: |-
                                How many clusters of this stage are updated at once, as a number or a percentage of the stage's clusters. Default:
                                rollout.maxConcurrent.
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
                              description: |-
                                Limits the stage to a number of clusters, or to a percentage (at least one cluster) of the set's clusters that match the
                                stage's selector, if it has one. Default: no limit.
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
                        description: |-
                          How long a cluster's bundle may be unhealthy before the cluster counts as failed. If bundle.timeout is shorter,
                          bundle.timeout applies.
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
            description: Status reports the progress of the rollout and the health
              of the clusters.
            properties:
              atProvider:
                description: A summary of the rollout and of the bundles on the selected
                  clusters.
                properties:
                  absent:
                    description: |-
                      The number of selected clusters that are hibernated, paused or unreachable, or have no working kubeconfig. The rollout
                      skips these clusters until they return.
                    type: integer
                  blocking:
                    description: Up to 10 clusters that block the rollout, each with
                      the cause.
                    items:
                      description: ClusterMessage says something about one cluster.
                      properties:
                        cluster:
                          description: Cluster is the cluster's resource, as <kind>/<name>.
                          type: string
                        message:
                          description: Says why the cluster blocks the rollout or
                            is skipped.
                          type: string
                        revision:
                          description: The revision of the set that the cluster has,
                            if any.
                          type: string
                      required:
                      - cluster
                      type: object
                    type: array
                  clusters:
                    description: Clusters is the number of selected clusters.
                    type: integer
                  failed:
                    description: The number of selected clusters whose bundle has
                      failed, with the current revision or an earlier one.
                    type: integer
                  held:
                    description: |-
                      The number of selected clusters that stay at their revision, because the cluster resource has the annotation
                      clusters.m.crossplane.io/hold or the cluster's bundle is paused.
                    type: integer
                  lastGoodRevision:
                    description: LastGoodRevision is the latest revision that has
                      passed every stage.
                    type: string
                  phase:
                    description: 'The state of the rollout: Progressing, Soaking,
                      AwaitingApproval, Paused, Halted, RolledBack or Complete.'
                    type: string
                  plan:
                    description: |-
                      The bundles that the set has yet to create, update or delete. With managementPolicies [Observe], it previews what the
                      set would do.
                    properties:
                      changes:
                        description: The first 20 pending changes to the set's bundles,
                          with deletions first.
                        items:
                          description: PlannedClusterChange is what is to happen to
                            one cluster's bundle.
                          properties:
                            action:
                              description: 'What will happen to the cluster''s bundle:
                                Create, Update or Delete.'
                              type: string
                            cluster:
                              description: Cluster is the cluster's resource, as <kind>/<name>.
                              type: string
                            stage:
                              description: The name of the stage that the cluster
                                belongs to. It is empty for a deletion.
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
                        description: The number of bundles that have yet to be updated
                          to another revision.
                        type: integer
                    required:
                    - create
                    - delete
                    - update
                    type: object
                  ready:
                    description: The number of selected clusters whose bundle is healthy,
                      with the current revision or an earlier one.
                    type: integer
                  revision:
                    description: 'The current revision: a digest of bundle, overrides,
                      and the ConfigMaps, Secrets and downloads that they read.'
                    type: string
                  skipped:
                    description: |-
                      Up to 10 clusters that the rollout skips, each with the cause, such as hibernation or the annotation
                      clusters.m.crossplane.io/hold.
                    items:
                      description: ClusterMessage says something about one cluster.
                      properties:
                        cluster:
                          description: Cluster is the cluster's resource, as <kind>/<name>.
                          type: string
                        message:
                          description: Says why the cluster blocks the rollout or
                            is skipped.
                          type: string
                        revision:
                          description: The revision of the set that the cluster has,
                            if any.
                          type: string
                      required:
                      - cluster
                      type: object
                    type: array
                  soakUntil:
                    description: When the current stage's soak time ends, if the stage's
                      clusters stay healthy.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  stage:
                    description: The name of the stage that the rollout has reached.
                    type: string
                  stages:
                    description: The progress of each stage, in the order of the rollout.
                    items:
                      description: StageObservation sums up one stage.
                      properties:
                        clusters:
                          description: The number of clusters in the stage.
                          type: integer
                        done:
                          description: The number of the stage's clusters that are
                            healthy with the current revision.
                          type: integer
                        name:
                          description: Name of the stage.
                          type: string
                        state:
                          description: 'The state of the stage: Waiting, Active, Passed,
                            or Skipped if the stage has no clusters.'
                          type: string
                      required:
                      - clusters
                      - done
                      - name
                      - state
                      type: object
                    type: array
                  updated:
                    description: The number of selected clusters that have been given
                      the current revision.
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
