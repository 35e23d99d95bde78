package reconciler

import (
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Scope is one look at one resource, and a kind's way to everything that is shared.
// Its own methods are for the goroutine that runs the verbs.
type Scope struct {
	// Reader reads from the control plane. A change to anything that the latest pass read brings another.
	Reader *inputs.Reader
	// Clusters resolves cluster references, through Reader.
	Clusters *clusterref.Resolver
	// Remote holds connections and watches, which each pass asks for again.
	Remote *remote.Session
	// Secret is the resource's connection secret.
	Secret *connectionsecret.Publisher

	r        *reconciler
	resident *resident
	object   resource.ModernManaged
	hidden   *redact.Set
	saved    saved
	// before holds the conditions as the pass found them.
	before struct{ ready, synced xpv2.Condition }

	ready *xpv2.Condition
	due   time.Time
	// err is what a verb failed with.
	err error
	// observed, wrote, stranded and concluded say how far the pass came.
	observed, wrote, stranded, concluded bool
	// stale means that someone else has written what the pass was about to.
	stale bool
}

type scopeKey struct{}

func scopeOf(ctx context.Context) *Scope {
	return ctx.Value(scopeKey{}).(*Scope) //nolint:forcetypeassert // Reconcile sets it.
}

func (r *reconciler) begin(object resource.ModernManaged) *Scope {
	resident := r.residentOf(object)
	if resident.generation != object.GetGeneration() {
		resident.generation, resident.retries = object.GetGeneration(), 0
	}
	resident.version = object.GetResourceVersion()
	p := &Scope{
		Reader: resident.reader, Clusters: resident.clusters, Remote: resident.session, Secret: resident.publisher,
		r: r, resident: resident, object: object, hidden: &redact.Set{}, saved: snapshot(object),
	}
	p.before.ready, p.before.synced = object.GetCondition(xpv2.TypeReady), object.GetCondition(xpv2.TypeSynced)
	p.clearFailure()
	p.hidden.Allow(object.GetNamespace(), object.GetName())
	p.Reader.Begin(p.hidden)
	p.Clusters.ExpireCache()
	p.Secret.Begin(p)
	return p
}

// end lets go of what the pass no longer used. One that broke down for no known reason says nothing about that.
func (p *Scope) end() {
	p.Secret.Begin(nil)
	if _, reason := judge(p.err); p.stale || p.err != nil && reason == xpv2.ReasonReconcileError {
		return
	}
	p.Reader.Sweep()
	p.Remote.Sweep(p.err == nil)
}

// Resource returns the resource.
func (p *Scope) Resource() resource.ModernManaged { return p.object }

// Mark returns the resource's owner mark.
func (p *Scope) Mark() ownership.Mark {
	return ownership.Mark{ControlPlane: p.r.env.Options.ControlPlaneID, Kind: p.r.kind.Name, Namespace: p.object.GetNamespace(), Name: p.object.GetName()}
}

// Deleting reports whether the resource is being deleted.
func (p *Scope) Deleting() bool { return meta.WasDeleted(p.object) }

// Can reports whether the management policies allow an action.
func (p *Scope) Can(action xpv2.ManagementAction) bool {
	policies := p.object.GetManagementPolicies()
	return slices.Contains(policies, action) || slices.Contains(policies, xpv2.ManagementActionAll)
}

// ObserveOnly reports whether the management policies allow no write at all.
func (p *Scope) ObserveOnly() bool {
	return !p.Can(xpv2.ManagementActionCreate) && !p.Can(xpv2.ManagementActionUpdate) && !p.Can(xpv2.ManagementActionDelete)
}

func (p *Scope) paused() bool {
	return meta.IsPaused(p.object) || len(p.object.GetManagementPolicies()) == 0
}

func (p *Scope) released() bool {
	return p.Deleting() && !slices.Contains(p.saved.finalizers, managed.FinalizerName)
}

// Config returns the resource's provider config.
func (p *Scope) Config(ctx context.Context) (*credentials.Config, error) {
	return p.r.env.Configs.Load(ctx, p.Clusters, p.object)
}

// Writer writes to the control plane, for objects other than the resource and its connection secret.
func (p *Scope) Writer() client.Writer { return p.r.env.Manager.GetClient() }

// Hidden returns the values that are kept out of this pass's conditions, events and logs.
// A kind applies it itself to any text of a server's that it puts in atProvider.
func (p *Scope) Hidden() *redact.Set { return p.hidden }

// Waker returns a function that brings another pass. It may be kept, and called from any goroutine.
func (p *Scope) Waker() func() { return p.resident.wake }

// RequeueWithin brings another pass after limit at the latest.
func (p *Scope) RequeueWithin(limit time.Duration) {
	if due := time.Now().Add(limit); p.due.IsZero() || due.Before(p.due) {
		p.due = due
	}
}

// Ready says that the current generation is in effect. It is void if the pass goes on to fail,
// or if Observe said it and left something to create or update.
func (p *Scope) Ready() { p.ReadyWith("") }

// ReadyWith is Ready with a remark.
func (p *Scope) ReadyWith(message string) {
	p.ready = &xpv2.Condition{Status: corev1.ConditionTrue, Reason: xpv2.ReasonAvailable, Message: message}
}

// NotReady says why the resource is not ready, or what its deletion is waiting for.
func (p *Scope) NotReady(reason xpv2.ConditionReason, message string) {
	p.ready = &xpv2.Condition{Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func (p *Scope) isReady() bool { return p.ready != nil && p.ready.Status == corev1.ConditionTrue }

// Event reports a change that the pass has made.
func (p *Scope) Event(reason, message string) {
	p.record(event.TypeNormal, reason, p.printable(message))
}

// Warn reports something amiss, unless it is what was last reported with that reason.
func (p *Scope) Warn(reason, message string) {
	if message = p.printable(message); p.resident.warned[reason] != message {
		p.resident.warned[reason] = message
		p.record(event.TypeWarning, reason, message)
	}
}

// record logs an event too: events expire, and a namespace that is being deleted takes none.
func (p *Scope) record(severity event.Type, reason, message string) {
	p.r.events.Event(p.object, event.Event{Type: severity, Reason: event.Reason(reason), Message: message})
	p.r.env.Log.Info(message, "kind", p.r.kind.Name, "namespace", p.object.GetNamespace(), "name", p.object.GetName(), "type", string(severity), "reason", reason)
}

// Repaired counts outside changes that the pass has put back.
func (p *Scope) Repaired(count int) {
	metrics.DriftRepairs.WithLabelValues(p.r.kind.Name, p.object.GetNamespace(), p.object.GetName()).Add(float64(count))
}
