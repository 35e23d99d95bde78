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
        description: A KubeconfigMerge keeps one kubeconfig, and optionally Argo CD's
          cluster list, current for many clusters.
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
            description: Spec says what to merge, and where to publish it.
            properties:
              forProvider:
                description: ForProvider holds the merge's own settings.
                properties:
                  argoCD:
                    description: |-
                      ArgoCD also keeps one Argo CD cluster Secret per source, in the namespace that the provider
                      config names. This namespace must be one that the config trusts.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are set on every cluster Secret, over
                          the source's own.
                        maxProperties: 64
                        type: object
                      project:
                        description: Project scopes the clusters to one Argo CD project.
                        maxLength: 253
                        type: string
                    type: object
                  base:
                    description: |-
                      Base is a kubeconfig to add the sources to. It is kept whole, except that a source replaces
                      the entries of its own name.
                    properties:
                      secretRef:
                        description: SecretRef names a Secret in this namespace. The
                          key defaults to kubeconfig.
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
                    required:
                    - secretRef
                    type: object
                  currentContext:
                    description: CurrentContext of the result. It defaults to the
                      base's, else to the first published source, which stays the
                      default while it is published.
                    maxLength: 1024
                    type: string
                  sources:
                    description: Sources are the clusters to merge. Each becomes a
                      context, a cluster and a user of one name.
                    items:
                      description: MergeSource is one cluster, or with a selector
                        any number of them.
                      properties:
                        allowExec:
                          description: AllowExec copies an exec entry as data. The
                            provider never runs it, and so does not probe the source.
                          type: boolean
                        context:
                          description: Context is the kubeconfig context to use. It
                            defaults to the current one, or the only one.
                          maxLength: 1024
                          type: string
                        contextNamespace:
                          description: ContextNamespace is the default namespace of
                            the source's context.
                          maxLength: 63
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                          type: string
                        name:
                          description: Name of the source's context, cluster and user.
                            It defaults to the resource's or Secret's name.
                          maxLength: 253
                          pattern: ^[^\s,\x00-\x1f\x7f]*$
                          type: string
                        optional:
                          description: Optional keeps Ready from waiting for this
                            source.
                          type: boolean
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
                          - message: only a ClusterAccess can be named in another
                              namespace
                            rule: '!has(self.__namespace__) || self.kind == ''ClusterAccess'''
                        secretRef:
                          description: SecretRef names a Secret in this namespace
                            that holds a kubeconfig. The key defaults to kubeconfig.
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
                        server:
                          description: Server replaces the cluster's address, in the
                            probe and in the result.
                          maxLength: 2048
                          pattern: ^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$
                          type: string
                        user:
                          description: |-
                            User is a user of the base for the context to use. The source's own credential is then probed
                            with and not copied into the kubeconfig. An Argo CD cluster Secret still holds it.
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
                    description: WaitForHealthy lets a source in only once its API
                      server is ready and accepts its credential.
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
            description: Status says how each source is doing.
            properties:
              atProvider:
                description: AtProvider is what was seen of the sources.
                properties:
                  healthy:
                    description: Healthy is the number of sources that passed their
                      last probe.
                    type: integer
                  published:
                    description: Published is the number of sources in the result.
                    type: integer
                  revision:
                    description: Revision changes whenever the published Secret does,
                      so that a composition passes it on at once.
                    type: string
                  sources:
                    description: Sources are in the order of the spec, and a selector's
                      matches by name.
                    items:
                      description: MergeSourceObservation is what was seen of one
                        source.
                      properties:
                        credentialExpiresAt:
                          description: CredentialExpiresAt is when the source's client
                            certificate or token expires, if it says.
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
                          description: Message says what is wrong with the source,
                            or what is special about it.
                          type: string
                        name:
                          description: Name of the source's context.
                          type: string
                        published:
                          description: Published says that the source is in the result.
                          type: boolean
                        reason:
                          description: Reason names what is wrong with the source,
                            as a condition's reason would.
                          type: string
                        seenBy:
                          description: |-
                            SeenBy is the merge's UID once it has seen the source's cluster resource. A restore changes or
                            drops it, which tells a resource that is not back yet from one that was deleted.
                          type: string
                        server:
                          description: Server is the source's address.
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
