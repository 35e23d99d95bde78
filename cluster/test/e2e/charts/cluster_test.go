package charts

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func (f *fixture) group() string { return f.Namespace + ".example.com" }

func (f *fixture) crd(description string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: %[2]s}}}]
`, f.group(), description)
}

func (f *fixture) useProxy() *framework.Proxy {
	f.t.Helper()
	proxy, account := f.target.Proxy(), f.target.NewAdmin()
	kubeconfig, err := proxy.Front(account.Kubeconfig)
	framework.Check(f.t, err)
	f.user = account.User
	f.PutSecret("target", "kubeconfig", kubeconfig)
	return proxy
}

func TestCapabilitiesAndLookupsAreThoseOfHelm(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMap("theirs, labels: {role: given}", "v: found"))
	files := chart("facts.yaml", configMap(`"{{ .Release.Name }}"`, `
  version: "{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.KubeVersion }}",
  has: "{{ range list "apps/v1" "apps/v1/Deployment" "v1/Secret" "extensions/v1beta1" "apps/v1/Nothing" "`+f.group()+`/v1/Widget" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}",
  one: "{{ (lookup "v1" "ConfigMap" .Release.Namespace "theirs").data.v }}",
  none: "{{ lookup "v1" "Secret" .Release.Namespace "missing" | toJson }} {{ lookup "v1" "Secret" "nowhere" "missing" | toJson }}",
  scoped: "{{ (lookup "v1" "Namespace" "ignored" "default").status.phase }}",
  list: "{{ range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}{{ if eq .metadata.name "theirs" }}{{ .kind }} {{ .metadata.labels.role }}{{ end }}{{ end }}"`),
	).With(tarball.Files{"crds/widget.yaml": f.crd("first")})
	f.putReady(files)
	_, err := f.helm("helm4", "install", "judge", files.Write(t), "--skip-crds")
	framework.Check(t, err)
	got := f.target.Get("ConfigMap", app)
	want(t, "what Helm sees", f.target.Get("ConfigMap", "judge").Field("data"), got.Field("data"))
	want(t, "the APIs", "true true true false false true ", got.Str("data.has"))
}

func TestCRDsAreUpdatedAndKept(t *testing.T) {
	f := newFixture(t)
	name := "widgets." + f.group()
	widget := fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: NAME, annotations: {HOOK}}}", f.group())
	files := chart("widget.yaml", strings.NewReplacer("NAME", "plain", "HOOK", "").Replace(widget),
		"hook.yaml", strings.NewReplacer("NAME", "early", "HOOK", "helm.sh/hook: pre-install").Replace(widget))
	f.putReady(files.With(tarball.Files{"crds/widget.yaml": f.crd("first")}), "wait: false")
	want(t, "Widgets", []string{"early", "plain"}, f.target.Names("Widget."+f.group()))
	f.putReady(files.With(tarball.Files{"crds/widget.yaml": f.crd("second")}), "wait: false")
	want(t, "the CRD", "second", f.target.Get("CustomResourceDefinition", name).Str("spec.versions.0.schema.openAPIV3Schema.description"))
	f.deleteBundle()
	want(t, "the CRD's deletion", nil, f.target.Get("CustomResourceDefinition", name).GetDeletionTimestamp())
}

func TestWhatARevisionHasReadStays(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.target.Apply(configMap("theirs", "v: one"))
	// Helm would delete "once" at the next upgrade, but never between two.
	files := chart("all.yaml", configMap("main", `v: "{{ (lookup "v1" "ConfigMap" .Release.Namespace "theirs").data.v }}"`)+
		`{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}`+"\n"+configMap("once", "")+"{{ end }}")
	f.putReady(files)
	f.target.Apply(configMap("theirs", "v: two"))
	f.wantAtRest(provider)
	f.Annotate(kind, app, prefix+"upgrade", "now")
	f.target.WaitField("ConfigMap", "main", "data.v", "two")
}

func TestLookupUsesTheBundlesCredentialAndHidesSecrets(t *testing.T) {
	f := newFixture(t)
	canary := f.Canary()
	f.target.PutSecret("theirs", "password", []byte(canary))
	lookup := `{{ $secret := lookup "v1" "Secret" .Release.Namespace "theirs" }}`
	f.put(chart("all.yaml", lookup+`{{ fail (printf "it is %s or %s" $secret.data.password ($secret.data.password | b64dec)) }}`))
	f.WaitNotSynced(kind, app, "RenderFailed", "it is [redacted]")
	f.put(chart("all.yaml", lookup+`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: "{{ $secret.data.password | b64dec }}", ports: [{port: 80}]}}`))
	f.WaitNotSynced(kind, app, "ApplyFailed", "spec.type")

	f.PutSecret("target", "kubeconfig", f.target.NewAccount("[]", `[{apiGroups: [""], resources: [services], verbs: ["*"]}]`).Kubeconfig)
	f.put(chart("all.yaml", lookup))
	f.WaitNotSynced(kind, app, "RenderFailed", "cannot look up a Secret", "forbidden")
}

func TestAFailedDiscoveryOrLookupPrunesNothing(t *testing.T) {
	t.Parallel()
	for name, match := range map[string]faultproxy.Match{
		"Discovery": {When: func(r *http.Request) bool { return r.URL.Path == "/apis" }},
		"Lookup":    {Path: "/configmaps/theirs"},
	} {
		for _, code := range []int{http.StatusInternalServerError, http.StatusNotFound} {
			t.Run(fmt.Sprint(name, code), func(t *testing.T) {
				f := newFixture(t)
				proxy := f.useProxy()
				f.target.Apply(configMap("theirs", ""))
				files := chart("all.yaml", configMap("main", `v: "{{ .Values.v }}"`)+
					`{{ if and (.Capabilities.APIVersions.Has "apps/v1") (lookup "v1" "ConfigMap" .Release.Namespace "theirs") }}`+"\n"+configMap("optional", "")+"{{ end }}")
				f.putReady(files, "values: {v: one}")
				rule := proxy.Inject(match, faultproxy.Page(code, "text/html", "<h1>No</h1>"))
				f.put(files, "values: {v: two}")
				f.WaitNotSynced(kind, app, "RenderFailed")
				f.target.Patch("ConfigMap", "main", "data: {v: drift}")
				f.target.WaitField("ConfigMap", "main", "data.v", "one")
				rule.Remove()
				f.WaitReady(kind, app)
				want(t, "deletes", 0, len(f.writes().Verb("delete")))
			})
		}
	}
}

func TestADeadAPIFailsOnlyAChartThatAsksForItsKinds(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	f := fixtureOn(t, e, e.NewCluster(stack.ClusterOptions{NoControllers: true}))
	f.target.Apply(`{kind: APIService, metadata: {name: v1.dead.example.org}, spec: {group: dead.example.org, version: v1,
  groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: nothing}}}`)
	framework.Eventually(t, func() error { return framework.Contains(f.target.Kubectl("get", "--raw=/apis"), "dead.example.org") })
	f.put(chart("all.yaml", configMap("main", `v: "{{ .Capabilities.APIVersions.Has "dead.example.org/v1/Widget" }}"`)))
	f.WaitNotSynced(kind, app, "RenderFailed", "which kinds dead.example.org/v1 has")
	f.putReady(chart("all.yaml", configMap("main", `v: "{{ .Capabilities.APIVersions.Has "dead.example.org/v1" }}"`)))
	want(t, "the API version", "true", f.target.Get("ConfigMap", "main").Str("data.v"))
}

func TestASlowLookupDelaysNoOtherChart(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.target.Apply(configMap("theirs", "v: found"))
	answer := make(chan struct{})
	rule := proxy.Inject(faultproxy.Match{Path: "/configmaps/theirs"}, faultproxy.Before(func(*http.Request) {
		select {
		case <-answer:
		case <-t.Context().Done():
		}
	}))
	f.put(chart("all.yaml", configMap("main", `v: "{{ (lookup "v1" "ConfigMap" .Release.Namespace "theirs").data.v }}"`)))
	framework.WaitHits(t, time.Minute, rule, 1)
	f.putNamed("other", "templates: [{"+f.origin(chart("all.yaml", configMap("other", "")).Pack(app))+", helm: {}}]")
	f.WaitReady(kind, "other")
	close(answer)
	f.WaitReady(kind, app)
	want(t, "lookups", 1, rule.Hits())
}

func TestAChartSeesWhatItsDependencyHasBrought(t *testing.T) {
	f := newFixture(t)
	f.put(chart("all.yaml", configMap("main", `v: "{{ .Capabilities.APIVersions.Has "`+f.group()+`/v1" }}", at: "{{ now }}"`)), "dependsOn: [{name: crds}]")
	f.WaitNotReady(kind, app, "WaitingForDependency")
	f.putNamed("crds", fmt.Sprintf("templates: [{inline: %q}]", f.crd("first")))
	f.WaitReady(kind, app)
	want(t, "the capability", "true", f.target.Get("ConfigMap", "main").Str("data.v"))
}

func TestAChartIsRenderedOnceForEachChange(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	renders := proxy.Inject(faultproxy.Match{Path: "/configmaps/counted"}, faultproxy.Before(func(*http.Request) {}))
	files := chart("all.yaml", `{{ $_ := lookup "v1" "ConfigMap" .Release.Namespace "counted" }}`+configMap("main", `v: "{{ .Values.v }}", r: "{{ randAlpha 9 }}"`))
	f.putReady(files, "values: {v: one}")
	f.putReady(files, "values: {v: two}")
	f.wantAtRest(nil)
	want(t, "renders that read the cluster", 2, renders.Hits())
}

func TestAReplacedClusterGetsAnInstall(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	f := fixtureOn(t, e, e.NewCluster(stack.ClusterOptions{NoControllers: true}))
	files := chart("all.yaml", configMap("main", release+`, password: "{{ randAlphaNum 20 }}"`))
	f.putReady(files, "values: {v: one}")
	f.putReady(files, "values: {v: two}")
	password := f.target.Get("ConfigMap", "main").Str("data.password")
	f.target.Replace()
	f.PutSecret("target", "kubeconfig", f.target.NewAdmin().Kubeconfig)
	f.target.WaitField("ConfigMap", "main", "data.install", "true")
	want(t, "the password", password, f.target.Get("ConfigMap", "main").Str("data.password"))
}
