// Package kubeconfigmerge keeps one kubeconfig, and optionally Argo CD's cluster Secrets, current
// for many clusters. A pass waits for no cluster. Trouble with one input holds back only that input,
// an entry leaves only when its source is known to have left, and a name never passes to a rival.
package kubeconfigmerge

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Setup adds the KubeconfigMerge controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	shared := &registrar{live: env.Manager.GetAPIReader()}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.KubeconfigMerge]{
		Name: v1alpha1.KubeconfigMergeKind,
		Connect: func(_ context.Context, scope *reconciler.Scope, merge *v1alpha1.KubeconfigMerge) (reconciler.External, error) {
			return &external{scope: scope, merge: merge, registrar: shared, memo: reconciler.Memory[kubeconfig.Memo](scope)}, nil
		},
	})
}

type external struct {
	scope     *reconciler.Scope
	merge     *v1alpha1.KubeconfigMerge
	registrar *registrar
	memo      *kubeconfig.Memo
}

// Observe also writes. Like any connection secret, the result is published under every policy; and
// one pass may create, update and delete Argo CD's Secrets, each under its own policy.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		registered, err := e.leftInArgoCD(ctx)
		return reconciler.Observation{Exists: err == nil && len(registered.ours) > 0}, err
	}
	o, err := e.sync(ctx)
	if err != nil {
		return reconciler.Observation{}, err
	}
	status := &e.merge.Status.AtProvider
	*status = o.observation(status.Sources, e.scope.Hidden().Text)
	if secret, _ := e.scope.Secret.Read(ctx); secret != nil { // A failure is among the outcome's problems.
		status.Revision = secret.ResourceVersion
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, e.conclude(o.verdict())
}

func (e *external) sync(ctx context.Context) (outcome, error) {
	spec := e.merge.Spec.ForProvider
	sources, err := e.readSources(ctx)
	if err != nil {
		return outcome{}, err
	}
	before, err := e.readResult(ctx, sources)
	if _, reason := condition.Of(err); err != nil && reason != v1alpha1.ReasonCannotPublish {
		return outcome{}, err
	}
	argo, err := e.readArgoCD(ctx)
	if err != nil {
		return outcome{}, err
	}
	published := publishedMembers(before, argo.registry, e.merge.Status.AtProvider.Sources)
	if sources, published, err = reckonAbsences(e.merge, sources, published, e.finder(ctx)); err != nil {
		return outcome{}, err
	}

	o := outcome{uid: e.merge.UID, waitForHealthy: ptr.Deref(spec.WaitForHealthy, true)}
	o.decisions = decide(sources, published, o.waitForHealthy)
	var after result
	if e.scope.Secret.Wanted() {
		after, o.problems = e.publish(ctx, before, o.decisions)
	}
	o.problems = append(o.problems, e.register(ctx, &argo, &o)...)
	if len(sources) == 0 && awaitsASource(spec) {
		o.problems = append(o.problems, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "no selector matches a cluster in this namespace"))
	}
	o.published = publishedMembers(after, argo.registry, nil)
	return o, nil
}

func awaitsASource(spec v1alpha1.KubeconfigMergeParameters) bool {
	return slices.ContainsFunc(spec.Sources, func(s v1alpha1.MergeSource) bool { return !s.Optional })
}

// readResult returns what is published. When the Secret has just been renamed, that is in the one before.
func (e *external) readResult(ctx context.Context, sources []source) (result, error) {
	secret, err := e.scope.Secret.Read(ctx)
	if secret == nil && err == nil && e.scope.Secret.Wanted() {
		var owned []*corev1.Secret
		owned, err = e.scope.Reader.SecretsOwnedBy(ctx, e.scope.Mark().ID())
		for _, earlier := range owned {
			if earlier.Type == resource.SecretTypeConnection {
				secret = earlier
			}
		}
	}
	if secret == nil {
		return result{}, err
	}
	return parseResult(e.memo, secret.Data[clusterref.KubeconfigKey], secret.Annotations[annotationSources], sources)
}

// publish returns what the Secret holds afterwards.
func (e *external) publish(ctx context.Context, before result, decisions []decision) (result, []error) {
	after, problems := before.next(e.memo, e.merge.Spec.ForProvider, e.readBase(ctx), decisions)
	if after.data == nil {
		return after, problems
	}
	err := e.scope.Secret.Write(ctx, map[string][]byte{clusterref.KubeconfigKey: after.data}, map[string]string{annotationSources: encodeRecord(after.origins)})
	if err != nil {
		return before, append(problems, err)
	}
	if change := describeChange(before.origins, after.origins); change != "" {
		e.scope.Event("Published", change)
	}
	return after, append(problems, e.scope.Secret.Tidy(ctx))
}

// conclude sets Ready from the verdict, and returns it if the pass is to be tried again.
func (e *external) conclude(verdict error) error {
	severity, reason := condition.Of(verdict)
	switch {
	case verdict == nil:
		e.scope.ReadyWith(remark(e.merge.Status.AtProvider.Sources))
	case severity == condition.Waiting:
		// Whatever is awaited is watched or probed, and wakes the merge.
		e.scope.NotReady(reason, verdict.Error())
		return nil
	case severity == condition.Failed && reason != xpv2.ReasonReconcileError:
		e.scope.NotReady(reason, verdict.Error())
	}
	return verdict
}

// remark mentions the troubled sources that Ready does not wait for.
func remark(rows []v1alpha1.MergeSourceObservation) string {
	var names []string
	for _, row := range rows {
		if row.Reason != "" {
			names = append(names, row.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("not waiting for %s; see status.atProvider.sources", listed(names))
}

// Create is never called, as Observe leaves nothing to do.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }

// Delete removes the merge's clusters from Argo CD. The result goes with its owner.
func (e *external) Delete(ctx context.Context) error {
	registered, err := e.leftInArgoCD(ctx)
	if err != nil {
		return err
	}
	changes, _ := registered.plan(v1alpha1.ArgoCDRegistration{}, nil)
	for _, c := range changes {
		if err := e.write(ctx, registered, c); err != nil {
			return err
		}
	}
	return nil
}
