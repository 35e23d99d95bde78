---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: kubeconfigmerges.clusters.m.crossplane.io
spec:
  group: clusters.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    kind: KubeconfigMerge
    listKind: KubeconfigMergeList
    plural: kubeconfigmerges
    singular: kubeconfigmerge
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
    - jsonPath: .status.atProvider.published
      name: PUBLISHED
      type: integer
    - jsonPath: .status.atProvider.healthy
      name: HEALTHY
      type: integer
    - jsonPath: .spec.writeConnectionSecretToRef.name
      name: SECRET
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
        description: |-
          A KubeconfigMerge merges the kubeconfigs of many clusters into one and keeps it up to date. It can also register the
          clusters with Argo CD.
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
            description: Spec says which clusters to merge, and where to publish the
              merged kubeconfig.
            properties:
              forProvider:
                description: The clusters to merge, and the options for the merged
                  kubeconfig and for Argo CD.
                properties:
                  argoCD:
                    description: |-
                      If set, even to {}, each source is registered with Argo CD by a cluster Secret. The provider config must name Argo CD's
                      namespace and trust this resource's namespace.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          Labels to set on every Argo CD cluster Secret. They override the labels that are copied from the source's cluster
                          resource or Secret.
                        maxProperties: 64
                        type: object
                      project:
                        description: Project scopes the clusters to one Argo CD project.
                        maxLength: 253
                        type: string
                    type: object
                  base:
                    description: |-
                      An existing kubeconfig to add the sources to. Its entries are kept, except that a source replaces the entries that have
                      the source's name.
                    properties:
                      secretRef:
                        description: The Secret in this namespace that holds the base
                          kubeconfig. The key defaults to kubeconfig.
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
                    required:
                    - secretRef
                    type: object
                  currentContext:
                    description: |-
                      The current-context of the merged kubeconfig. Default: the base kubeconfig's current context, or else the first
                      published source, for as long as that source stays published.
                    maxLength: 1024
                    type: string
                  sources:
                    description: The clusters to merge. Each gets a context, a cluster
                      and a user entry in the merged kubeconfig, all with the same
                      name.
                    items:
                      description: MergeSource is one cluster, or with a selector
                        any number of them.
                      properties:
                        allowExec:
                          description: |-
                            If true, a kubeconfig with an exec credential plugin is copied instead of refused. The provider never runs the plugin,
                            so it does not probe the health of such a source.
                          type: boolean
                        context:
                          description: 'The kubeconfig context to use. Default: the
                            kubeconfig''s current context, or else its only context.'
                          maxLength: 1024
                          type: string
                        contextNamespace:
                          description: ContextNamespace is the default namespace of
                            the source's context.
                          maxLength: 63
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                          type: string
                        name:
                          description: |-
                            The name of the source's context, cluster and user in the merged kubeconfig. Default: the name of the cluster resource
                            or Secret.
                          maxLength: 253
                          pattern: ^[^\s,\x00-\x1f\x7f]*$
                          type: string
                        optional:
                          description: If true, the KubeconfigMerge can be Ready while
                            this source is unreadable or unhealthy.
                          type: boolean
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
                          - message: only a ClusterAccess can be named in another
                              namespace
                            rule: '!has(self.__namespace__) || self.kind == ''ClusterAccess'''
                        secretRef:
                          description: SecretRef names a Secret in this namespace
                            that holds a kubeconfig. The key defaults to kubeconfig.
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
                        server:
                          description: Overrides the source's API server URL, both
                            for health probes and in the merged kubeconfig.
                          maxLength: 2048
                          pattern: ^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$
                          type: string
                        user:
                          description: |-
                            The name of a user in the base kubeconfig, which the source's context uses instead of the source's own credential. That
                            credential is left out of the merged kubeconfig, but is still used for health probes and in the Argo CD cluster Secret.
                          maxLength: 1024
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: 'selected sources are named after their resources:
                          use ref to set a name'
                        rule: '!has(self.selector) || !has(self.name)'
                      - message: set exactly one of ref, secretRef and selector
                        rule: '(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1
                          : 0) + (has(self.selector) ? 1 : 0) == 1'
                    maxItems: 1000
                    type: array
                  waitForHealthy:
                    default: true
                    description: |-
                      If true, a source is published only once its API server is ready and accepts its credential. If false, every source that
                      can be read is published.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: 'a source''s user is a user of the base: set base'
                  rule: has(self.base) || !has(self.sources) || self.sources.all(s,
                    !has(s.user) || size(s.user) == 0)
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
            x-kubernetes-validations:
            - message: set writeConnectionSecretToRef, forProvider.argoCD or both
              rule: has(self.writeConnectionSecretToRef) || has(self.forProvider.argoCD)
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                reason: Pending
                status: Unknown
                type: Ready
            description: Status reports whether each source cluster is healthy and
              published.
            properties:
              atProvider:
                description: The state of the source clusters, as the provider last
                  observed it.
                properties:
                  healthy:
                    description: The number of sources that passed their last health
                      probe.
                    type: integer
                  published:
                    description: The number of sources that are published, in the
                      merged kubeconfig or to Argo CD.
                    type: integer
                  revision:
                    description: |-
                      A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
                      the new connection details at once.
                    type: string
                  sources:
                    description: |-
                      The state of each source, in the order of spec.forProvider.sources. The clusters that one selector matches are sorted by
                      name.
                    items:
                      description: MergeSourceObservation is what was seen of one
                        source.
                      properties:
                        credentialExpiresAt:
                          description: When the source's client certificate or JWT
                            expires. It is absent if the credential states no expiry.
                          format: date-time
                          pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                          type: string
                        from:
                          description: From is the resource or Secret that the source
                            is read from, as <kind>/<name>.
                          type: string
                        healthy:
                          description: Healthy says that the source can be read, its
                            server is ready and its credential is accepted.
                          type: boolean
                        message:
                          description: Describes the source's problem, or gives a
                            note about a source that has none.
                          type: string
                        name:
                          description: Name of the source's context.
                          type: string
                        published:
                          description: True if the source is published, in the merged
                            kubeconfig or to Argo CD.
                          type: boolean
                        reason:
                          description: A CamelCase code for the source's problem,
                            such as ClusterUnreachable.
                          type: string
                        seenBy:
                          description: |-
                            For the provider's own use: the UID of this KubeconfigMerge, recorded once the source's cluster resource has been seen.
                            After a restore from backup the UID differs or is missing, so the provider keeps the entry of a cluster resource that is
                            not restored yet.
                          type: string
                        server:
                          description: The URL of the source's API server.
                          type: string
                      required:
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
