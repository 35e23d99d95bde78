package framework

import (
	"github.com/pkg/errors"
)

// Quote installs a ValidatingAdmissionPolicy for one core resource in the namespace, and waits until it is in effect. Each object
// that fails the CEL expression valid gets the message that the CEL expression message gives. action is Deny or Warn.
func (c *Cluster) Quote(resource, valid, message, action string) {
	c.tb.Helper()
	name := "quote-" + Random(8)
	c.Applyf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%[3]s, serviceaccounts]}]
  validations:
  - {expression: "object.kind != 'ServiceAccount' || object.metadata.name != '%[1]s'", message: in effect}
  - {expression: %[4]q, messageExpression: %[5]q}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [%[6]s]}
`, name, c.Namespace, resource, "object.kind == 'ServiceAccount' || "+valid, message, action)
	Eventually(c.tb, func() error {
		_, err := c.TryKubectl(c.Kubeconfig(), "create", "serviceaccount", name, "--namespace", c.Namespace, "--dry-run=server", "--warnings-as-errors")
		if err == nil {
			return errors.New("the policy is not in effect yet")
		}
		return Contains(err.Error(), "in effect")
	})
}
