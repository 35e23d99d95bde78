package manifestbundle

import (
	"net/http"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestBundleIsAppliedChangedAndDeleted(t *testing.T) {
	f := newFixture(t)
	template := configMap("a", `size: "{{ .size }}", in: "{{ .namespace }}"`) + configMaps("b")
	first := f.putReady("app", template, "values: {size: 1}")
	a := f.target.Get("ConfigMap", "a")
	want[any](t, "data", map[string]any{"size": "1", "in": f.Namespace}, a.Field("data"))
	f.wantOwner(a, "app")
	want(t, "objects", 2, first.Int("status.atProvider.objects"))
	want(t, "healthy", 2, first.Int("status.atProvider.healthy"))
	want(t, "generation", 1, first.GetGeneration())
	counts, changes := planOf(first)
	want(t, "plan", [3]int64{}, counts)
	want(t, "changes", nil, changes)

	second := f.putReady("app", template, "values: {size: 2}")
	want(t, "size once Ready", "2", f.wantNotDeleted(a).Str("data.size"))
	if revision := second.Str("status.atProvider.revision"); revision == "" || revision == first.Str("status.atProvider.revision") {
		t.Errorf("want a new revision, got %q", revision)
	}
	f.wantAtRest("app")
	f.deleteBundle("app")
	f.wantConfigMaps()
}

func TestFieldRemovedFromATemplateIsRemovedFromTheObject(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMap("a, labels: {old: x}", "stays: x, goes: x")+object("v1", "Secret", "name: s", "stringData: {stays: x, goes: x}"))
	f.target.Patch("ConfigMap", "a", "data: {theirs: x}")
	f.putReady("app", configMap("a", "stays: x")+object("v1", "Secret", "name: s", "stringData: {stays: x}"))
	a := f.target.Get("ConfigMap", "a")
	want[any](t, "the ConfigMap", map[string]any{"stays": "x", "theirs": "x"}, a.Field("data"))
	want(t, "the old label", "", a.GetLabels()["old"])
	want(t, "the Secret", map[string][]byte{"stays": []byte("x")}, f.target.Secret("s"))
}

func TestObjectsGoToTheNamespaceTheyName(t *testing.T) {
	f := newFixture(t)
	other := f.target.NewNamespace()
	f.putReady("app", configMaps("here", "there, namespace: "+other.Namespace))
	f.wantConfigMaps("here")
	framework.Check(t, hasOnlyConfigMaps(other, "there"))

	f.putReady("plain", configMap(f.Namespace, `in: "{{ .namespace }}"`), `namespace: ""`)
	want(t, ".namespace", "default", f.target.In("default").Get("ConfigMap", f.Namespace).Str("data.in"))
}

func TestMissingNamespaceIsWaitedFor(t *testing.T) {
	f := newFixture(t)
	late := f.target.In(f.Namespace + "-late")
	f.putBundle("app", configMaps("now", "later, namespace: "+late.Namespace))
	bundle := f.WaitNotReady(kind, "app", "Applying", late.Namespace)
	want(t, "Synced", "True", bundle.Condition("Synced").Status)
	f.wantConfigMaps("now")
	f.target.Apply(namespace(late.Namespace))
	f.WaitReady(kind, "app")
	framework.Check(t, hasOnlyConfigMaps(late, "later"))
}

func TestCreatedNamespaceOutlivesTheBundle(t *testing.T) {
	f := newFixture(t)
	made := f.target.In(f.Namespace + "-made")
	bundle := f.putReady("app", configMaps("a"), "namespace: "+made.Namespace, "createNamespace: true")
	want(t, "objects", 1, bundle.Int("status.atProvider.objects"))
	before := f.target.Get("Namespace", made.Namespace)
	f.wantAtRest("app")
	f.deleteBundle("app")
	f.wantNotDeleted(before)
	framework.Check(t, hasOnlyConfigMaps(made))
}

func TestUnservedKindBlocksOnlyItsOwnObjects(t *testing.T) {
	f := newFixture(t)
	f.useCluster(framework.Bind(t, otherCluster(t), f.Namespace))
	f.putBundle("app", f.widget("w")+deployment("operator", 1, "image: operator"))
	f.target.CompleteRollout("operator")
	bundle := f.WaitNotReady(kind, "app", "Applying", "Widget")
	want(t, "Synced", "True", bundle.Condition("Synced").Status)
	f.target.Apply(f.crd())
	f.WaitReady(kind, "app")
	f.target.Get(f.widgetKind(), "w")
}

func TestBrokenAPIBlocksOnlyItsOwnObjects(t *testing.T) {
	f := newFixture(t)
	f.useCluster(framework.Bind(t, otherCluster(t), f.Namespace))
	f.putReady("app", configMaps("old"))
	f.putBundle("app", object("dead.example.org/v1", "Gadget", "name: g", "")+configMaps("new"))
	f.WaitNotReady(kind, "app", "", "dead.example.org")
	f.waitConfigMaps("new", "old")
	f.putReady("app", configMaps("new"))
	f.wantConfigMaps("new")
	f.deleteBundle("app")
}

func TestWavesWaitForHealth(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", configMaps(wave("last", 10), wave("first", -1))+job(wave("migrate", 2), "migrate", "")+deployment("db", 1, "image: db"))
	f.WaitNotReady(kind, "app", "", "db")
	f.Reconcile(kind, "app")
	f.wantConfigMaps("first")
	want(t, "Jobs before the rollout", nil, f.target.Names("Job"))

	f.target.CompleteRollout("db")
	f.target.StartJob("migrate")
	f.WaitNotReady(kind, "app", "", "migrate")
	f.Reconcile(kind, "app")
	f.wantConfigMaps("first")

	f.target.CompleteJob("migrate")
	f.WaitReady(kind, "app")
	f.wantConfigMaps("first", "last")
}

func TestChangeOfALaterWaveWaitsForTheRollout(t *testing.T) {
	f := newFixture(t)
	version := func(v string) string { return deployment("db", 1, "image: "+v) + configMap(wave("after", 1), "v: "+v) }
	f.putBundle("app", version("one")+configMaps("old"))
	f.target.CompleteRollout("db")
	f.WaitReady(kind, "app")

	f.putBundle("app", version("two"))
	f.WaitNotReady(kind, "app", "", "db")
	f.Reconcile(kind, "app")
	want(t, "the later wave", "one", f.target.Get("ConfigMap", "after").Str("data.v"))
	f.wantConfigMaps("after", "old")
	f.target.CompleteRollout("db")
	f.WaitReady(kind, "app")
	want(t, "the later wave", "two", f.target.Get("ConfigMap", "after").Str("data.v"))
	f.wantConfigMaps("after")
}

func TestReadyFollowsHealth(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", deployment("web", 2, "image: web")+configMaps("a"))
	bundle := f.WaitNotReady(kind, "app", "Unhealthy", "Deployment", "web")
	want(t, "healthy", 1, bundle.Int("status.atProvider.healthy"))
	want(t, "Synced", "True", bundle.Condition("Synced").Status)
	f.target.CompleteRollout("web")
	want(t, "healthy", 2, f.WaitReady(kind, "app").Int("status.atProvider.healthy"))
	f.target.PatchStatus("Deployment", "web", "status: {readyReplicas: 1, availableReplicas: 1}")
	f.WaitNotReady(kind, "app", "Unhealthy", "web")
	want(t, "writes", 2, len(f.requests().Writes()))

	bundle = f.putReady("app", deployment("web", 2, "image: web")+configMaps("a"), "wait: false")
	want(t, "healthy without wait", 1, bundle.Int("status.atProvider.healthy"))
}

func TestHealthOfACustomResourceIsItsReadyCondition(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", f.crd()+f.widget("w"))
	f.target.PatchStatus(f.widgetKind(), "w", `status: {conditions: [{type: Ready, status: "False", reason: Cold, message: warming up}]}`)
	f.WaitNotReady(kind, "app", "Unhealthy", "Widget", "warming up")
	f.target.PatchStatus(f.widgetKind(), "w", `status: {conditions: [{type: Ready, status: "True"}]}`)
	f.WaitReady(kind, "app")
}

func TestDifferentSpellingsNameTheSameObject(t *testing.T) {
	f := newFixture(t)
	role := func(metadata string) string {
		return object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: "+f.Namespace+metadata, "")
	}
	scaler := func(version string) string {
		return object("autoscaling/"+version, "HorizontalPodAutoscaler", "name: web",
			"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	}
	f.putReady("app", role(", namespace: x")+scaler("v1")+configMaps("a"))
	f.putReady("app", role("")+scaler("v2")+configMaps("a, namespace: "+f.Namespace))
	f.wantAtRest("app")
	f.wantNone("delete", f.requests().Verb("delete"))

	for _, twice := range []string{role("") + role(", namespace: x"), scaler("v1") + scaler("v2"), configMaps("a", "a, namespace: "+f.Namespace)} {
		f.putBundle("app", twice)
		f.WaitNotSynced(kind, "app", "RenderFailed", "templates[0]")
	}
	f.wantNone("delete", f.requests().Verb("delete"))
}

func TestTransientErrorsAreRetried(t *testing.T) {
	for name, fault := range map[string]faultproxy.Fault{
		"LostReply": faultproxy.DropReply(), "Throttled": faultproxy.Answer(http.StatusTooManyRequests),
		"ServerError": faultproxy.Answer(http.StatusInternalServerError), "Conflict": faultproxy.Answer(http.StatusConflict),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			p := f.useProxy()
			writes := p.Inject(faultproxy.Match{Writes: true, Times: 2}, fault)
			f.putReady("app", configMaps("a", "b", "c"), "existing: Refuse")
			f.wantConfigMaps("a", "b", "c")
			deletes := p.Inject(faultproxy.Match{Method: http.MethodDelete, Times: 2}, fault)
			f.deleteBundle("app")
			f.wantConfigMaps()
			want(t, "faults", 4, writes.Hits()+deletes.Hits())
		})
	}
}

func TestMisspeltFieldIsAnError(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", object("v1", "ConfigMap", "name: a", "dtaa: {key: value}"))
	f.WaitNotSynced(kind, "app", "ApplyFailed", "dtaa")
	f.putBundle("app", f.crd()+f.widget("w, lables: {a: b}"))
	f.WaitNotSynced(kind, "app", "ApplyFailed", "lables")
	f.wantConfigMaps()
}

func TestNamesAreEscapedInRequestURLs(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", object("rbac.authorization.k8s.io/v1", "Role", `name: "a b?c=d#e:ü"`, ""))
	want(t, "Roles", []string{"a b?c=d#e:ü"}, f.target.Names("Role"))
	f.wantAtRest("app")
	f.putBundle("app", configMaps(`"../secrets/s"`))
	f.WaitNotSynced(kind, "app", "RenderFailed", "metadata.name")
	f.deleteBundle("app")
	want(t, "Roles", nil, f.target.Names("Role"))
	f.wantNone("request for a Secret", forObjects(f.requests()).Where(func(r stack.Request) bool { return strings.Contains(r.URI, "secrets") }))
}
