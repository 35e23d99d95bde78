package manifestbundle

import (
	"context"
	"slices"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// renderState decides when a bundle is rendered again although its templates and values are the same.
//
// A render may depend on its cluster and its History. Those cannot be part of its digest: the History changes whenever
// a render is stored, and most bundles use neither. The epoch stands for both, and grows when a part that counts has changed.
type renderState struct {
	epoch    int
	key      historyKey
	answered *answers

	// generates means that a render has had an Outcome, so the bundle's Secret is read although nothing else says that it has one.
	generates bool
	// stored is the last Outcome that was saved, and unsaved the data of a later one that was not.
	stored  *render.Outcome
	unsaved map[string][]byte
	// recorded means that the record has had releases.
	recorded bool
	// heldBack means that the latest render has waited so long that what it read from the cluster may be out of date.
	heldBack bool

	// now is when the input of the digest nowFor was first seen. It stands still, so that a render which waits keeps its revision.
	now    time.Time
	nowFor string
}

// A historyKey holds the parts of a History that others change.
type historyKey struct {
	secretVersion, upgradeToken string
	// approval makes a held render read the live values again before it is applied.
	approval string
	takeOver bool
	cluster  remote.Identity
}

func (s *renderState) nextEpoch() {
	s.epoch, s.answered, s.heldBack = s.epoch+1, &answers{}, false
}

func hasCharts(in render.Input) bool {
	return slices.ContainsFunc(in.Sources, func(s render.Source) bool { return s.Chart != nil })
}

// historyOf returns the part of a History that the resource itself holds.
func historyOf(resource *v1alpha1.ManifestBundle, mark ownership.Mark, sources bundlespec.SourcesRecord) render.History {
	return render.History{
		TakeOver: resource.Spec.ForProvider.Existing == v1alpha1.ExistingTakeOver, OwnerMark: mark.String(), SiblingMarks: siblingMarkPrefix(resource, mark),
		UpgradeToken: resource.Annotations[v1alpha1.AnnotationUpgrade],
		// A bundle that has never been healthy may be a copy of one that has, as after the loss of a control plane.
		Recover: sources.Generated == 0 && resource.Status.AtProvider.LastHealthyRevision == "",
	}
}

// addStored gives an input's History the generated values and the releases on a cluster, and reports whether later values were lost.
func addStored(in *render.Input, secret generatedSecret, sources bundlespec.SourcesRecord, stored *bundle.StoredInventory, cluster remote.Identity) (valuesLost bool) {
	valuesLost = secret.isLost(sources, stored, cluster)
	in.History.Generated, in.History.Recover = secret.data(), in.History.Recover || valuesLost
	if hasCharts(*in) {
		in.History.Releases = stored.ReleasesOn(cluster)
	}
	return valuesLost
}

// addContext gives an input its cluster, its History and its epoch.
func (e *external) addContext(ctx context.Context, in *render.Input) error {
	state := reconciler.State[renderState](e.scope)
	if state.answered == nil {
		state.answered = &answers{}
	}
	cluster := renderCluster{Reader: target.Reader{Connection: e.connection}, err: e.connectErr, answered: state.answered}
	if cluster.err == nil {
		e.factsTracked = state.answered.facts.Load() != nil
		cluster.facts, cluster.factsErr = e.facts(ctx, e.factsTracked)
	}
	in.History = historyOf(e.resource, e.scope.Mark(), e.sources)
	changed := cluster.hasChanged(ctx)
	if hasCharts(*in) || state.generates || e.sources.Generated > 0 {
		historyChanged, err := e.addHistory(ctx, in, state)
		if err != nil {
			return err
		}
		changed = changed || historyChanged
	}
	if changed || e.newRequest && state.unsaved != nil {
		state.nextEpoch()
	}
	if changed && state.unsaved == nil || state.nowFor != e.inputDigest {
		state.now, state.nowFor = time.Now(), e.inputDigest
	}
	cluster.answered = state.answered
	in.Cluster, in.Epoch, in.History.Now = cluster, state.epoch, state.now
	return nil
}

// addHistory adds what a bundle with charts or generated values has stored, and reports whether others have changed that.
func (e *external) addHistory(ctx context.Context, in *render.Input, state *renderState) (changed bool, err error) {
	if e.secret, err = e.readSecret(ctx); err != nil {
		return false, err
	}
	stored, err := e.loadInventory()
	if err != nil {
		return false, err
	}
	e.valuesLost = addStored(in, e.secret, e.sources, stored, e.identity)
	history, key := &in.History, historyKey{secretVersion: e.secret.version(), approval: e.resource.Annotations[v1alpha1.AnnotationRegenerate]}
	if hasCharts(*in) {
		key.upgradeToken, key.takeOver, key.cluster = history.UpgradeToken, history.TakeOver, e.identity
	}
	history.Unsaved = state.unsaved
	changed = key != state.key || state.recorded && len(history.Releases) == 0
	state.key, state.recorded = key, len(history.Releases) > 0
	return changed, nil
}

// refreshIfHeldBack starts a new epoch if a chart's render has waited for a dependency or for a policy, and need not any longer.
// The dependency may have brought the very CRD that the chart looks for.
func (e *external) refreshIfHeldBack(outcome *render.Outcome) (refreshing bool) {
	state := reconciler.State[renderState](e.scope)
	switch {
	case outcome == nil || outcome == state.stored || len(outcome.Releases) == 0:
	case e.awaitsDependency || e.scope.ObserveOnly():
		state.heldBack = true
	case state.heldBack:
		state.nextEpoch()
		return true
	}
	return false
}
