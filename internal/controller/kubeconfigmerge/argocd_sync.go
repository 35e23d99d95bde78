package kubeconfigmerge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// backendPrefix, followed by Argo CD's namespace, is the backend in a merge's bound-to annotation.
const backendPrefix = "argocd/"

// A registrar is shared by all merges. One that adds a server holds the lock and reads past the
// cache, so that two never add the same one.
type registrar struct {
	sync.Mutex

	live client.Reader
}

// argoCD is the state of Argo CD for one pass.
type argoCD struct {
	// registry is nil for a merge that has nothing there and can add nothing.
	registry *registry
	// barred says why nothing may be written there.
	barred error
}

// A lister returns the Secrets of a namespace that have a label.
type lister func(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error)

func (r *registrar) list(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
	var list corev1.SecretList
	if err := r.live.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{label: value}); err != nil {
		return nil, condition.ControlPlanef(err, "cannot list the Secrets in namespace %s", namespace)
	}
	secrets := make([]*corev1.Secret, len(list.Items))
	for i := range list.Items {
		secrets[i] = &list.Items[i]
	}
	return secrets, nil
}

// readRegistry also finds a Secret of ours that has lost Argo CD's label.
func (e *external) readRegistry(ctx context.Context, list lister, namespace string) (*registry, error) {
	byName := map[string]*corev1.Secret{}
	for label, value := range map[string]string{argocd.LabelSecretType: argocd.SecretTypeCluster, ownership.LabelOwnerID: e.scope.Mark().ID()} {
		secrets, err := list(ctx, namespace, label, value)
		if err != nil {
			return nil, err
		}
		for _, secret := range secrets {
			byName[secret.Name] = secret
		}
	}
	return newRegistry(namespace, e.scope.Mark(), slices.Collect(maps.Values(byName)))
}

// argoCDNamespace returns where the merge's cluster Secrets are or may be, and why it may not write there.
func (e *external) argoCDNamespace(ctx context.Context) (string, error) {
	bound, err := e.scope.Bound(ownership.Binding{})
	onRecord := strings.TrimPrefix(bound.Backend, backendPrefix)
	if err != nil || e.merge.Spec.ForProvider.ArgoCD == nil {
		return onRecord, err
	}
	config, err := e.scope.Config(ctx)
	if err != nil {
		return onRecord, err
	}
	allowed, err := config.ArgoCDNamespace()
	if err != nil {
		return onRecord, err
	}
	_, err = e.scope.Bound(ownership.Binding{Backend: backendPrefix + allowed})
	return cmp.Or(onRecord, allowed), err
}

func (e *external) readArgoCD(ctx context.Context) (argoCD, error) {
	namespace, barred := e.argoCDNamespace(ctx)
	if namespace == "" {
		return argoCD{barred: barred}, nil
	}
	registered, err := e.readRegistry(ctx, e.scope.Reader.SecretsLabelled, namespace)
	return argoCD{registered, barred}, err
}

// leftInArgoCD needs no config and no trust: what carries the merge's mark is its own to remove.
func (e *external) leftInArgoCD(ctx context.Context) (*registry, error) {
	namespace, _ := e.argoCDNamespace(ctx)
	if namespace == "" {
		return &registry{}, nil
	}
	return e.readRegistry(ctx, e.registrar.list, namespace)
}

// register brings Argo CD in line with the decisions. It notes the trouble of single sources in o, and returns the rest.
func (e *external) register(ctx context.Context, argo *argoCD, o *outcome) []error {
	if argo.barred != nil || argo.registry == nil {
		return []error{errors.Wrap(argo.barred, "cannot register with Argo CD")}
	}
	spec, decisions := e.merge.Spec.ForProvider.ArgoCD, o.decisions
	if spec == nil {
		spec, decisions = &v1alpha1.ArgoCDRegistration{}, nil
	}
	changes, unregistered := argo.registry.plan(*spec, decisions)
	if slices.ContainsFunc(changes, func(c change) bool { return c.moves() && e.scope.Can(c.action()) }) {
		e.registrar.Lock()
		defer e.registrar.Unlock()
		fresh, err := e.readRegistry(ctx, e.registrar.list, argo.registry.namespace)
		if err != nil {
			return []error{err}
		}
		argo.registry = fresh
		changes, unregistered = fresh.plan(*spec, decisions)
	}
	o.unregistered = unregistered
	problems := e.writeAll(ctx, argo.registry, changes, decisions, unregistered)
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		problems = append(problems, checkLabel(key, spec.Labels[key]))
	}
	return problems
}

func (e *external) writeAll(ctx context.Context, g *registry, changes []change, decisions []decision, unregistered map[string]error) []error {
	if len(g.ours)+len(changes) == 0 {
		return []error{e.unbindIfEmpty(ctx, g.namespace)}
	}
	if err := e.scope.Bind(ctx, ownership.Binding{Backend: backendPrefix + g.namespace}); err != nil {
		return []error{err}
	}
	var problems []error
	before := g.origins()
	for _, c := range changes {
		if g.awaitsSuccessor(c, decisions) {
			continue
		}
		switch err := e.write(ctx, g, c); {
		case err != nil && c.next == nil:
			problems = append(problems, fmt.Errorf("source %q has left: %w", c.name, err))
		case err != nil:
			unregistered[c.name] = err
		}
	}
	if change := describeChange(before, g.origins()); change != "" {
		e.scope.Event("Registered", "Argo CD: "+change)
	}
	return problems
}

// unbindIfEmpty frees a merge that has nothing in Argo CD to register somewhere else.
func (e *external) unbindIfEmpty(ctx context.Context, namespace string) error {
	if e.merge.Annotations[ownership.AnnotationBoundTo] == "" {
		return nil
	}
	fresh, err := e.readRegistry(ctx, e.registrar.list, namespace)
	if err == nil && len(fresh.ours) == 0 {
		e.scope.Unbind()
	}
	return err
}

func (c change) action() xpv2.ManagementAction {
	switch {
	case c.old == nil:
		return xpv2.ManagementActionCreate
	case c.next == nil:
		return xpv2.ManagementActionDelete
	}
	return xpv2.ManagementActionUpdate
}

// write makes one change, and notes it in g. Updates and deletes are locked to the version that was
// judged to be ours.
func (e *external) write(ctx context.Context, g *registry, c change) error {
	action, name := c.action(), g.namespace+"/"+g.secretName(c.name)
	if !e.scope.Can(action) {
		return condition.Waitf(v1alpha1.ReasonHeldByPolicy, "cannot %s the Argo CD Secret %s, as managementPolicies lacks %s", strings.ToLower(string(action)), name, action)
	}
	var err error
	switch writer := e.scope.Writer(); {
	case c.old == nil:
		err = writer.Create(ctx, c.next)
	case c.next == nil:
		err = client.IgnoreNotFound(writer.Delete(ctx, c.old.DeepCopy(), client.Preconditions{UID: &c.old.UID, ResourceVersion: &c.old.ResourceVersion}))
	default:
		err = writer.Update(ctx, c.next)
	}
	switch {
	case apierrors.IsAlreadyExists(err):
		return e.reclaim(ctx, g, c)
	case apierrors.IsConflict(err), apierrors.IsNotFound(err) && c.old != nil:
		return condition.Pendingf(v1alpha1.ReasonUpdating, "Secret %s changed while it was being written", name)
	case err != nil:
		return condition.Failf(v1alpha1.ReasonCannotRegister, "cannot %s the Argo CD Secret %s: %v", strings.ToLower(string(action)), name, err) //nolint:errorlint // The control plane's answer must not pass for a cluster's.
	case c.next == nil:
		delete(g.ours, c.name)
		return nil
	}
	e.scope.Reader.Wrote(c.next)
	return g.add(c.next)
}

// reclaim deals with a Secret that has the name we want and was not listed: ours without its labels, or another's.
func (e *external) reclaim(ctx context.Context, g *registry, c change) error {
	found, err := e.scope.Reader.Secret(ctx, g.namespace, c.next.Name)
	if err != nil {
		return err
	}
	if found.Annotations[ownership.AnnotationOwner] != g.owner.String() {
		return condition.Failf(v1alpha1.ReasonSourceClash, "%s is not this merge's, and is in the way: remove it", describeHolder(found))
	}
	next := found.DeepCopy()
	next.Labels, next.Annotations, next.Data = withAll(next.Labels, c.next.Labels), withAll(next.Annotations, c.next.Annotations), withAll(next.Data, c.next.Data)
	return e.write(ctx, g, change{c.name, found, next})
}
