package clusteraccess

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// maxRounds is enough to replace an account and then bind it, with one to spare for a write that loses to another writer.
	maxRounds = 4
	// writeBudget is how long one reconcile spends on writes, so that it renews the token and frees its worker.
	writeBudget  = 15 * time.Second
	fieldManager = "provider-clusters"
)

// syncState is kept between reconciles.
type syncState struct {
	// generation is the last for which the API server itself showed nothing left to do.
	generation int64
}

// converge takes steps until none is left, and returns the last plan with the first error. The plan is nil if the cluster cannot be read.
// The caches only tell whether there may be something to do. Every step is planned from what the API server says.
func (e *external) converge(ctx context.Context, in grant.Input) (*grant.Plan, error) {
	state := reconciler.State[syncState](e.scope)
	upToDate := state.generation == e.resource.Generation
	if plan, err := grant.Next(in); err == nil && len(plan.Steps) == 0 && upToDate {
		return &plan, nil
	}
	w := e.newWriter(&in)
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

	in *grant.Input
	// unlabelled are objects that may exist without the owner's label, and so are read by name.
	unlabelled sets.Set[grant.ID]
	failed     sets.Set[grant.ID]
	taken      []grant.Step
}

func (e *external) newWriter(in *grant.Input) *writer {
	return &writer{external: e, in: in, unlabelled: sets.New[grant.ID](), failed: sets.New[grant.ID]()}
}

func (w *writer) run(ctx context.Context, next func(grant.Input) (grant.Plan, error)) (_ *grant.Plan, firstErr error) {
	defer func() {
		if len(w.taken) > 0 {
			w.scope.Event("ChangedAccess", "Asked the cluster to "+abbreviate.ListFunc(w.taken, maxListed, grant.Step.String))
		}
	}()
	deadline := time.Now().Add(writeBudget)
	for round := 0; ; round++ {
		var err error
		if w.in.Objects, err = w.readLive(ctx, w.unlabelled); err != nil {
			return nil, cmp.Or(firstErr, err)
		}
		plan, err := next(*w.in)
		if err != nil {
			return nil, err
		}
		steps := slices.DeleteFunc(slices.Clone(plan.Steps), func(step grant.Step) bool { return w.failed.Has(step.Object.ID) })
		if len(steps) == 0 || round == maxRounds || time.Now().After(deadline) {
			return &plan, firstErr
		}
		for _, step := range steps {
			if time.Now().After(deadline) {
				break
			}
			if err = w.take(ctx, step); remote.IsUnreachable(err) || remote.IsRefused(err) {
				return nil, err
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
}

// take sends one step. One that has lost to another writer is no error, as the next round reads the object again.
func (w *writer) take(ctx context.Context, step grant.Step) error {
	id := step.Object.ID
	err := w.send(ctx, step)
	switch {
	case err == nil:
		w.taken = append(w.taken, step)
	case apierrors.IsAlreadyExists(err) && id.Kind != grant.Namespace:
		w.unlabelled.Insert(id)
	case apierrors.IsAlreadyExists(err), apierrors.IsConflict(err), step.Verb != grant.Create && remote.IsMissing(err, id.Name):
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		w.in.Namespaces[id.Namespace] = true
	case id.Namespace != "" && remote.IsMissing(err, id.Namespace):
		delete(w.in.Namespaces, id.Namespace)
	default:
		w.failed.Insert(id)
		return refusal(step.String(), err)
	}
	if id.Kind == grant.Namespace && !apierrors.IsConflict(err) {
		w.in.Namespaces[id.Name] = false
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
