package manifestbundle

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// etcdLead is by how many revisions a cluster is taken past its snapshot. A restart alone does not make that up.
const etcdLead = 150

var restorable = stack.ClusterOptions{OwnEtcd: true, NoControllers: true}

// etcdRevision writes to a cluster, and returns the resource version of that write.
func etcdRevision(t *testing.T, c *framework.Cluster) int {
	t.Helper()
	revision, err := strconv.Atoi(c.Apply(configMap("churn", "key: x"+framework.Random(8))).GetResourceVersion())
	framework.Check(t, err)
	return revision
}

func advanceEtcdPast(t *testing.T, c *framework.Cluster, revision int) {
	t.Helper()
	for current := 0; current <= revision; {
		current = etcdRevision(t, c)
	}
}

// An etcdBackup is a snapshot of a cluster that has moved on since.
type etcdBackup struct {
	t        *testing.T
	cluster  *framework.Cluster
	snapshot string
}

func newEtcdBackup(t *testing.T, c *framework.Cluster) etcdBackup {
	t.Helper()
	b := etcdBackup{t, c, c.Snapshot()}
	advanceEtcdPast(t, c, etcdRevision(t, c)+etcdLead)
	return b
}

// restore returns the last revision from before the restore.
func (b etcdBackup) restore() int {
	b.t.Helper()
	before := etcdRevision(b.t, b.cluster)
	b.cluster.Restore(b.snapshot)
	if after := etcdRevision(b.t, b.cluster); after >= before {
		b.t.Fatalf("The resource versions went from %d to %d, and not backwards", before, after)
	}
	return before
}

// restoreAndOvertake leaves no version that shows the restore.
func (b etcdBackup) restoreAndOvertake() {
	b.t.Helper()
	advanceEtcdPast(b.t, b.cluster, b.restore())
}

const restoredImage = "spec.template.spec.containers.0.image"

// putImage puts the bundle "app" with a Deployment of that image, and waits until all that it renders is applied.
func (f *fixture) putImage(image, more string, settings ...string) {
	f.t.Helper()
	f.putBundle("app", deployment("web", 0, "image: "+image)+more, settings...)
	f.waitImage(image)
}

func (f *fixture) waitImage(image string) {
	f.t.Helper()
	f.target.WaitField("Deployment", "web", restoredImage, image)
	f.target.CompleteRollout("web")
	f.WaitReady(kind, "app")
}

// A maskingProxy hides an outage as some load balancers do: it ends broken watches cleanly, and holds requests until the server is back.
type maskingProxy struct{ outage sync.RWMutex }

func (m *maskingProxy) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	m.outage.RLock()
	m.outage.RUnlock() //nolint:gocritic,staticcheck // It only waits for the outage to end.
	defer func() { _ = recover() }()
	forward.ServeHTTP(w, r)
}

func TestRestoreOfTheTargetsEtcdIsRepaired(t *testing.T) {
	t.Parallel()
	cluster := framework.Bare(t).NewCluster(restorable).Cluster
	for name, restore := range map[string]func(*fixture, etcdBackup, *maskingProxy){
		"Running": func(_ *fixture, b etcdBackup, _ *maskingProxy) { b.restore() },
		"Overtaken": func(_ *fixture, b etcdBackup, proxy *maskingProxy) {
			// Watches that have lasted for a while, and end cleanly, look as if they could be resumed.
			time.Sleep(10 * time.Second)
			proxy.outage.Lock()
			defer proxy.outage.Unlock()
			b.restoreAndOvertake()
		},
		"Stopped": func(f *fixture, b etcdBackup, _ *maskingProxy) {
			f.Provider.Kill()
			b.restore()
			f.Provider.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, proxy := newSerialFixture(t), &maskingProxy{}
			f.OwnProvider()
			f.useCluster(framework.Bind(t, cluster, f.Namespace))
			if name == "Overtaken" {
				f.useProxy().Inject(faultproxy.Match{}, proxy.serve)
			}
			f.putImage("v1", configMap("a", "key: old"))
			backup := newEtcdBackup(t, f.target)
			f.putImage("v2", configMap("a", "key: new")+configMaps("added"))

			restore(f, backup, proxy)
			f.target.WaitExists("ConfigMap", "added")
			f.target.WaitField("ConfigMap", "a", "data.key", "new")
			f.waitImage("v2")

			// The watches follow the restored cluster.
			f.target.Delete("ConfigMap", "added")
			f.target.WaitExists("ConfigMap", "added")
		})
	}
}

func TestRestoreOfTheControlPlanesEtcdIsFollowed(t *testing.T) {
	t.Parallel()
	controlPlane, err := framework.Bare(t).Stack.StartControlPlaneWith(t.Context(), restorable)
	framework.Check(t, err)
	t.Cleanup(controlPlane.Stop)
	const fromValues = "valuesFrom: [{configMapRef: {name: values, key: values.yaml}}]"
	settings := configMap("a", `key: "{{ .key }}"`)

	// Each returns the image that the restored control plane asks for.
	for name, restore := range map[string]func(*fixture, etcdBackup) string{
		"Running": func(_ *fixture, b etcdBackup) string {
			b.restore()
			return "v1"
		},
		"Overtaken": func(f *fixture, b etcdBackup) string {
			f.Provider.WhileFrozen(func() {
				before := b.restore()
				// This edit gets the generation that v2 had.
				f.putBundle("app", deployment("web", 0, "image: other")+settings, fromValues)
				advanceEtcdPast(f.t, f.Cluster, before)
			})
			return "other"
		},
		"Restarted": func(f *fixture, b etcdBackup) string {
			f.Provider.Kill()
			b.restore()
			f.Provider.Start()
			return "v1"
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{Env: framework.Bare(t).On(controlPlane), t: t}
			f.OwnProvider()
			f.useCluster(f.Target())
			f.PutConfigMap("values", "values.yaml", "key: old")
			f.putImage("v1", settings, fromValues)
			backup := newEtcdBackup(t, f.Cluster)
			f.PutConfigMap("values", "values.yaml", "key: new")
			f.putImage("v2", settings, fromValues)
			f.target.WaitField("ConfigMap", "a", "data.key", "new")

			f.waitImage(restore(f, backup))
			f.target.WaitField("ConfigMap", "a", "data.key", "old")

			// Later edits are seen, although their versions may be below those from before the restore.
			f.PutConfigMap("values", "values.yaml", "key: later")
			f.target.WaitField("ConfigMap", "a", "data.key", "later")
			f.putImage("v3", settings, fromValues)
		})
	}
}

func TestSlowReplicaDoesNotLeaveAnUndoneEdit(t *testing.T) {
	f := newFixture(t)
	f.OwnProvider()
	f.OwnProvider()
	proxy := f.useProxy()
	put := func(value string) {
		f.putBundle("app", configMap("a", fmt.Sprintf("key: %q", value)))
		f.target.WaitField("ConfigMap", "a", "data.key", value)
		f.WaitReady(kind, "app")
	}
	put("A")
	f.Reconcile(kind, "app")

	// One replica's write of B is held, while the other writes B and then A.
	release, answered := make(chan struct{}), make(chan struct{})
	releaseOnce := sync.OnceFunc(func() { close(release) })
	t.Cleanup(releaseOnce)
	proxy.Inject(faultproxy.Match{Writes: true, Path: "/configmaps/a", Times: 1}, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		defer close(answered)
		<-release
		forward.ServeHTTP(w, r)
	})
	put("B")
	put("A")
	releaseOnce()
	<-answered

	// The slow replica may still retry its write, so A must also last.
	const lasting = 3 * time.Second
	since := time.Now()
	framework.Eventually(t, func() error {
		value := f.target.Get("ConfigMap", "a").Str("data.key")
		if value != "A" {
			since = time.Now()
		}
		if time.Since(since) < lasting {
			return errors.Errorf("want A for %s, got %s", lasting, value)
		}
		return nil
	})
	f.WaitReady(kind, "app")
}

func TestRestoreOfTheTargetsEtcdUndoesNoKeepMarkTakeOverOrRename(t *testing.T) {
	f := newFixture(t)
	f.useCluster(f.NewCluster(restorable))
	nodePort := func(name string) string { return service(name, "type: NodePort, ports: [{port: 80, nodePort: 30080}]") }
	f.target.Kubectl("create", "configmap", "legacy", "--from-literal=key=value", "--from-literal=old=x", "--namespace="+f.Namespace)
	f.putReady("app", configMaps("a", "precious")+nodePort("old"))
	precious, backup := f.target.Get("ConfigMap", "precious"), newEtcdBackup(t, f.target)
	f.putReady("app", configMaps("a", kept("precious"))+nodePort("old"))
	f.putReady("app", configMaps("a", "legacy")+nodePort("new"), "existing: TakeOver")

	backup.restore()
	f.target.WaitExists("Service", "new")
	f.target.WaitFor("ConfigMap", "precious", func(o framework.Object) error { return framework.Contains(o.GetAnnotations()[prefix+"keep"], "true") })
	f.WaitReady(kind, "app")
	f.wantOwner(f.wantNotDeleted(precious), "")
	want[any](t, "the data that was taken over", map[string]any{"key": "value"}, f.target.Get("ConfigMap", "legacy").Field("data"))
}
