package framework

import (
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// An Account is a service account with a token of its own.
type Account struct {
	// Name is the name of the ServiceAccount, its roles and their bindings. User is its user name in the audit log.
	Name, User string
	Token      string
	Kubeconfig []byte
}

// NewAdmin returns a new account that may do anything.
func (c *Cluster) NewAdmin() Account {
	c.tb.Helper()
	return c.NewAccount(`[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`, "[]")
}

// NewAccount returns a new account with RBAC rules for the whole cluster and for the namespace, each a YAML list in
// flow style. Deleting the ServiceAccount revokes it, once the server's 10 s token cache has expired.
func (c *Cluster) NewAccount(clusterRules, namespaceRules string) Account {
	c.tb.Helper()
	name := "account-" + Random(8)
	a := Account{Name: name, User: "system:serviceaccount:" + c.Namespace + ":" + name}
	for kind, rules := range map[string]string{"ClusterRole": clusterRules, "Role": namespaceRules} {
		role := c.Applyf("{kind: %s, metadata: {name: %s}, rules: %s}", kind, name, rules)
		c.Applyf(`{kind: %[1]sBinding, metadata: {name: %[2]s}, subjects: [{kind: User, name: %[3]q}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: %[2]s}}`, kind, name, a.User)
		c.awaitFirstRule(a.User, role)
	}
	var err error
	a.Token, err = c.ServiceAccountToken(c.ctx(), c.Namespace, name, 24*time.Hour)
	Check(c.tb, err)
	a.Kubeconfig = c.TokenKubeconfig(a.Token)
	return a
}

// awaitFirstRule waits until the authorizer's cache has the role and its binding.
func (c *Cluster) awaitFirstRule(user string, role Object) {
	c.tb.Helper()
	if role.Str("rules.0.resources.0") == "" {
		return
	}
	Eventually(c.tb, func() error {
		return c.Can(c.ctx(), user, authorizationv1.ResourceAttributes{
			Namespace: role.GetNamespace(), Verb: role.Str("rules.0.verbs.0"), Group: role.Str("rules.0.apiGroups.0"),
			Resource: role.Str("rules.0.resources.0"), Name: role.Str("rules.0.resourceNames.0"),
		})
	})
}

// Kubectl runs kubectl as an administrator in the namespace, and returns its output.
func (c *Cluster) Kubectl(args ...string) string {
	c.tb.Helper()
	return c.KubectlWith(c.Kubeconfig(), append([]string{"--namespace=" + c.Namespace}, args...)...)
}

// KubectlWith runs kubectl with nothing but the given kubeconfig.
func (c *Cluster) KubectlWith(kubeconfig []byte, args ...string) string {
	c.tb.Helper()
	out, err := c.TryKubectl(kubeconfig, args...)
	Check(c.tb, err)
	return out
}

// TryKubectl is KubectlWith for a command that may fail. The error holds its standard error.
func (c *Cluster) TryKubectl(kubeconfig []byte, args ...string) (string, error) {
	return suite.stack.Run(c.ctx(), kubeconfig, "kubectl", args...)
}

// Helm runs helm as an administrator in the namespace, and returns its output.
func (c *Cluster) Helm(args ...string) string {
	c.tb.Helper()
	out, err := suite.stack.Run(c.ctx(), c.Kubeconfig(), "helm", append([]string{"--namespace=" + c.Namespace}, args...)...)
	Check(c.tb, err)
	return out
}
