package grant

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// tokenSources are what a holder can create in AccountNamespace to get a token of its own choosing.
var tokenSources = []string{"serviceaccounts/token", "*/token", "secrets", "pods", rbacv1.ResourceAll}

// MintsTokens reports whether rules that apply in the whole cluster let an account get itself another token.
func MintsTokens(rules []rbacv1.PolicyRule) bool {
	hasAny := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
	}
	return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return hasAny(rule.Verbs, "create", rbacv1.VerbAll) && hasAny(rule.APIGroups, "", rbacv1.APIGroupAll) && hasAny(rule.Resources, tokenSources...)
	})
}
