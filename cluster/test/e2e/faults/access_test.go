package faults

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

func accountOf(s *subject) grant.ID {
	return grant.AccountOf(ownership.Mark{ControlPlane: "default", Kind: s.kind.name, Namespace: s.name, Name: s.name})
}

func roleOf(s *subject) string { return []string{"admin", "edit"}[s.revision.Load()%2] }

// Each revision of a ClusterAccess replaces one of its two grants. It is also shared with another namespace, which replaces the account.
var accessKind = &kind{
	name: "ClusterAccess", prefix: "access",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("")
		framework.Bind(s.bed.t, s.bed.target.Cluster, s.name).Applyf(
			"{kind: RoleBinding, metadata: {name: %s}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: theirs}}", bystander)
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf(`forProvider: {cluster: {secretRef: {name: %s}}, shareWith: [team-%d],
  grants: [{clusterRole: view, namespaces: [%s]}, {clusterRole: %s, namespaces: [%[3]s]}]}`, accessSecret, s.revision.Load(), s.name, roleOf(s))
	},
	checkReady: func(s *subject) error {
		account, err := s.remote.In(grant.AccountNamespace).Find("ServiceAccount", accountOf(s).Name)
		if err != nil {
			return err
		}
		var roles []string
		for _, binding := range s.remote.List("RoleBinding") {
			if roles = append(roles, binding.Str("roleRef.name")); binding.Str("roleRef.name") == "view" {
				err = s.checkIdentity("the lasting binding", string(binding.GetUID()))
			}
		}
		data, unpublished := s.credential()
		_, refused := s.remote.TryKubectl(s.bed.target.TokenKubeconfig(string(data["token"])), "auth", "whoami")
		return cmp.Or(err, unpublished, refused, exactly(roles, "theirs", "view", roleOf(s)),
			framework.Contains(account.GetAnnotations()[grant.AnnotationSharing], fmt.Sprintf(`["team-%d"]`, s.revision.Load())))
	},
	checkDeleted: func(s *subject) error {
		return cmp.Or(absent(s.remote.In(grant.AccountNamespace), "ServiceAccount", accountOf(s).Name), exactly(listObjects(s.remote, "RoleBinding"), "RoleBinding/"+bystander))
	},
	// If the wrong binding is deleted, the check of its identity fails.
	mayDelete: func(s *subject, path string) bool { return strings.Contains(path, "/"+accountOf(s).Name) },
	lateWrite: write{http.MethodPost, "/rolebindings"},
}
