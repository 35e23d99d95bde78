package bundle

import (
	"context"
	"slices"
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/fair"
)

// maxRecentlyMissed is how many objects that lacked their JSON are kept in later renders too. Those that others keep changing need it often.
const maxRecentlyMissed = 64

// A rendering is one bundle's share of Renders. A render is a function of its input, so what is dropped can be had again.
type rendering struct {
	renders *Renders
	flow    fair.Flow
	wake    func()

	latest *heldRender
	// applied is Cache.applied between reconciles. It may be latest.
	applied *heldRender
	job     *renderJob
	// failure is the permanent error of the last input, if it had one.
	failure renderFailure
	secrets secretHistory

	// wanted, unless it is nil, holds the positions of the objects whose JSON the next reconcile needs.
	wanted         map[int32]bool
	recentlyMissed []*manifest

	// input is reserved for a job that has yet to start, and working for the reconcile.
	input, working *reservation
	// queued means that this reconcile has returned ErrQueued, so the reservations outlast it.
	queued bool
	// These are the digests of the input that was last given to Render, and of the one that was last opened.
	currentInput, openedInput string
	// inputsQueued means that this reconcile had no memory to read its input.
	inputsQueued bool
	// connecting means that this reconcile began before the cluster's first probe had ended, whose end triggers another.
	connecting bool
}

type renderFailure struct {
	inputDigest string
	err         error
	expires     time.Time
}

// Attach makes the bundle part of renders, in the flow of ctx.
func (c *Cache) Attach(ctx context.Context, renders *Renders) {
	r, flow := &c.rendering, fair.FlowOf(ctx)
	if flow != r.flow {
		renders.backlog.leaveFlow(r)
	}
	r.renders, r.flow = renders, flow
}

// isLatest reports whether an input is that of the latest render, and stops any work on another.
func (r *rendering) isLatest(digest string) bool {
	if r.job != nil && r.job.inputDigest != digest {
		r.job.cancel()
		r.job = nil
	}
	return r.latest != nil && r.latest.inputDigest == digest
}

// render starts or continues the render of an input. Once that has succeeded it is the latest, and the result if again is true.
func (r *rendering) render(ctx context.Context, in render.Input, digest string, again bool) (*Desired, error) {
	if r.failure.inputDigest == digest && time.Now().Before(r.failure.expires) {
		return nil, r.failure.err
	}
	if r.queued = r.job == nil && !r.start(in, digest, again) || !r.job.await(ctx, r.wake); r.queued {
		return nil, ErrQueued
	}
	job := r.job
	if r.job, r.failure = nil, (renderFailure{}); job.err != nil {
		if render.IsPermanent(job.err) {
			r.failure = renderFailure{digest, job.err, time.Now().Add(render.RetryAfter(job.err))}
		}
		return nil, job.err
	}
	if r.applied == r.latest && again && r.applied.Revision == job.held.Revision {
		r.applied = job.held
	}
	if r.latest != r.applied {
		r.latest.drop()
	}
	if r.latest, r.wanted = job.held, nil; !again {
		r.recentlyMissed = nil
	}
	r.secrets.add(&r.renders.secrets, r.flow.Namespace, job.secrets, job.held.hasSecrets)
	return job.pinned, nil
}

// start starts a job, unless its input must first wait for memory.
func (r *rendering) start(in render.Input, digest string, again bool) bool {
	if size := in.Bytes(); size > smallInputBytes && size <= render.MaxBytes {
		var granted bool
		if r.input, granted = r.renders.inputs.renew(r.input, r.flow, size, r.wake); !granted {
			return false
		}
	}
	sink := newCollector(in.Namespace, maxContentBytes)
	if again {
		sink.only = r.wanted
	}
	request := render.Request{Input: in, Digest: digest, Proven: r.latest != nil && r.failure.err == nil}
	r.job, r.input = r.renders.start(r.flow, request, sink, again, r.input), nil
	return true
}

// open reserves the memory for a reconcile of the latest render, and returns that with the objects that are wanted.
func (r *rendering) open(ctx context.Context, in render.Input) (*Desired, error) {
	desired, summary := r.latest.desired(), r.latest.Summary
	again := desired == nil || r.wanted != nil || r.job != nil
	if r.queued = !r.reserve(again); r.queued {
		return nil, ErrQueued
	}
	if !again {
		return desired, nil
	}
	desired, err := r.render(ctx, in, summary.inputDigest, true)
	if err != nil {
		return nil, err
	}
	if desired.Revision != summary.Revision {
		// Only what a render reads from the cluster can cause this. The caller has already reported the other revision.
		r.wake()
		return nil, ErrQueued
	}
	desired.renderedAgain = true
	return desired, nil
}

// reserve reports whether the memory for a reconcile has been granted. A small one needs that only if it renders again.
func (r *rendering) reserve(again bool) (granted bool) {
	pool, bytes := &r.renders.smallReconciles, r.latest.workingBytes
	if r.applied != nil {
		bytes = max(bytes, r.applied.workingBytes)
	}
	if bytes > smallReconcileBytes {
		pool = &r.renders.largeReconciles
	} else if !again {
		return true
	}
	r.working, granted = pool.renew(r.working, r.flow, bytes, r.wake)
	return granted
}

// want notes the objects whose JSON the next reconcile needs, as many as a content holds. A small render is held whole.
func (r *rendering) want(desired *Desired, missed, queued []*manifest) {
	candidates := slices.Concat(missed, queued, r.recentlyMissed)
	if desired.jsonBytes <= smallValueBytes {
		candidates = desired.manifests
	}
	r.wanted = map[int32]bool{}
	room := maxContentBytes
	for _, m := range candidates {
		if !r.wanted[m.position] && int(m.heldBytes) <= room {
			r.wanted[m.position], room = true, room-int(m.heldBytes)
		}
	}
	if len(missed) <= maxRecentlyMissed {
		recent := slices.Concat(missed, r.recentlyMissed)
		r.recentlyMissed = recent[:min(len(recent), maxRecentlyMissed)]
	}
}

// setApplied says which render is Cache.applied, and drops the former one. held may be nil.
func (r *rendering) setApplied(held *heldRender) {
	if r.applied != held && r.applied != r.latest {
		r.applied.drop()
	}
	r.applied = held
}

// endReconcile releases the reservations, unless the bundle is waiting to use them.
func (r *rendering) endReconcile() {
	r.setBacklogged(r.inputsQueued || (r.queued || r.connecting) && r.currentInput != r.openedInput)
	if r.inputsQueued, r.connecting = false, false; r.queued {
		r.queued = false
		return
	}
	// The reconcile did not get as far as the job, for example because an input or the cluster has gone.
	if r.job != nil && r.job.again {
		r.job.cancel()
		r.job = nil
	}
	r.input.release()
	r.working.release()
	r.input, r.working = nil, nil
}

func (r *rendering) close() {
	r.job.cancel()
	r.job, r.queued, r.inputsQueued, r.connecting = nil, false, false, false
	r.endReconcile()
	if r.renders != nil {
		r.renders.backlog.leaveFlow(r)
	}
	r.latest.drop()
	r.applied.drop()
	r.secrets.entry.drop()
}
