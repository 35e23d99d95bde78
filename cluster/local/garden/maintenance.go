package garden

// maintenanceOnRequest makes a run independent of the time of day. Gardener cannot be told to skip maintenance windows,
// so this policy refuses maintenance unless the Shoot has an operation annotation. It recognises maintenance by its dry
// run, or by a new generation that is neither a scheduled change of hibernation nor a retry.
const maintenanceOnRequest = `
kind: ValidatingAdmissionPolicy
metadata: {name: maintenance-on-request}
spec:
  matchConstraints:
    resourceRules: [{operations: [UPDATE], apiGroups: [core.gardener.cloud], apiVersions: [v1beta1], resources: [shoots]}]
  matchConditions:
  - name: controller-manager
    expression: request.userInfo.username == 'gardener-controller-manager'
  - name: unasked
    expression: "!has(oldObject.metadata.annotations) || !('gardener.cloud/operation' in oldObject.metadata.annotations)"
  validations:
  - message: "the local garden maintains a Shoot only for the annotation gardener.cloud/operation: maintain"
    expression: >-
      !request.dryRun && (object.metadata.generation == oldObject.metadata.generation ||
      object.spec.?hibernation.?enabled != oldObject.spec.?hibernation.?enabled ||
      oldObject.?status.?lastOperation.?state.orValue('') == 'Failed')
---
kind: ValidatingAdmissionPolicyBinding
metadata: {name: maintenance-on-request}
spec: {policyName: maintenance-on-request, validationActions: [Deny]}
`
