package clusteraccess

import (
	"context"
	"encoding/json"
	"net/http"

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

func objectView(kind grant.Kind) remote.View[grant.Object] {
	return remote.View[grant.Object]{
		Decode: func(data []byte) (grant.Object, error) { return grant.Decode(kind, data) },
		Topics: func(object grant.Object) []string { return []string{object.MarkID} },
		Group:  func(object grant.Object) string { return object.MarkID },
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
	session, id := e.scope.Remote, in.Owner.ID()
	namespaces := remote.Subscribe(session, e.cluster, remote.Selector{Resource: resources[grant.Namespace], MetadataOnly: true}, namespaceView, sets.List(namespaceNames)...)
	roles := remote.Subscribe(session, e.cluster, remote.Selector{Resource: clusterRoles}, roleView, sets.List(roleNames)...)
	var marked []*remote.Watch[grant.Object]
	for _, kind := range markedKinds {
		marked = append(marked, remote.Subscribe(session, e.cluster, selectorFor(kind, ownership.LabelOwnerID), objectView(kind), id))
	}
	for i, watch := range marked {
		if err := watch.Synced(ctx); err != nil {
			return nil, refusal("list "+resources[markedKinds[i]].Resource, err)
		}
		in.Objects = append(in.Objects, watch.ListGroups(id)...)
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

// readLive returns the objects with the owner's label, and those of others that exist, from the API server.
func (e *external) readLive(ctx context.Context, others sets.Set[grant.ID]) ([]grant.Object, error) {
	var objects []grant.Object
	holding := answer.Hold(ctx)
	defer holding.Release()
	for _, kind := range markedKinds {
		_, err := e.cluster.List(ctx, selectorFor(kind, ownership.LabelOwnerID+"="+e.scope.Mark().ID()), func(data []byte) error {
			object, err := grant.Decode(kind, data)
			if err != nil {
				return err
			}
			objects = append(objects, object)
			return holding.Keep(object)
		})
		if err != nil {
			return nil, refusal("list "+resources[kind].Resource, err)
		}
	}
	for id := range others {
		object, err := e.get(ctx, id)
		if remote.IsMissing(err, id.Name) || remote.IsMissing(err, id.Namespace) {
			continue
		}
		if err != nil {
			return nil, refusal("read "+id.String(), err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func (e *external) get(ctx context.Context, id grant.ID) (grant.Object, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	data, err := remote.Do(ctx, e.cluster.Request(http.MethodGet, resources[id.Kind], id.Namespace).Name(id.Name))
	if err != nil {
		return grant.Object{}, err
	}
	return grant.Decode(id.Kind, data)
}
