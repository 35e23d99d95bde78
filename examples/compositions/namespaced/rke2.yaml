# A TeamCluster as a Rancher RKE2 cluster with the add-ons.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: teamcluster-rke2
  labels: {platform.example.org/backend: rke2}
spec:
  compositeTypeRef: {apiVersion: platform.example.org/v1alpha1, kind: TeamCluster}
  mode: Pipeline
  pipeline:
  - step: compose
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      patchSets:
      - name: common
        patches:
        # Owner marks contain this name, so a composite that is created again after a disaster finds its cluster.
        # The suffix keeps Crossplane from taking over a resource that someone wrote by hand.
        - fromFieldPath: metadata.name
          toFieldPath: metadata.name
          transforms: [{type: string, string: {type: Format, fmt: "%s-xr"}}]
        # This annotation is copied back into the status, to show which parameters the conditions refer to.
        - fromFieldPath: spec.parameters
          toFieldPath: metadata.annotations[platform.example.org/parameters]
          transforms: [{type: string, string: {type: Convert, convert: ToJson}}]
      resources:
      - name: cluster
        base:
          apiVersion: clusters.m.crossplane.io/v1alpha1
          kind: RKE2Cluster
          metadata:
            labels: {platform.example.org/fleet: teams}
          spec:
            forProvider:
              # Adapt these to your Rancher, and list the credential in the config's allowedRancherSecrets.
              kubernetesVersion: v1.33.5+rke2r1
              cloudCredentialSecretName: cattle-global-data:cc-abcde
              machinePools:
              - name: control
                quantity: 3
                etcdRole: true
                controlPlaneRole: true
                machineConfig: {kind: Amazonec2Config, fields: {region: eu-west-1, instanceType: m5.large}}
              - name: workers
                workerRole: true
                drainBeforeDelete: true
                machineConfig: {kind: Amazonec2Config, fields: {region: eu-west-1, instanceType: m5.large}}
        connectionDetails:
        - {name: kubeconfig, type: FromConnectionSecretKey, fromConnectionSecretKey: kubeconfig}
        - {name: endpoint, type: FromConnectionSecretKey, fromConnectionSecretKey: endpoint}
        patches:
        - {type: PatchSet, patchSetName: common}
        # A name of ten characters is valid on every backend, even with Gardener's longest project name.
        - type: CombineFromComposite
          combine:
            strategy: string
            variables: [{fromFieldPath: metadata.namespace}, {fromFieldPath: metadata.name}]
            string: {fmt: "xr/%s/%s"}
          toFieldPath: metadata.annotations[crossplane.io/external-name]
          transforms:
          - {type: string, string: {type: Convert, convert: ToSha256}}
          - {type: string, string: {type: Format, fmt: "c%.9s"}}
        - fromFieldPath: metadata.name
          toFieldPath: spec.writeConnectionSecretToRef.name
          transforms: [{type: string, string: {type: Format, fmt: "%s-xr.cluster"}}]
        - fromFieldPath: spec.parameters.kubernetesVersion
          toFieldPath: spec.forProvider.kubernetesVersion
          transforms: [{type: string, string: {type: Format, fmt: "v%s+rke2r1"}}]
        - {fromFieldPath: spec.parameters.nodes, toFieldPath: "spec.forProvider.machinePools[1].quantity"}
        - {type: ToCompositeFieldPath, fromFieldPath: "metadata.annotations[crossplane.io/external-name]", toFieldPath: status.cluster.name}
        - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.endpoint, toFieldPath: status.cluster.endpoint}
        - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.credentialExpiresAt, toFieldPath: status.cluster.credentialExpiresAt}
        - {type: ToCompositeFieldPath, fromFieldPath: status.conditions, toFieldPath: status.cluster.conditions}
        - {type: ToCompositeFieldPath, fromFieldPath: metadata.generation, toFieldPath: status.cluster.generation}
        - type: ToCompositeFieldPath
          fromFieldPath: metadata.annotations[platform.example.org/parameters]
          toFieldPath: status.cluster.parameters
          transforms: [{type: convert, convert: {toType: object, format: json}}]
      - name: addons
        base:
          apiVersion: clusters.m.crossplane.io/v1alpha1
          kind: ManifestBundle
          spec:
            forProvider:
              cluster: {ref: {kind: RKE2Cluster}}
              createNamespace: true
              templates:
              - inline: |
                  apiVersion: v1
                  kind: ResourceQuota
                  metadata: {name: team}
                  spec: {hard: {pods: "{{ .maxPods }}"}}
                  ---
                  apiVersion: networking.k8s.io/v1
                  kind: NetworkPolicy
                  metadata: {name: same-namespace-only}
                  spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}]}]}
        patches:
        - {type: PatchSet, patchSetName: common}
        - fromFieldPath: metadata.name
          toFieldPath: spec.forProvider.cluster.ref.name
          transforms: [{type: string, string: {type: Format, fmt: "%s-xr"}}]
        - {fromFieldPath: metadata.namespace, toFieldPath: spec.forProvider.namespace}
        - {fromFieldPath: spec.parameters.maxPods, toFieldPath: spec.forProvider.values.maxPods}
        - {fromFieldPath: spec.parameters.abandonAddonsAfter, toFieldPath: spec.forProvider.onDelete.abandonAfter}
        - {type: ToCompositeFieldPath, fromFieldPath: status.conditions, toFieldPath: status.addons.conditions}
        - {type: ToCompositeFieldPath, fromFieldPath: metadata.generation, toFieldPath: status.addons.generation}
        - type: ToCompositeFieldPath
          fromFieldPath: metadata.annotations[platform.example.org/parameters]
          toFieldPath: status.addons.parameters
          transforms: [{type: convert, convert: {toType: object, format: json}}]
      # Blocks the cluster's deletion until the add-ons are gone, so that they can clean up their cloud resources.
      - name: order
        base:
          apiVersion: protection.crossplane.io/v1beta1
          kind: Usage
          spec:
            replayDeletion: true
            of: {apiVersion: clusters.m.crossplane.io/v1alpha1, kind: RKE2Cluster}
            by: {apiVersion: clusters.m.crossplane.io/v1alpha1, kind: ManifestBundle}
        patches:
        - {type: PatchSet, patchSetName: common}
        - fromFieldPath: metadata.name
          toFieldPath: spec.of.resourceRef.name
          transforms: [{type: string, string: {type: Format, fmt: "%s-xr"}}]
        - fromFieldPath: metadata.name
          toFieldPath: spec.by.resourceRef.name
          transforms: [{type: string, string: {type: Format, fmt: "%s-xr"}}]
