package manifestbundle

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// wantWatched edits the ConfigMap "a" and checks that the provider repairs it, which shows that its watch works.
func (f *fixture) wantWatched() {
	f.t.Helper()
	f.WaitReady(kind, "app")
	f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
	f.target.WaitField("ConfigMap", "a", "data.key", "value")
}

func TestWatchesSurviveRotationAndBrokenConnections(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"))
	f.useAccount(f.target.NewAdmin())
	f.wantAtRest("app")
	f.wantNone("write with the new credential", f.requests().Writes())
	f.wantWatched()

	p := f.useProxy()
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
	f := newFixture(t)
	f.useCluster(f.NewCluster(stack.ClusterOptions{NoControllers: true}))
	template := configMaps("a") + job("once", "one", deleteWhenFinished)
	f.putReady("app", template+configMaps("old"), "wait: false")
	f.target.CompleteJob("once")
	f.target.Kubectl("delete", "job", "once")

	f.target.Stop()
	f.WaitNotReady(kind, "app", "ClusterUnreachable")
	f.target.Start()
	f.wantWatched()
	want(t, "Jobs after a restart", nil, f.target.Names("Job"))

	f.Annotate(kind, "app", "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, "app", "ReconcilePaused")
	f.putBundle("app", template, "wait: false")
	f.target.Replace()
	theirs := f.target.Apply(configMaps("old"))
	f.Annotate(kind, "app", "crossplane.io/paused", "")
	f.wantWatched()
	f.wantNotDeleted(theirs)
	want(t, "Jobs on the new cluster", []string{"once"}, f.target.Names("Job"))

	// The bundle is not paused this time, and must notice the rebuild by itself.
	f.target.Replace()
	f.waitConfigMaps("a")
	f.wantWatched()
}

func TestSwappedClusterGetsEveryObjectAndIsNotPruned(t *testing.T) {
	f := newFixture(t)
	first, second := f.target, framework.Bind(t, otherCluster(t), f.Namespace)
	f.putReady("app", configMaps("one", "own"))
	one, two := second.Apply(configMap("one", "theirs: x")), second.Apply(configMap("two", "theirs: x"))

	f.useCluster(second)
	f.waitConfigMaps("one", "own", "two")
	f.putReady("app", configMaps("two", "own"))
	f.deleteBundle("app")
	f.wantNotDeleted(one)
	f.wantNotDeleted(two)
	f.wantConfigMaps("one", "two")
	framework.Check(t, hasOnlyConfigMaps(first, "one", "own"))
}

func TestDeletesGoOnlyToTheSavedCluster(t *testing.T) {
	for name, statusLost := range map[string]bool{"WithStatus": false, "Restored": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider := f.OwnProvider()
			first, second := f.target, framework.Bind(t, otherCluster(t), f.Namespace)
			// Give both clusters an object with this bundle's owner mark.
			f.putReady("app", configMaps("a"))
			f.useCluster(second)
			f.waitConfigMaps("a")
			f.Reconcile(kind, "app")

			provider.Kill()
			f.useCluster(first)
			if statusLost {
				f.restore("app", nil)
			}
			f.Patch(kind, "app", "spec: {forProvider: {onDelete: {abandonAfter: 1s}}}")
			f.Delete(kind, "app")
			provider.Start()
			f.WaitGone(kind, "app")
			f.WaitEvent(kind, "app", "Abandoned")
			f.wantConfigMaps("a")
			framework.Check(t, hasOnlyConfigMaps(second, "a"))
		})
	}
}

func TestUnreachableClusterDoesNotBlockOthers(t *testing.T) {
	f := newFixture(t)
	p := f.target.Proxy()
	p.Inject(faultproxy.Match{}, faultproxy.Hang())
	f.PutSecret("silent", "kubeconfig", p.Kubeconfig)
	f.putBundle("stuck", configMaps("never"), "cluster: {secretRef: {name: silent}}")
	f.putReady("app", configMaps("a"))
	f.WaitNotReady(kind, "stuck", "ClusterUnreachable")
	f.deleteBundle("stuck")
	f.wantConfigMaps("a")
}

func TestNewRevisionIsNotReadyUntilTheClusterAnswers(t *testing.T) {
	for name, path := range map[string]string{"Probe": "", "List": "/configmaps"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider, p := f.OwnProvider(), f.useProxy()
			f.PutConfigMap("source", "a.yaml", configMaps("a", "old"))
			first := f.putReady("app", "", "templates: [{configMapRef: {name: source}}]").Str("status.atProvider.revision")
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

// No diff runs for a bundle that has no kubeconfig, so nothing else would correct its count.
func TestNoObjectCountsAsHealthyWithoutItsCluster(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"))
	f.Delete("Secret", "target")
	f.WaitField(kind, "app", "status.atProvider.healthy", "0")
	f.useAccount(f.target.NewAdmin())
	want(t, "healthy", 1, f.WaitReady(kind, "app").Int("status.atProvider.healthy"))
}

func TestNoObjectCountsAsHealthyWithoutItsClusterWhileTheRenderFails(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"))
	f.putBundle("app", `{{ fail "no" }}`)
	want(t, "healthy", 1, f.WaitNotSynced(kind, "app", "RenderFailed").Int("status.atProvider.healthy"))
	f.Delete("Secret", "target")
	f.WaitField(kind, "app", "status.atProvider.healthy", "0")
}
