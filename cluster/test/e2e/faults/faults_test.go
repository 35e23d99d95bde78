package faults

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// A fault hits a single request. If it has a disrupt function, it is system-wide
// instead: the proxies hold one request of every kind, and then disrupt runs.
type fault struct {
	name string
	// classes are the requests that it can hit. A class that is listed more often is chosen more often.
	classes []class
	// applies, if set, narrows the classes for a kind. A kind that is left with none is spared.
	applies   func(*kind, class) bool
	onRequest func(*operation) faultproxy.Fault
	// bursts lets it hit up to three requests in a row.
	bursts bool

	// prepare, if set, runs before the operations start. disrupt must release the held operations.
	prepare func(*run)
	disrupt func(*run, heldOperations)
}

func (f *fault) classesOn(k *kind) []class {
	return slices.DeleteFunc(slices.Clone(f.classes), func(c class) bool { return f.applies != nil && !f.applies(k, c) })
}

var (
	toBackend      = []class{backendWrite, backendWrite, backendWrite, backendRead}
	toControlPlane = []class{controlPlaneWrite, controlPlaneWrite, controlPlaneWrite, controlPlaneRead}
	writes         = []class{backendWrite, backendWrite, controlPlaneWrite}
	anywhere       = []class{backendWrite, backendWrite, backendWrite, backendWrite, backendRead, backendRead, controlPlaneWrite, controlPlaneWrite, controlPlaneRead}
)

var killFault = &fault{name: "kill", classes: anywhere, onRequest: hold, disrupt: kill}

// These faults start a new provider process, which would hide that the
// old one was stuck. They therefore come first in a cycle.
var processFaults = []*fault{
	killFault,
	{name: "failover", classes: anywhere, onRequest: hold, prepare: func(r *run) { r.providers.standby.Start() }, disrupt: failOver},
	{name: "restore", classes: anywhere, onRequest: hold, disrupt: restore},
}

var systemFaults = []*fault{
	{name: "control plane restart", classes: toControlPlane, onRequest: hold, disrupt: restartControlPlane},
	{name: "target restart", classes: toBackend, onRequest: hold, disrupt: restartTargets},
	{name: "shard move", classes: anywhere, onRequest: hold, disrupt: move},
	{name: "control plane etcd restore", classes: anywhere, onRequest: hold, disrupt: restoreControlPlaneEtcd},
	{name: "target etcd restore", classes: anywhere, applies: usesTarget, onRequest: hold, disrupt: restoreTargetEtcd},
	{name: "undecodable resource", classes: anywhere, onRequest: hold, disrupt: storeUndecodable},
}

var requestFaults = []*fault{
	{name: "hang", classes: anywhere, onRequest: hang},
	{name: "dropped reply", classes: writes, bursts: true, onRequest: func(*operation) faultproxy.Fault { return faultproxy.DropReply() }},
	{name: "401", classes: anywhere, bursts: true, onRequest: answer(http.StatusUnauthorized)},
	{name: "404 page", classes: anywhere, bursts: true, onRequest: notFoundPage},
	{name: "404 status", classes: anywhere, bursts: true, onRequest: foreignNotFound},
	{name: "409", classes: writes, bursts: true, onRequest: answer(http.StatusConflict)},
	{name: "429", classes: anywhere, bursts: true, onRequest: answer(http.StatusTooManyRequests)},
	{name: "500", classes: anywhere, bursts: true, onRequest: answer(http.StatusInternalServerError)},
	{name: "endless answer", classes: toBackend, onRequest: endless},
	{name: "dead webhook", classes: writes, applies: hasAdmission, onRequest: deadWebhook},
	{name: "credential rotated", classes: toBackend, onRequest: rotate},
	{name: "credential expired", classes: toBackend, onRequest: expire},
}

func hold(op *operation) faultproxy.Fault {
	if op.afterServer {
		return faultproxy.After(op.hold)
	}
	return faultproxy.Before(op.hold)
}

func hang(op *operation) faultproxy.Fault {
	wait := func(r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(op.pause):
		}
		panic(http.ErrAbortHandler)
	}
	if op.afterServer {
		return faultproxy.After(wait)
	}
	return faultproxy.Before(wait)
}

// answer replies with an error status. A backend's reply quotes the secrets in the request, as
// careless gateways and webhooks do. A 500 may follow a write that took effect.
func answer(code int) func(*operation) faultproxy.Fault {
	return func(op *operation) faultproxy.Fault {
		return func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
			status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "", 0, false).Status()
			status.Message = "injected fault: " + http.StatusText(code)
			if op.class.to == backend {
				status.Message += " for " + bearer(r)
				if canary := op.subject.bed.canary; strings.Contains(string(bufferBody(r)), canary) {
					status.Message += " with " + canary
				}
			}
			if op.afterServer && code == http.StatusInternalServerError {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			if op.afterServer && code == http.StatusTooManyRequests {
				reply.Header().Set("Retry-After", "1")
			}
			writeStatus(reply, status)
		}
	}
}

func writeStatus(reply http.ResponseWriter, status metav1.Status) {
	status.APIVersion, status.Kind = "v1", "Status"
	reply.Header().Set("Content-Type", "application/json")
	reply.WriteHeader(int(status.Code))
	_ = json.NewEncoder(reply).Encode(status) // The client may have left.
}

// endless sends a body without end, or a small one that unpacks to 1 GiB. The server may have handled the request.
func endless(op *operation) faultproxy.Fault {
	flood := faultproxy.Endless()
	if op.variant {
		flood = faultproxy.Inflating()
	}
	return func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
		if op.afterServer {
			forward.ServeHTTP(httptest.NewRecorder(), r)
		}
		flood(reply, r, forward)
	}
}

// notFoundPage answers as a proxy that has lost its route. The plain text is also what an API server sends for a path that it does not serve.
func notFoundPage(op *operation) faultproxy.Fault {
	if op.variant {
		return faultproxy.Page(http.StatusNotFound, "text/plain", "404 page not found\n")
	}
	return faultproxy.Page(http.StatusNotFound, "text/html", "<html><head><title>404 Not Found</title></head></html>")
}

// foreignNotFound answers as a gateway that speaks Kubernetes' API, with a Status about something else or about nothing.
func foreignNotFound(op *operation) faultproxy.Fault {
	status := apierrors.NewNotFound(schema.GroupResource{Group: "gateway.example.org", Resource: "routes"}, "upstream").Status()
	if op.variant {
		status.Details = nil
	}
	return func(reply http.ResponseWriter, _ *http.Request, _ http.Handler) { writeStatus(reply, status) }
}

// rotate replaces the credential of a request in flight. The old credential stops working at once.
func rotate(op *operation) faultproxy.Fault { return revokeFor(op, 0) }

// expire leaves the resource with no credential for a while.
func expire(op *operation) faultproxy.Fault { return revokeFor(op, op.pause) }

func revokeFor(op *operation, gap time.Duration) faultproxy.Fault {
	return faultproxy.Before(func(*http.Request) {
		op.busy.Add(1)
		op.subject.revoke()
		time.AfterFunc(gap, func() {
			defer op.busy.Add(-1)
			if err := op.subject.renew(); err != nil && op.subject.bed.t.Context().Err() == nil {
				op.subject.bed.t.Errorf("Cannot renew the credential of %s: %v", op.subject.name, err)
			}
		})
	})
}

// heldOperations are the operations that one system-wide fault interrupts together.
type heldOperations []*operation

// release lets the held requests continue, or aborts them.
func (c heldOperations) release(abort bool) {
	for _, op := range c {
		op.abort.Store(abort)
		op.release()
	}
}

func kill(r *run, c heldOperations) {
	r.providers.killLeader(r.flipCoin())
	c.release(false)
	r.providers.restartLeader()
}

func failOver(r *run, c heldOperations) {
	r.providers.failOver(r.flipCoin())
	c.release(false)
}

// move relabels the resources for the other shard. It holds the old shard's
// requests a little longer, so that both shards work at once.
func move(r *run, c heldOperations) {
	for _, op := range c {
		// The resource may be gone already, if the held reply is for the write that removed its finalizer.
		if op.moved = op.subject.controlPlane.Exists(op.subject.kind.name, op.subject.name); op.moved {
			op.subject.moveTo(otherShard)
		}
	}
	time.Sleep(time.Duration(r.random.Int64N(int64(2 * time.Second))))
	c.release(false)
}

func restartControlPlane(r *run, c heldOperations) {
	r.Stop()
	c.release(true)
	r.Start()
}

func restartTargets(r *run, c heldOperations) {
	r.rancherDown.Store(true)
	r.target.Stop()
	r.garden.Stop()
	c.release(true)
	var starts errgroup.Group
	for _, cluster := range []*framework.Cluster{r.target, r.garden.Cluster} {
		starts.Go(func() error { return cluster.Cluster.Start(r.t.Context()) })
	}
	framework.Check(r.t, starts.Wait())
	r.rancherDown.Store(false)
	framework.Within(r.t, recoveryTimeout, func() error {
		_, err := r.garden.Cluster.Cluster.List(r.t.Context(), "Shoot", r.garden.Namespace)
		return err
	})
}

// restore kills the provider, erases the resources, and recreates them from a backup. The
// backup is either from the start of the operation and without the connection secret, or
// from the last moment. An interrupted deletion is then requested again.
func restore(r *run, c heldOperations) {
	r.providers.killLeader(true)
	c.release(true)
	for _, op := range c {
		s, fresh := op.subject, r.flipCoin()
		backup := []framework.Object{op.backup}
		op.restored = true
		for _, o := range s.controlPlane.List("ProviderConfigUsage") {
			erase(s, o)
		}
		if secret, err := s.controlPlane.Find("Secret", connectionSecret); err == nil {
			if erase(s, secret); fresh && op.action != remove {
				backup = append(backup, secret)
			}
		}
		if resource, err := s.controlPlane.Find(s.kind.name, s.name); err == nil {
			if erase(s, resource); fresh {
				backup[0] = resource
			}
		}
		for _, o := range backup {
			framework.Check(r.t, s.controlPlane.Client().Create(r.t.Context(), asBackedUp(o)))
		}
		if op.action == remove {
			s.controlPlane.Delete(s.kind.name, s.name)
		}
	}
	r.providers.restartLeader()
}

// erase deletes an object at once, without running its finalizers.
func erase(s *subject, o framework.Object) {
	ctx, c := s.bed.t.Context(), s.controlPlane.Client()
	noFinalizers := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"finalizers": null}}`))
	framework.Check(s.bed.t, client.IgnoreNotFound(c.Patch(ctx, o.DeepCopy(), noFinalizers)))
	framework.Check(s.bed.t, client.IgnoreNotFound(c.Delete(ctx, o.DeepCopy())))
}

func asBackedUp(o framework.Object) *unstructured.Unstructured {
	saved := o.DeepCopy()
	delete(saved.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"} {
		unstructured.RemoveNestedField(saved.Object, "metadata", field)
	}
	return saved
}
