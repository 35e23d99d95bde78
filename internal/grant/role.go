package grant

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// tokenSources are, by API group, what a holder can create in AccountNamespace to get a token of its own choosing.
var tokenSources = map[string][]string{
	"":      {"serviceaccounts/token", "*/token", "secrets", "pods", "replicationcontrollers"},
	"apps":  {"deployments", "replicasets", "statefulsets", "daemonsets"},
	"batch": {"jobs", "cronjobs"},
}

// MintsTokens reports whether rules that apply in the whole cluster let an account get itself another token.
func MintsTokens(rules []rbacv1.PolicyRule) bool {
	allows := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(wanted, item) })
	}
	for _, rule := range rules {
		for group, resources := range tokenSources {
			if allows(rule.Verbs, "create") && allows(rule.APIGroups, group) && allows(rule.Resources, resources...) {
				return true
			}
		}
	}
	return false
}
