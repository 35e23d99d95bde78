package manifestbundle

import (
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

type discardEvents struct{}

func (discardEvents) Event(string, string)        {}
func (discardEvents) Warn(string, string)         {}
func (discardEvents) CountDriftRepairs(int)       {}
func (discardEvents) RequeueWithin(time.Duration) {}

// This is what a command does: it reads a bundle's stored state, and runs the engine with no controller and no Store.
func TestTheEnginePlansWithoutAController(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", configMaps("kept", "dropped"))
	stored := f.WaitReady(kind, "app")
	state := bundle.State{Inventory: stored.Str("status.atProvider.inventory"), Record: stored.GetAnnotations()[bundle.AnnotationRecord]}
	owner := apply.NewOwner(ownership.Mark{ControlPlane: "default", Kind: kind, Namespace: f.Namespace, Name: "app"}, "Secret/target")

	var next render.Result
	for _, name := range []string{"kept", "added"} {
		next.Objects = append(next.Objects, render.Object{
			APIVersion: "v1", Kind: "ConfigMap", Name: name, JSON: []byte(`{"apiVersion":"v1","kind":"ConfigMap","data":{"new":"value"}}`),
		})
	}
	session := remote.NewPool(t.Context(), remote.Options{Poll: time.Minute, ProbeTimeout: time.Minute}).NewSession("", func() {})
	defer session.Close()
	connection, err := session.Connect(remote.Access{Source: t.Name(), REST: func() (*rest.Config, error) { return f.target.Config(), nil }})
	framework.Check(t, err)

	before := f.target.Get("ConfigMap", "kept").GetResourceVersion()
	framework.Eventually(t, func() error {
		cache := &bundle.Cache{}
		identity, err := connection.AwaitHealth(t.Context())
		if err != nil {
			return err
		}
		inventory, err := bundle.LoadInventory(state, cache, discardEvents{})
		framework.Check(t, err)
		engine := bundle.New(bundle.Config{
			Owner: owner, Inventory: inventory, Cache: cache, Recorder: discardEvents{}, Redactor: &redact.Set{},
			Target: bundle.Target{Cluster: bundle.NewCluster(session, connection, owner, cache), Identity: identity},
		})
		framework.Check(t, engine.Diff(t.Context(), bundle.NewDesired(next, f.Namespace), source.Optional{}))
		result, err := engine.Sync(t.Context())
		framework.Check(t, err)
		if plan := result.Plan; !result.CachesSynced || plan.Create != 1 || plan.Update != 1 || plan.Delete != 1 || len(plan.Changes[0].Paths) == 0 {
			return errors.Errorf("got %+v", result)
		}
		return nil
	})
	if f.target.Get("ConfigMap", "kept").GetResourceVersion() != before || f.target.Exists("ConfigMap", "added") || !f.target.Exists("ConfigMap", "dropped") {
		t.Error("an engine without permissions has written to the cluster")
	}
}
