package clusteraccess

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var (
	resources = map[grant.Kind]schema.GroupVersionResource{
		grant.Namespace:          corev1.SchemeGroupVersion.WithResource("namespaces"),
		grant.ServiceAccount:     corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
		grant.RoleBinding:        rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
		grant.ClusterRoleBinding: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"),
	}
	clusterRoles = rbacv1.SchemeGroupVersion.WithResource("clusterroles")
	markedKinds  = []grant.Kind{grant.ServiceAccount, grant.RoleBinding, grant.ClusterRoleBinding}
)

// terminating says whether a Namespace is being deleted, and mintsTokens is grant.MintsTokens of a ClusterRole.
type (
	terminating bool
	mintsTokens bool
)

var namespaceView = remote.View[terminating]{
	Decode: func(data []byte) (terminating, error) {
		var namespace metav1.PartialObjectMetadata
		err := json.Unmarshal(data, &namespace)
		return namespace.DeletionTimestamp != nil, err
	},
	IgnoreChange: func(before, after terminating) bool { return before == after },
}

var roleView = remote.View[mintsTokens]{
	Decode: func(data []byte) (mintsTokens, error) {
		var role rbacv1.ClusterRole
		err := json.Unmarshal(data, &role)
		return mintsTokens(grant.MintsTokens(role.Rules)), err
	},
	IgnoreChange: func(before, after mintsTokens) bool { return before == after },
}

// objectView caches nil for the many bindings that concern no account. A label would not do to select the others, as a holder may remove it.
func objectView(kind grant.Kind) remote.View[*grant.Object] {
	return remote.View[*grant.Object]{
		Decode: func(data []byte) (*grant.Object, error) {
			object, err := grant.Decode(kind, data)
			if len(object.Concerns()) == 0 {
				return nil, err
			}
			return &object, err
		},
		Topics: func(object *grant.Object) []string {
			if object == nil {
				return nil
			}
			return object.Concerns()
		},
		Group: func(object *grant.Object) string { return strconv.FormatBool(object != nil) },
	}
}

func selectorFor(kind grant.Kind, labels string) remote.Selector {
	selector := remote.Selector{Resource: resources[kind], LabelSelector: labels}
	if kind == grant.ServiceAccount {
		selector.Namespace = grant.AccountNamespace
	}
	return selector
}

// readCaches adds the cluster's state to in, from the watches that every ClusterAccess of the connection shares.
// It returns the roles that are granted in the whole cluster and let their holder mint tokens.
func (e *external) readCaches(ctx context.Context, in *grant.Input) (mintingRoles []string, err error) {
	// The account's namespace also keeps both lists of topics from being empty, which would stand for all.
	namespaceNames, roleNames := sets.New(grant.AccountNamespace), sets.New(grant.AccountNamespace)
	for _, g := range in.Grants {
		namespaceNames.Insert(g.Namespaces...)
		roleNames.Insert(g.ClusterRole)
	}
	session, account := e.scope.Remote, grant.AccountOf(in.Owner).Name
	namespaces := remote.Subscribe(session, e.cluster, remote.Selector{Resource: resources[grant.Namespace], MetadataOnly: true}, namespaceView, sets.List(namespaceNames)...)
	roles := remote.Subscribe(session, e.cluster, remote.Selector{Resource: clusterRoles}, roleView, sets.List(roleNames)...)
	var marked []*remote.Watch[*grant.Object]
	for _, kind := range markedKinds {
		marked = append(marked, remote.Subscribe(session, e.cluster, selectorFor(kind, ""), objectView(kind), account))
	}
	for i, watch := range marked {
		if err := watch.Synced(ctx); err != nil {
			return nil, refusal("list "+resources[markedKinds[i]].Resource, err)
		}
		for _, object := range watch.ListGroups(strconv.FormatBool(true)) {
			if slices.Contains(object.Concerns(), account) {
				in.Objects = append(in.Objects, *object)
			}
		}
	}
	if err := namespaces.Synced(ctx); err != nil {
		return nil, refusal("list namespaces", err)
	}
	if err := roles.Synced(ctx); err != nil {
		return nil, refusal("list clusterroles", err)
	}

	in.Namespaces, in.Roles = map[string]bool{}, sets.New[string]()
	for name := range namespaceNames {
		if deleting, exists := namespaces.Get("", name); exists {
			in.Namespaces[name] = bool(deleting)
		}
	}
	minting := sets.New[string]()
	for _, g := range in.Grants {
		mints, exists := roles.Get("", g.ClusterRole)
		if exists {
			in.Roles.Insert(g.ClusterRole)
		}
		if bool(mints) && len(g.Namespaces) == 0 {
			minting.Insert(g.ClusterRole)
		}
	}
	return sets.List(minting), nil
}

// readLive returns the owner's objects from the API server. Unless includeUnlabelled is true, it lists only those with the owner's label.
func (e *external) readLive(ctx context.Context, includeUnlabelled bool) ([]grant.Object, error) {
	var objects []grant.Object
	owner, labels := e.scope.Mark(), ""
	if !includeUnlabelled {
		labels = ownership.LabelOwnerID + "=" + owner.ID()
	}
	account, holding := grant.AccountOf(owner).Name, answer.Hold(ctx)
	defer holding.Release()
	for _, kind := range markedKinds {
		_, err := e.cluster.List(ctx, selectorFor(kind, labels), func(data []byte) error {
			object, err := grant.Decode(kind, data)
			if err != nil || !slices.Contains(object.Concerns(), account) {
				return err
			}
			objects = append(objects, object)
			return holding.Keep(object)
		})
		if err != nil {
			return nil, refusal("list "+resources[kind].Resource, err)
		}
	}
	return objects, nil
}
