package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	roleBinding        = "RoleBinding"
	clusterRoleBinding = "ClusterRoleBinding"
	serviceAccount     = "ServiceAccount"
)

// MayHoldAccess reports whether the deletion of such an object can end a credential's access.
func MayHoldAccess(id inventory.ID) bool {
	return id.Group == rbacGroup || IsNamespace(id) || IsSecret(id) || id.Group == "" && id.Kind == serviceAccount
}

// NeededByCredential returns those of the objects that the connection's own credential needs: its ServiceAccount and
// token, the bindings that name it, their roles, and the Namespaces of all these. It errs towards too many,
// which only changes their order. It sends no request for an administrator's certificate.
func (k *Kind) NeededByCredential(ctx context.Context, ids []inventory.ID) (map[inventory.ID]bool, error) {
	config := k.client.cluster.Config()
	subject := kubeconfig.SubjectOf(config.CertData, config.BearerToken)
	needs := map[inventory.ID]bool{}
	if namespace, name, ok := subject.ServiceAccount(); ok {
		addWithNamespace(needs, inventory.ID{Kind: serviceAccount, Namespace: namespace, Name: name})
		addWithNamespace(needs, inventory.ID{Kind: secretKind.Kind, Namespace: namespace, Name: subject.TokenSecret})
	}
	needsBindings := slices.ContainsFunc(ids, func(id inventory.ID) bool { return id.Group == rbacGroup || IsNamespace(id) })
	if needsBindings && !slices.Contains(subject.Groups, "system:masters") {
		if err := k.client.addBindings(ctx, needs, subject, ids); err != nil {
			return nil, err
		}
	}
	needed := map[inventory.ID]bool{}
	for _, id := range ids {
		if needs[id] {
			needed[id] = true
		}
	}
	return needed, nil
}

func addWithNamespace(needs map[inventory.ID]bool, id inventory.ID) {
	needs[id], needs[inventory.ID{Kind: namespaceKind.Kind, Name: id.Namespace}] = true, true
}

// addBindings adds the bindings that name the subject and can concern ids, with their roles.
func (c *Client) addBindings(ctx context.Context, needs map[inventory.ID]bool, subject kubeconfig.Subject, ids []inventory.ID) error {
	if _, _, ok := subject.ServiceAccount(); !ok {
		// The server may map any other credential to other names, and only it knows those of an opaque token.
		switch reviewed, err := c.reviewSubject(ctx); {
		case err == nil:
			subject = reviewed
		case !isDenied(err):
			return err
		}
	}
	holding := answer.Hold(ctx)
	defer holding.Release()
	unlisted, err := c.visitBindings(ctx, ids, func(data []byte) error {
		// A ClusterRoleBinding has the same fields.
		var binding rbacv1.RoleBinding
		if err := json.Unmarshal(data, &binding); err != nil || !binds(binding, subject) {
			return errors.Wrap(err, "cannot decode a binding")
		}
		id := inventory.ID{Group: rbacGroup, Kind: roleBinding, Namespace: binding.Namespace, Name: binding.Name}
		if id.Namespace == "" {
			id.Kind = clusterRoleBinding
		}
		role := inventory.ID{Group: rbacGroup, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
		if role.Kind != clusterRoleKind.Kind {
			role.Namespace = binding.Namespace
		}
		addWithNamespace(needs, id)
		needs[role] = true
		return holding.Keep([]inventory.ID{id, role})
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		// A binding that the credential cannot see may refer to this role.
		isRole := id.Group == rbacGroup && StageOf(id) != Bindings
		if isRole && slices.ContainsFunc(scopesOf(id), unlisted.Has) {
			needs[id] = true
		}
	}
	if slices.ContainsFunc(ids, func(id inventory.ID) bool { return kindOf(id) == clusterRoleKind && !needs[id] }) {
		return c.addAggregated(ctx, needs)
	}
	return nil
}

// addAggregated adds the ClusterRoles whose rules are aggregated into a needed one, directly or not.
func (c *Client) addAggregated(ctx context.Context, needs map[inventory.ID]bool) error {
	var roles []rbacv1.ClusterRole
	holding := answer.Hold(ctx)
	defer holding.Release()
	_, err := c.cluster.List(ctx, remote.Selector{Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles")}, func(data []byte) error {
		var role rbacv1.ClusterRole
		if err := json.Unmarshal(data, &role); err != nil {
			return err
		}
		role = rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role.Name, Labels: role.Labels}, AggregationRule: role.AggregationRule}
		roles = append(roles, role)
		return holding.Keep(role)
	})
	if err != nil && !isDenied(err) {
		return errors.Wrap(err, "cannot list the ClusterRoles")
	}
	idOf := func(role rbacv1.ClusterRole) inventory.ID {
		return inventory.ID{Group: rbacGroup, Kind: clusterRoleKind.Kind, Name: role.Name}
	}
	queue := slices.DeleteFunc(slices.Clone(roles), func(role rbacv1.ClusterRole) bool { return !needs[idOf(role)] })
	for ; len(queue) > 0; queue = queue[1:] {
		for _, role := range roles {
			if !needs[idOf(role)] && aggregates(queue[0].AggregationRule, role.Labels) {
				needs[idOf(role)], queue = true, append(queue, role)
			}
		}
	}
	return nil
}

func aggregates(rule *rbacv1.AggregationRule, roleLabels labels.Set) bool {
	return rule != nil && slices.ContainsFunc(rule.ClusterRoleSelectors, func(selector metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(&selector)
		return err == nil && parsed.Matches(roleLabels)
	})
}

// isDenied reports whether the server has answered, and will not give what was asked for.
func isDenied(err error) bool {
	var response apierrors.APIStatus
	return errors.As(err, &response) && !remote.IsUnreachable(err) && !remote.IsRefused(err)
}

func (c *Client) reviewSubject(ctx context.Context) (kubeconfig.Subject, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	request := c.cluster.Request(http.MethodPost, authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews"), "").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
	response, err := remote.Do(ctx, request)
	var review authenticationv1.SelfSubjectReview
	if err == nil {
		err = json.Unmarshal(response, &review)
	}
	user := review.Status.UserInfo
	return kubeconfig.Subject{User: user.Username, Groups: user.Groups}, errors.Wrap(err, "cannot ask the cluster who the credential is")
}

func binds(binding rbacv1.RoleBinding, subject kubeconfig.Subject) bool {
	return slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.UserKind:
			return s.Name == subject.User
		case rbacv1.GroupKind:
			return slices.Contains(subject.Groups, s.Name)
		}
		namespace, name, _ := subject.ServiceAccount()
		return s.Name == name && (s.Namespace == namespace || s.Namespace == "" && binding.Namespace == namespace)
	})
}

// A bindingScope is the bindings of one kind in a namespace, or in the whole cluster.
type bindingScope struct{ kind, namespace string }

func (s bindingScope) resource() schema.GroupVersionResource {
	return rbacv1.SchemeGroupVersion.WithResource(strings.ToLower(s.kind) + "s")
}

// scopesOf returns where the bindings are that are an object, refer to it, or would be deleted with it.
func scopesOf(id inventory.ID) []bindingScope {
	switch {
	case IsNamespace(id):
		return []bindingScope{{roleBinding, id.Name}}
	case id.Group != rbacGroup:
		return nil
	case id.Kind == clusterRoleKind.Kind:
		return []bindingScope{{clusterRoleBinding, ""}, {roleBinding, ""}}
	case id.Kind == clusterRoleBinding:
		return []bindingScope{{clusterRoleBinding, ""}}
	}
	return []bindingScope{{roleBinding, id.Namespace}}
}

// visitBindings lists the bindings that can concern ids. Where the credential may not list, it reads those among ids, and returns the scope.
func (c *Client) visitBindings(ctx context.Context, ids []inventory.ID, visit func(data []byte) error) (unlisted sets.Set[bindingScope], err error) {
	scopes, unlisted := sets.New[bindingScope](), sets.New[bindingScope]()
	for _, id := range ids {
		scopes.Insert(scopesOf(id)...)
	}
	for scope := range scopes {
		_, err := c.cluster.List(ctx, remote.Selector{Resource: scope.resource(), Namespace: scope.namespace}, visit)
		if isDenied(err) {
			unlisted.Insert(scope)
		} else if err != nil {
			return nil, errors.Wrap(err, "cannot list the bindings")
		}
	}
	for _, id := range ids {
		scope := bindingScope{id.Kind, id.Namespace}
		if id.Group != rbacGroup || !unlisted.Has(scope) {
			continue
		}
		data, err := remote.Do(ctx, c.cluster.Request(http.MethodGet, scope.resource(), id.Namespace).Name(id.Name))
		if err == nil {
			err = visit(data)
		}
		if err != nil && !isDenied(err) {
			return nil, errors.Wrapf(err, "cannot read %s", id)
		}
	}
	return unlisted, nil
}
