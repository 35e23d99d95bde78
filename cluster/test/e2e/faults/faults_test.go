package faults

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// A fault strikes one request or, if it has strike, the whole system while requests of every kind are held.
type fault struct {
	name string
	// classes are those that it can strike. One that is listed more often is chosen more often.
	classes   []class
	onRequest func(*step) faultproxy.Fault
	// bursts says that it may strike up to three requests in a row.
	bursts bool

	// prepare, if set, runs before the work starts. strike must release the steps.
	prepare func(*run)
	strike  func(*run, cohort)
}

var (
	toBackend = []class{backendWrite, backendWrite, backendWrite, backendRead}
	toHome    = []class{homeWrite, homeWrite, homeWrite, homeRead}
	writes    = []class{backendWrite, backendWrite, homeWrite}
	anywhere  = []class{backendWrite, backendWrite, backendWrite, backendWrite, backendRead, backendRead, homeWrite, homeWrite, homeRead}
)

// A new process starts afresh, and so would hide that the last was stuck. These faults therefore come first in a cycle.
var processFaults = []*fault{
	{name: "kill", classes: anywhere, onRequest: hold, strike: kill},
	{name: "failover", classes: anywhere, onRequest: hold, prepare: func(r *run) { r.providers.standby.Start() }, strike: failOver},
	{name: "restore", classes: anywhere, onRequest: hold, strike: restore},
}

var systemFaults = []*fault{
	{name: "control plane restart", classes: toHome, onRequest: hold, strike: restartControlPlane},
	{name: "target restart", classes: toBackend, onRequest: hold, strike: restartTargets},
	{name: "shard move", classes: anywhere, onRequest: hold, strike: move},
}

var requestFaults = []*fault{
	{name: "hang", classes: anywhere, onRequest: hang},
	{name: "dropped reply", classes: writes, bursts: true, onRequest: func(*step) faultproxy.Fault { return faultproxy.DropReply() }},
	{name: "401", classes: anywhere, bursts: true, onRequest: answer(http.StatusUnauthorized)},
	{name: "409", classes: writes, bursts: true, onRequest: answer(http.StatusConflict)},
	{name: "429", classes: anywhere, bursts: true, onRequest: answer(http.StatusTooManyRequests)},
	{name: "500", classes: anywhere, bursts: true, onRequest: answer(http.StatusInternalServerError)},
	{name: "credential rotated", classes: toBackend, onRequest: rotate},
	{name: "credential expired", classes: toBackend, onRequest: expire},
}

func hold(st *step) faultproxy.Fault {
	if st.late {
		return faultproxy.After(st.hold)
	}
	return faultproxy.Before(st.hold)
}

func hang(st *step) faultproxy.Fault {
	wait := func(r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-time.After(st.pause):
		}
		panic(http.ErrAbortHandler)
	}
	if st.late {
		return faultproxy.After(wait)
	}
	return faultproxy.Before(wait)
}

// answer quotes the secrets that a backend was sent, as careless gateways and webhooks do. A 500 may follow a write that took effect.
func answer(code int) func(*step) faultproxy.Fault {
	return func(st *step) faultproxy.Fault {
		return func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
			status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "", 0, false).Status()
			status.APIVersion, status.Kind, status.Message = "v1", "Status", "injected fault: "+http.StatusText(code)
			if st.class.to == backend {
				status.Message += " for " + bearer(r)
				if canary := st.subject.w.canary; strings.Contains(string(bufferBody(r)), canary) {
					status.Message += " with " + canary
				}
			}
			if st.late && code == http.StatusInternalServerError {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			if st.late && code == http.StatusTooManyRequests {
				reply.Header().Set("Retry-After", "1")
			}
			reply.Header().Set("Content-Type", "application/json")
			reply.WriteHeader(code)
			_ = json.NewEncoder(reply).Encode(status) // The client may have left.
		}
	}
}

// rotate replaces the credential of a request that is on its way, with no time in which both work.
func rotate(st *step) faultproxy.Fault { return revokeFor(st, 0) }

// expire leaves the resource with no credential for a while.
func expire(st *step) faultproxy.Fault { return revokeFor(st, st.pause) }

func revokeFor(st *step, gap time.Duration) faultproxy.Fault {
	return faultproxy.Before(func(*http.Request) {
		st.busy.Add(1)
		st.subject.revoke()
		time.AfterFunc(gap, func() {
			defer st.busy.Add(-1)
			if err := st.subject.renew(); err != nil && st.subject.w.t.Context().Err() == nil {
				st.subject.w.t.Errorf("Cannot renew the credential of %s: %v", st.subject.name, err)
			}
		})
	})
}

// A cohort is the steps that one fault interrupts together.
type cohort []*step

// release lets the held requests go on or, if they are lost, breaks them off.
func (c cohort) release(lost bool) {
	for _, st := range c {
		st.lost.Store(lost)
		st.release()
	}
}

func kill(r *run, c cohort) {
	r.providers.killLeader(r.toss())
	c.release(false)
	r.providers.restartLeader()
}

func failOver(r *run, c cohort) {
	r.providers.failOver(r.toss())
	c.release(false)
}

// move leaves the old shard's requests on their way for a while, so that both shards are at work.
func move(r *run, c cohort) {
	for _, st := range c {
		// The held reply may be that of the write that let the resource go.
		if st.moved = st.subject.home.Exists(st.subject.kind.name, st.subject.name); st.moved {
			st.subject.moveTo(otherShard)
		}
	}
	time.Sleep(time.Duration(r.dice.Int64N(int64(2 * time.Second))))
	c.release(false)
}

func restartControlPlane(r *run, c cohort) {
	r.Stop()
	c.release(true)
	r.Start()
}

func restartTargets(r *run, c cohort) {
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
	framework.Within(r.t, patience, func() error {
		_, err := r.garden.Cluster.Cluster.List(r.t.Context(), "Shoot", r.garden.Namespace)
		return err
	})
}

// restore loses the provider and the resources, and brings the resources back from a backup. That is either as old
// as the step and has no connection secret, or is of the last moment. A deletion is then asked for again.
func restore(r *run, c cohort) {
	r.providers.killLeader(true)
	c.release(true)
	for _, st := range c {
		s, fresh := st.subject, r.toss()
		backup := []framework.Object{st.backup}
		for _, o := range s.home.List("ProviderConfigUsage") {
			erase(s, o)
		}
		if secret, err := s.home.Find("Secret", connectionSecret); err == nil {
			if erase(s, secret); fresh && st.action != remove {
				backup = append(backup, secret)
			}
		}
		if resource, err := s.home.Find(s.kind.name, s.name); err == nil {
			if erase(s, resource); fresh {
				backup[0] = resource
			}
		}
		for _, o := range backup {
			framework.Check(r.t, s.home.Client().Create(r.t.Context(), asBackedUp(o)))
		}
		if st.action == remove {
			s.home.Delete(s.kind.name, s.name)
		}
	}
	r.providers.restartLeader()
}

func erase(s *subject, o framework.Object) {
	ctx, c := s.w.t.Context(), s.home.Client()
	noFinalizers := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"finalizers": null}}`))
	framework.Check(s.w.t, client.IgnoreNotFound(c.Patch(ctx, o.DeepCopy(), noFinalizers)))
	framework.Check(s.w.t, client.IgnoreNotFound(c.Delete(ctx, o.DeepCopy())))
}

func asBackedUp(o framework.Object) *unstructured.Unstructured {
	saved := o.DeepCopy()
	delete(saved.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences"} {
		unstructured.RemoveNestedField(saved.Object, "metadata", field)
	}
	return saved
}
