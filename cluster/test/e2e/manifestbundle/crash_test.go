package manifestbundle

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// A crashPoint is a moment in a sequence of writes: 2n is just before write n, and 2n+1 just after it.
type crashPoint int

// crashAt calls change, and kills the provider at point in the writes that follow. It returns
// false if the bundle becomes Ready before that point.
func (f *fixture) crashAt(p *framework.Proxy, point crashPoint, change func()) bool {
	f.t.Helper()
	var once sync.Once
	rule := p.Inject(faultproxy.Match{Writes: true, Skip: int64(point / 2)}, func(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
		once.Do(func() {
			if point%2 == 1 {
				forward.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
			}
			f.Provider.Kill()
		})
		panic(http.ErrAbortHandler)
	})
	defer rule.Remove()
	change()
	framework.Eventually(f.t, func() error {
		if !f.Provider.Process().Running() {
			return nil
		}
		if bundle := f.Get(kind, "app"); !bundle.Ready() {
			return errors.New(bundle.Summary())
		}
		return nil
	})
	return rule.Hits() > 0
}

// Going from firstVersion to secondVersion creates, updates, replaces and prunes one object each, and
// releases a kept and a shared one.
var (
	firstVersion  = configMaps("steady", "shared", "pruned", kept("kept")) + configMap("changed", "v: one") + immutableConfigMap(recreated("replaced"), "v: one")
	secondVersion = configMaps("steady", "created") + configMap("changed", "v: two") + immutableConfigMap(recreated("replaced"), "v: two")
)

func TestKillDuringAChangeLosesAndLeaksNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		// whileDown runs after the kill and before the restart.
		whileDown func(*fixture)
		want      []string
	}{
		"Resumed":  {func(*fixture) {}, []string{"steady", "changed", "replaced", "created", "shared", "kept"}},
		"Reverted": {func(f *fixture) { f.putBundle("app", firstVersion) }, []string{"steady", "changed", "replaced", "pruned", "shared", "kept"}},
		"Restored": {func(f *fixture) { f.restore("app", withTemplate(configMaps("steady"))) }, []string{"steady", "shared", "kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider, p := f.OwnProvider(), f.useProxy()
			shared := f.target.Apply(configMaps("shared"))
			point := crashPoint(0)
			for ; ; point++ {
				f.putReady("app", firstVersion)
				survivors := []framework.Object{shared, f.target.Get("ConfigMap", "steady"), f.target.Get("ConfigMap", "kept")}
				if !f.crashAt(p, point, func() { f.putBundle("app", secondVersion) }) {
					break
				}
				t.Log("Killed at point", point)
				tc.whileDown(f)
				provider.Start()
				f.WaitReady(kind, "app")
				f.wantConfigMaps(tc.want...)
				for _, o := range survivors {
					f.wantNotDeleted(o)
				}
				f.deleteBundle("app")
				f.wantConfigMaps("kept", "shared")
				f.target.Delete("ConfigMap", "kept")
			}
			if point < 2*7 {
				t.Errorf("want a kill around each of at least 7 writes, got %d kills", point)
			}
		})
	}
}

func TestKillDuringTheFirstApplyLeaksNothing(t *testing.T) {
	t.Parallel()
	for name, statusLost := range map[string]bool{"Deleted": false, "RestoredAndDeleted": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider, p := f.OwnProvider(), f.useProxy()
			shared := f.target.Apply(configMaps("shared"))
			template := configMaps("a", "shared") + object("v1", "Secret", "name: "+wave("s", 1), "")
			point := crashPoint(0)
			for ; f.crashAt(p, point, func() { f.putBundle("app", template) }); point++ {
				t.Log("Killed at point", point)
				if statusLost {
					f.restore("app", nil)
				}
				f.Delete(kind, "app")
				provider.Start()
				f.WaitGone(kind, "app")
				f.wantConfigMaps("shared")
				f.wantUnmarked(f.wantNotDeleted(shared))
				want(t, fmt.Sprint("Secrets after point ", point), nil, f.target.Names("Secret"))
			}
			if point < 2*3 {
				t.Errorf("want a kill around each of at least 3 writes, got %d kills", point)
			}
		})
	}
}
