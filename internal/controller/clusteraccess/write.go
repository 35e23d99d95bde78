package clusteraccess

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// maxRounds is enough to replace an account and then bind it, with two to spare for writes that lose to another writer.
	maxRounds = 5
	// writeBudget is how long one reconcile spends on writes, so that it renews the token and frees its worker.
	writeBudget    = 15 * time.Second
	parallelWrites = 8
	fieldManager   = "provider-clusters"
)

// syncState is kept between reconciles.
type syncState struct {
	// generation is the last for which the API server itself showed nothing left to do.
	generation int64
	// failed holds the objects whose last write has failed. They go last, so that those which hang hold up no other.
	failed sets.Set[grant.ID]
}

// converge takes steps until none is left, and returns the last plan with the first error. The plan is nil if the cluster cannot be read.
// The caches only tell whether there may be something to do. Every step is planned from what the API server says.
func (e *external) converge(ctx context.Context, in *grant.Input) (*grant.Plan, error) {
	state := reconciler.State[syncState](e.scope)
	upToDate := state.generation == e.resource.Generation
	if plan, err := grant.Next(*in); err == nil && len(plan.Steps) == 0 && upToDate {
		return &plan, nil
	}
	w := e.newWriter(in)
	w.includeUnlabelled = slices.ContainsFunc(in.Objects, func(object grant.Object) bool { return object.MarkID != in.Owner.ID() })
	plan, err := w.run(ctx, grant.Next)
	if upToDate {
		e.scope.CountDriftRepairs(len(w.taken))
	}
	if state.generation = 0; err == nil && len(plan.Steps) == 0 {
		state.generation = e.resource.Generation
	}
	return plan, err
}

// A writer takes the steps of one reconcile.
type writer struct {
	*external

	deadline time.Time

	mu sync.Mutex
	in *grant.Input
	// includeUnlabelled is set when an object may lack the owner's label.
	includeUnlabelled bool
	failed            map[grant.ID]error
	taken             []grant.Step
}

func (e *external) newWriter(in *grant.Input) *writer {
	return &writer{external: e, deadline: time.Now().Add(writeBudget), in: in, failed: map[grant.ID]error{}}
}

func (w *writer) run(ctx context.Context, next func(grant.Input) (grant.Plan, error)) (*grant.Plan, error) {
	defer w.report()
	for round := 0; ; round++ {
		var err error
		if w.in.Objects, err = w.readLive(ctx, w.includeUnlabelled); err != nil {
			return nil, err
		}
		// With the account, its tokens have ended.
		w.in.EndTokens = w.in.EndTokens && slices.ContainsFunc(w.in.Objects, func(object grant.Object) bool { return object.Kind == grant.ServiceAccount && !object.Deleting })
		plan, err := next(*w.in)
		if err != nil {
			return nil, err
		}
		var steps []grant.Step
		for _, step := range plan.Steps {
			failure, failed := w.failed[step.Object.ID]
			if err = cmp.Or(err, failure); !failed {
				steps = append(steps, step)
			}
		}
		if len(steps) == 0 || round == maxRounds || !w.hasTime() {
			return &plan, err
		}
		if err := w.renewFirst(ctx, plan.Account); err != nil {
			return nil, err
		}
		if err := w.takeAll(ctx, steps); err != nil {
			return nil, err
		}
	}
}

// renewFirst keeps a published token alive, even if the writes that follow hang. It fails only while a probe is under way.
// The very first token comes after the bindings, so that its users do not start without their rights.
func (w *writer) renewFirst(ctx context.Context, account *grant.Object) error {
	if account == nil || w.scope.Secret.InUse(ctx).Kubeconfig == nil {
		return nil
	}
	if err := w.ensureToken(ctx, *account); errors.Is(err, remote.ErrConnecting) {
		return err
	}
	return nil
}

func (w *writer) hasTime() bool { return time.Now().Before(w.deadline) }

func (w *writer) report() {
	state := reconciler.State[syncState](w.scope)
	if state.failed = state.failed.Union(sets.KeySet(w.failed)); len(w.failed) == 0 && w.hasTime() {
		state.failed = nil
	}
	if len(w.taken) > 0 {
		w.scope.Event("ChangedAccess", "Asked the cluster to "+abbreviate.ListFunc(w.taken, maxListed, grant.Step.String))
	}
}

// takeAll fails only if the cluster cannot be used at all.
func (w *writer) takeAll(ctx context.Context, steps []grant.Step) error {
	phases, failedBefore := map[int][]grant.Step{}, reconciler.State[syncState](w.scope).failed
	for _, step := range steps {
		phase := step.Phase()
		if failedBefore.Has(step.Object.ID) && step.Object.Kind != grant.ServiceAccount && step.Object.Kind != grant.Namespace {
			phase = math.MaxInt
		}
		phases[phase] = append(phases[phase], step)
	}
	for _, phase := range slices.Sorted(maps.Keys(phases)) {
		if _, err := parallel.ForEach(phases[phase], parallelWrites, w.hasTime, func(step grant.Step) error { return w.note(step, w.send(ctx, step)) }); err != nil {
			return err
		}
		if w.replacesAccount(phases[phase][0]) {
			break // The next round goes on with the account, or with its token.
		}
	}
	return nil
}

func (w *writer) replacesAccount(step grant.Step) bool {
	return step.Object.Kind == grant.ServiceAccount && step.Verb != grant.Update && w.failed[step.Object.ID] == nil
}

// note records the outcome of a step. One that has lost to another writer is no failure, as the next round reads the object again.
func (w *writer) note(step grant.Step, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := step.Object.ID
	switch {
	case id.Kind == grant.Namespace && (err == nil || apierrors.IsAlreadyExists(err)):
		w.in.Namespaces[id.Name] = false
	case err == nil, apierrors.IsConflict(err), step.Verb != grant.Create && remote.IsMissing(err, id.Name):
	case apierrors.IsAlreadyExists(err):
		w.includeUnlabelled = true
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		w.in.Namespaces[id.Namespace] = true
	case id.Namespace != "" && remote.IsMissing(err, id.Namespace):
		delete(w.in.Namespaces, id.Namespace)
	default:
		w.failed[id] = refusal(step.String(), err)
	}
	if err == nil {
		w.taken = append(w.taken, step)
	}
	if remote.IsUnreachable(err) || remote.IsRefused(err) {
		return w.failed[id]
	}
	return nil
}

func (e *external) send(ctx context.Context, step grant.Step) error {
	object := step.Object
	method, contentType, body := http.MethodPost, runtime.ContentTypeJSON, object.Manifest()
	switch step.Verb {
	case grant.Create:
	case grant.Update:
		method, contentType = http.MethodPatch, string(types.MergePatchType)
	case grant.Delete:
		method = http.MethodDelete
		body, _ = json.Marshal(metav1.DeleteOptions{ //nolint:errchkjson // Plain data.
			Preconditions: &metav1.Preconditions{UID: new(types.UID(object.UID)), ResourceVersion: &object.ResourceVersion},
		})
	}
	request := e.cluster.Request(method, resources[object.Kind], object.Namespace).SetHeader("Content-Type", contentType).Body(body)
	if step.Verb != grant.Create {
		request.Name(object.Name)
	}
	if step.Verb != grant.Delete {
		request.Param("fieldManager", fieldManager)
	}
	_, err := remote.Do(ctx, request)
	return err
}
