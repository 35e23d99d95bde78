package provisioning

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

const creatorAnnotation = "field.cattle.io/creatorId"

// globalRoles has what a standard user may do before any controller has granted more: only create.
const globalRoles = `
{apiVersion: v1, kind: Namespace, metadata: {name: ` + Namespace + `}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ` + GlobalNamespace + `}}
---
kind: ClusterRole
metadata: {name: standard-user}
rules:
- {apiGroups: [provisioning.cattle.io], resources: [clusters], verbs: [create]}
- {apiGroups: [rke-machine-config.cattle.io], resources: ["*"], verbs: [create]}
---
kind: ClusterRoleBinding
metadata: {name: standard-users}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: standard-user}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "` + rancher.StandardGroup + `"}]
---
kind: ClusterRoleBinding
metadata: {name: administrators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "` + rancher.AdminGroup + `"}]
`

func rule(group, resource string, names ...string) []rbacv1.PolicyRule {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: []string{"*"}}}
}

// applyRole gives users exactly these rules through one Role. Without rules it removes the Role.
func (r *Rancher) applyRole(ctx context.Context, namespace, name string, users []string, rules []rbacv1.PolicyRule) error {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	binding := &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}}
	for _, user := range users {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user})
	}
	for _, o := range []client.Object{&rbacv1.Role{ObjectMeta: meta, Rules: rules}, binding} {
		var err error
		if len(rules) == 0 {
			err = client.IgnoreNotFound(r.Local.Client().Delete(ctx, o))
		} else if err = r.Local.Client().Update(ctx, o); apierrors.IsNotFound(err) {
			err = r.Local.Client().Create(ctx, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A grant is a Role that follows the objects that it names, a step late.
type grant struct {
	role    string
	pending delay
	applied string
}

func (r *Rancher) syncGrant(ctx context.Context, g *grant, users []string, rules []rbacv1.PolicyRule) error {
	wanted := fmt.Sprint(users, rules)
	if wanted == g.applied || !g.pending.elapsed(wanted, step) {
		return nil
	}
	err := r.applyRole(ctx, Namespace, g.role, users, rules)
	if err == nil {
		g.applied = wanted
	}
	return err
}

// syncClusterRights gives a cluster's owners every right on it and on each of its parts, by name.
func (r *Rancher) syncClusterRights(ctx context.Context, c *cluster) error {
	if c.controls.HoldRights {
		return nil
	}
	var deployments, configs []string
	for _, d := range c.deployments {
		deployments = append(deployments, d.name)
	}
	for _, config := range r.configsOf(c) {
		configs = append(configs, config.GetName())
	}
	rules := slices.Concat(rule(clusterResource.Group, clusterResource.Resource, c.name),
		rule("cluster.x-k8s.io", "machinedeployments", deployments...), rule(configResource.Group, configResource.Resource, configs...))
	if c.plane.generation > 0 {
		rules = append(rules, rule(planeResource.Group, planeResource.Resource, c.name)...)
	}
	if c.controls.RevokeRights {
		rules = nil
	}
	return r.syncGrant(ctx, &c.rights, c.owners, rules)
}

// syncConfigs gives the creator of each machine config every right on it, for as long as it exists.
func (r *Rancher) syncConfigs(ctx context.Context) error {
	present := map[types.UID]bool{}
	for _, config := range list(r.configs) {
		present[config.GetUID()] = true
		if r.configsWithRights[config.GetUID()] == nil {
			r.configsWithRights[config.GetUID()] = &grant{role: "config-" + string(config.GetUID())}
		}
		if r.holdsRightsOn(config.GetName()) {
			continue
		}
		creator := []string{config.GetAnnotations()[creatorAnnotation]}
		if err := r.syncGrant(ctx, r.configsWithRights[config.GetUID()], creator, rule(configResource.Group, configResource.Resource, config.GetName())); err != nil {
			return err
		}
	}
	for uid, g := range r.configsWithRights {
		if !present[uid] {
			if err := r.applyRole(ctx, Namespace, g.role, nil, nil); err != nil {
				return err
			}
			delete(r.configsWithRights, uid)
		}
	}
	return nil
}

func (r *Rancher) holdsRightsOn(config string) bool {
	for name, controls := range r.controls {
		if controls.HoldRights && strings.Contains(config, name) {
			return true
		}
	}
	return false
}
