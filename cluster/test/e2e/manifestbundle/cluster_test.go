package manifestbundle

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// wantWatched shows that drift in the ConfigMap a is seen without a poll.
func (f *fixture) wantWatched() {
	f.t.Helper()
	f.WaitReady(kind, "app")
	f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
	f.target.WaitField("ConfigMap", "a", "data.key", "value")
}

func TestWatchesSurviveRotationAndBrokenConnections(t *testing.T) {
	f := start(t)
	f.ready("app", configMaps("a"))
	f.use(f.target.NewAdmin())
	f.wantAtRest("app")
	f.wantNone("write with the new credential", f.requests().Writes())
	f.wantWatched()

	p := f.proxy()
	f.wantAtRest("app")
	p.Cut()
	f.wantWatched()
	rule := outage(p)
	f.WaitNotReady(kind, "app", "ClusterUnreachable")
	f.target.Delete("ConfigMap", "a")
	rule.Remove()
	f.waitConfigMaps("a")
	f.wantWatched()
}

func TestBundleFollowsItsClusterThroughRestartAndRebuild(t *testing.T) {
	f := start(t)
	f.aimAt(f.NewCluster(stack.ClusterOptions{NoControllers: true}))
	template := configMaps("a") + job("once", "one", vanishes)
	f.ready("app", template+configMaps("old"), "wait: false")
	f.target.Kubectl("delete", "job", "once")

	f.target.Stop()
	f.WaitNotReady(kind, "app", "ClusterUnreachable")
	f.target.Start()
	f.wantWatched()
	want(t, "Jobs after a restart", nil, f.target.Names("Job"))

	f.Annotate(kind, "app", "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, "app", "ReconcilePaused")
	f.put("app", template, "wait: false")
	f.target.Replace()
	theirs := f.target.Apply(configMaps("old"))
	f.Annotate(kind, "app", "crossplane.io/paused", "")
	f.wantWatched()
	f.wantSame(theirs)
	want(t, "Jobs on the new cluster", []string{"once"}, f.target.Names("Job"))

	// Unpaused, the bundle must notice the next rebuild by itself.
	f.target.Replace()
	f.waitConfigMaps("a")
	f.wantWatched()
}

func TestSwappedClusterIsFilledAfreshAndNotPruned(t *testing.T) {
	f := start(t)
	first, second := f.target, framework.Bind(t, otherCluster(t), f.Namespace)
	f.ready("app", configMaps("one", "own"))
	one, two := second.Apply(configMap("one", "theirs: x")), second.Apply(configMap("two", "theirs: x"))

	f.aimAt(second)
	f.waitConfigMaps("one", "own", "two")
	f.ready("app", configMaps("two", "own"))
	f.remove("app")
	f.wantSame(one)
	f.wantSame(two)
	f.wantConfigMaps("one", "two")
	framework.Check(t, holds(first, "one", "own"))
}

func TestDeletesGoOnlyToTheClusterOnRecord(t *testing.T) {
	for name, statusLost := range map[string]bool{"WithStatus": false, "Restored": true} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			provider := f.OwnProvider()
			first, second := f.target, framework.Bind(t, otherCluster(t), f.Namespace)
			// Both clusters come to hold an object with this bundle's mark.
			f.ready("app", configMaps("a"))
			f.aimAt(second)
			f.waitConfigMaps("a")
			f.Reconcile(kind, "app")

			provider.Kill()
			f.aimAt(first)
			if statusLost {
				f.restore("app", nil)
			}
			f.Patch(kind, "app", "spec: {forProvider: {onDelete: {abandonAfter: 1s}}}")
			f.Delete(kind, "app")
			provider.Start()
			f.WaitGone(kind, "app")
			f.WaitEvent(kind, "app", "Abandoned")
			f.wantConfigMaps("a")
			framework.Check(t, holds(second, "a"))
		})
	}
}

func TestDeadClusterHoldsUpNoOther(t *testing.T) {
	f := start(t)
	p := f.target.Proxy()
	p.Inject(faultproxy.Match{}, faultproxy.Hang())
	f.PutSecret("silent", "kubeconfig", p.Kubeconfig)
	f.put("stuck", configMaps("never"), "cluster: {secretRef: {name: silent}}")
	f.ready("app", configMaps("a"))
	f.WaitNotReady(kind, "stuck", "ClusterUnreachable")
	f.remove("stuck")
	f.wantConfigMaps("a")
}

func TestNewRevisionIsNotReadyWhileTheClusterIsAwaited(t *testing.T) {
	for name, path := range map[string]string{"Probe": "", "List": "/configmaps"} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			provider, p := f.OwnProvider(), f.proxy()
			f.PutConfigMap("source", "a.yaml", configMaps("a", "old"))
			first := f.ready("app", "", "templates: [{configMapRef: {name: source}}]").Str("status.atProvider.revision")
			provider.Kill()
			f.PutConfigMap("source", "a.yaml", configMaps("a"))
			rule := p.Inject(faultproxy.Match{Path: path}, faultproxy.Hang())
			provider.Start()
			bundle := f.WaitFor(kind, "app", func(o framework.Object) error {
				if o.Str("status.atProvider.revision") == first {
					return errors.New("the revision is still the first")
				}
				return nil
			})
			want(t, "Ready", "False", bundle.Condition("Ready").Status)
			rule.Remove()
			p.Cut()
			f.WaitReady(kind, "app")
			f.wantConfigMaps("a")
		})
	}
}
