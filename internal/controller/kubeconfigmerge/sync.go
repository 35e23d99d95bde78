package kubeconfigmerge

import (
	"context"
	"maps"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// An inputReader reads a merge's inputs.
type inputReader interface {
	// readSources fails only if it cannot tell what a selector matches, or the sources are too large together. Other errors are set on their source.
	readSources(ctx context.Context) ([]source, error)
	readBase(ctx context.Context) base
	// reserve sets aside the memory that parsing and merging a kubeconfig takes.
	reserve(ctx context.Context, data []byte) error
	// findCluster returns a cluster resource, or nil if the API server confirms that it does not exist.
	findCluster(ctx context.Context, id clusterref.ID) (metav1.Object, error)
	// findPreviousSecret returns the connection secret that the merge published under an earlier name, or nil.
	findPreviousSecret(ctx context.Context) (*corev1.Secret, error)
}

// A connectionSecret is the Secret that holds the merged kubeconfig. connectionsecret.Publisher implements it.
type connectionSecret interface {
	Enabled() bool
	Read(ctx context.Context) (*corev1.Secret, error)
	Write(ctx context.Context, data map[string][]byte, annotations map[string]string) error
	PruneOldSecrets(ctx context.Context) error
}

// A syncScope is the part of reconciler.Scope that syncer and registrar use.
type syncScope interface {
	Mark() ownership.Mark
	Can(action xpv2.ManagementAction) bool
	Bind(ctx context.Context, binding ownership.Binding) error
	Unbind()
	ConfirmSpec(ctx context.Context) error
	Event(reason, message string)
}

// A syncer runs one reconcile of one merge. All of its I/O goes through interfaces, so unit tests run it unchanged.
type syncer struct {
	merge  *v1alpha1.KubeconfigMerge
	scope  syncScope
	inputs inputReader
	secret connectionSecret
	argoCD registrar
	cache  *kubeconfig.Cache
	// redactor removes credentials from messages.
	redactor *redact.Set
}

// sync reads the sources and both outputs, decides what to publish, writes the outputs and sets the status.
// It fails only if it cannot read enough to decide, and has then written nothing. Other problems are in the outcome.
func (s syncer) sync(ctx context.Context) (outcome, error) {
	spec := s.merge.Spec.ForProvider
	sources, err := s.inputs.readSources(ctx)
	if err != nil {
		return outcome{}, err
	}
	before, err := s.readMerged(ctx, sources)
	// CannotPublish means that the Secret has another owner. publish reports that, and Argo CD is still synced.
	if _, reason := condition.SeverityAndReason(err); err != nil && reason != v1alpha1.ReasonCannotPublish {
		return outcome{}, err
	}
	argo, err := s.argoCD.read(ctx, sources, before)
	if err != nil {
		return outcome{}, err
	}
	published := publishedMembers(before, argo.registry, s.merge.Status.AtProvider.Sources)
	for _, m := range published {
		// An entry that stays may have a credential that its source no longer has.
		if m.config != nil {
			s.redactor.Add(m.config.Secrets()...)
		}
	}
	findCluster := func(id clusterref.ID) (metav1.Object, error) { return s.inputs.findCluster(ctx, id) }
	if sources, published, err = resolveMissingSources(s.merge, sources, published, findCluster); err != nil {
		return outcome{}, err
	}

	o := outcome{mergeUID: s.merge.UID, waitForHealthy: ptr.Deref(spec.WaitForHealthy, true)}
	o.decisions = decide(sources, published, o.waitForHealthy)
	var after mergedKubeconfig
	if s.secret.Enabled() {
		after, o.problems = s.publish(ctx, before, o.decisions)
	}
	o.problems = append(o.problems, s.argoCD.sync(ctx, &argo, &o)...)
	if len(sources) == 0 && hasRequiredSource(spec) {
		o.problems = append(o.problems, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "no selector matches a cluster in this namespace"))
	}
	o.published = publishedMembers(after, argo.registry, nil)
	s.setStatus(ctx, o)
	return o, nil
}

func hasRequiredSource(spec v1alpha1.KubeconfigMergeParameters) bool {
	return slices.ContainsFunc(spec.Sources, func(s v1alpha1.MergeSource) bool { return !s.Optional })
}

// readMerged returns the published kubeconfig. If writeConnectionSecretToRef has just changed, it reads the previous Secret.
func (s syncer) readMerged(ctx context.Context, sources []source) (mergedKubeconfig, error) {
	secret, err := s.secret.Read(ctx)
	if secret == nil && err == nil && s.secret.Enabled() {
		secret, err = s.inputs.findPreviousSecret(ctx)
	}
	if secret == nil {
		return mergedKubeconfig{}, err
	}
	data := secret.Data[clusterref.KubeconfigKey]
	if err := s.inputs.reserve(ctx, data); err != nil {
		return mergedKubeconfig{}, err
	}
	return parseMerged(s.cache, data, secret.Annotations[annotationSources], sources)
}

// publish writes the merged kubeconfig. It returns what the Secret holds afterwards, and any problems.
func (s syncer) publish(ctx context.Context, before mergedKubeconfig, decisions []decision) (mergedKubeconfig, []error) {
	after, problems := before.apply(s.cache, s.merge.Spec.ForProvider, s.inputs.readBase(ctx), decisions)
	if after.data == nil {
		return after, problems
	}
	err := s.secret.Write(ctx, map[string][]byte{clusterref.KubeconfigKey: after.data}, map[string]string{annotationSources: encodeRecord(after.origins)})
	if err != nil {
		return before, append(problems, err)
	}
	if change := describeChange(before.origins, after.origins); change != "" {
		s.scope.Event("Published", change)
	}
	return after, append(problems, s.secret.PruneOldSecrets(ctx))
}

func (s syncer) setStatus(ctx context.Context, o outcome) {
	status := &s.merge.Status.AtProvider
	*status = o.observation(status.Sources, s.redactor.Text)
	if secret, _ := s.secret.Read(ctx); secret != nil { // publish has already reported a failure to read it.
		status.Revision = secret.ResourceVersion
	}
}

// describeChange lists the sources that were added and removed, for an event. It is empty if there are none.
func describeChange(before, after map[string]origin) string {
	var parts []string
	if added := namesOnlyIn(after, before); len(added) > 0 {
		parts = append(parts, "added "+abbreviate.List(added, maxListed))
	}
	if removed := namesOnlyIn(before, after); len(removed) > 0 {
		parts = append(parts, "removed "+abbreviate.List(removed, maxListed))
	}
	return strings.Join(parts, "; ")
}

// namesOnlyIn returns the sorted keys of a that b lacks.
func namesOnlyIn(a, b map[string]origin) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { _, inBoth := b[name]; return inBoth })
}
