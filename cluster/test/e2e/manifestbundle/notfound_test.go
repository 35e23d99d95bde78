package manifestbundle

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

var (
	htmlNotFound   = faultproxy.Page(http.StatusNotFound, "text/html", "<html><h1>404 Not Found</h1>nginx</html>")
	textNotFound   = faultproxy.Page(http.StatusNotFound, "text/plain", "404 page not found")
	statusNotFound = faultproxy.Answer(http.StatusNotFound)
	loginPage      = faultproxy.Page(http.StatusOK, "text/html", "<html>Sign in</html>")
	emptyJSON      = faultproxy.Page(http.StatusOK, "application/json", "{}")
)

func exactPath(path string) faultproxy.Match {
	return faultproxy.Match{When: func(r *http.Request) bool { return r.URL.Path == path }}
}

// putWidgetOfForeignCRD makes a Ready bundle "app" with a Widget and a ConfigMap. The CRD is not the bundle's.
func (f *fixture) putWidgetOfForeignCRD() {
	f.t.Helper()
	f.target.Apply(f.crd())
	f.putReady("app", f.widget("w")+configMaps("a"))
}

// waitBlockedBy waits until a condition of the bundle "app" holds every part. It fails at once if the bundle is gone.
func (f *fixture) waitBlockedBy(parts ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		app := f.Get(kind, "app")
		return framework.Contains(app.Condition("Ready").Message+app.Condition("Synced").Message, parts...)
	})
}

func (f *fixture) setWidgetsServed(served string) {
	f.t.Helper()
	f.target.Apply(strings.Replace(f.crd(), "served: true", "served: "+served, 1))
}

// reconnectThrough moves the bundle "app" to a proxy that hides one of its kinds. The new connection has discovered nothing yet.
func (f *fixture) reconnectThrough(p *framework.Proxy) {
	f.t.Helper()
	f.PutSecret("target", "kubeconfig", p.Kubeconfig)
	f.WaitNotReady(kind, "app", "")
}

func TestDeletionDoesNotBelieveAProxysDiscovery(t *testing.T) {
	t.Parallel()
	noGroups := faultproxy.Page(http.StatusOK, "application/json", `{"kind": "APIGroupList", "apiVersion": "v1", "groups": []}`)
	// In paths and messages, GROUP stands for the test's API group.
	for name, tc := range map[string]struct {
		faults  map[string]faultproxy.Fault
		message string
	}{
		"CoreHTML":    {map[string]faultproxy.Fault{"/api/v1": htmlNotFound}, "/api/v1 answers 404"},
		"CoreStatus":  {map[string]faultproxy.Fault{"/api/v1": statusNotFound}, "/api/v1 answers 404"},
		"CoreEmpty":   {map[string]faultproxy.Fault{"/api/v1": emptyJSON}, "/api/v1 does not answer as a Kubernetes API server"},
		"AllGroups":   {map[string]faultproxy.Fault{"/apis": textNotFound, "/apis/GROUP": textNotFound, "/apis/GROUP/v1": textNotFound}, "/apis answers 404"},
		"EmptyIndex":  {map[string]faultproxy.Fault{"/apis": emptyJSON, "/apis/GROUP/v1": htmlNotFound}, "/apis does not answer as"},
		"Group":       {map[string]faultproxy.Fault{"/apis/GROUP": statusNotFound, "/apis/GROUP/v1": statusNotFound}, "/apis/GROUP/v1 answers 404"},
		"Version":     {map[string]faultproxy.Fault{"/apis/GROUP/v1": textNotFound}, "/apis/GROUP/v1 answers 404"},
		"LoginPage":   {map[string]faultproxy.Fault{"/apis/GROUP/v1": loginPage}, "/apis/GROUP/v1 does not answer as"},
		"JustStarted": {map[string]faultproxy.Fault{"/apis": noGroups, "/apis/GROUP": textNotFound, "/apis/GROUP/v1": textNotFound}, "the CRD widgets.GROUP exists"},
		"EmptyList": {map[string]faultproxy.Fault{
			"/apis": noGroups, "/apis/GROUP/v1": textNotFound, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions": emptyJSON,
		}, "customresourcedefinitions does not answer as"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putWidgetOfForeignCRD()
			p := f.target.Proxy()
			var rules []*faultproxy.Rule
			for path, fault := range tc.faults {
				rules = append(rules, p.Inject(exactPath(strings.ReplaceAll(path, "GROUP", f.group())), fault))
			}
			f.reconnectThrough(p)
			f.Delete(kind, "app")
			f.waitDeletionBlockedBy(strings.ReplaceAll(tc.message, "GROUP", f.group()))
			for _, rule := range rules {
				rule.Remove()
			}
			f.WaitGone(kind, "app")
			f.wantConfigMaps()
			want(t, "Widgets", nil, f.target.Names(f.widgetKind()))
		})
	}
}

// waitDeletionBlockedBy is waitBlockedBy for conditions that were written during the deletion.
func (f *fixture) waitDeletionBlockedBy(parts ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		if app := f.Get(kind, "app"); !app.Condition("Ready").Current {
			return errors.Errorf("want a condition about the deletion, got %s", app.Summary())
		}
		return nil
	})
	f.waitBlockedBy(parts...)
}

func TestObjectsOfACRDThatServesNoVersionAreNotForgotten(t *testing.T) {
	f := newFixture(t)
	f.putWidgetOfForeignCRD()
	f.setWidgetsServed("false")
	f.WaitNotReady(kind, "app", "")
	f.Delete(kind, "app")
	f.waitDeletionBlockedBy("the CRD "+f.crdName()+" serves no version", "served: true")
	f.setWidgetsServed("true")
	f.WaitGone(kind, "app")
	want(t, "Widgets", nil, f.target.Names(f.widgetKind()))
}

func TestPruneOfAnUnservedKindEndsWithItsCRD(t *testing.T) {
	f := newFixture(t)
	f.putWidgetOfForeignCRD()
	f.setWidgetsServed("false")
	f.WaitNotReady(kind, "app", "")
	f.putBundle("app", configMaps("a"))
	f.waitBlockedBy("serves no version")
	f.target.Delete("CustomResourceDefinition", f.crdName())
	f.WaitReady(kind, "app")
}

func TestBundleWhoseOwnCRDServesNoVersionNamesTheStepThatEndsItsDeletion(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", f.crd()+f.widget("w"))
	f.putBundle("app", strings.Replace(f.crd(), "served: true", "served: false", 1)+f.widget("w"))
	f.waitBlockedBy("waiting for the cluster to serve the kind Widget")
	f.Delete(kind, "app")
	f.waitDeletionBlockedBy("served: true")
	f.setWidgetsServed("true")
	f.WaitGone(kind, "app")
	want(t, "the CRD exists", false, f.target.Exists("CustomResourceDefinition", f.crdName()))
}

func TestCredentialThatMayNotReadCRDsCannotTellThatAKindIsGone(t *testing.T) {
	f := newFixture(t)
	account := f.target.NewAccount("[]", `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`)
	f.useAccount(account)
	f.putWidgetOfForeignCRD()
	f.target.Delete("CustomResourceDefinition", f.crdName())
	f.target.WaitGone("CustomResourceDefinition", f.crdName())
	f.Delete(kind, "app")
	f.waitDeletionBlockedBy("allow it to list and get customresourcedefinitions")
	f.target.Patch("ClusterRole", account.Name, "rules: [{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, get]}]")
	f.WaitGone(kind, "app")
}

func TestObjectsOfAnAggregatedAPIThatIsDownAreNotForgotten(t *testing.T) {
	f := newFixture(t)
	// An API that is down would hold up the deletion of other tests' namespaces on the shared target.
	f.useCluster(framework.Bind(t, otherCluster(t), f.Namespace))
	f.putWidgetOfForeignCRD()
	service := "v1." + f.group()
	f.target.Patch("APIService", service, "{metadata: {labels: null}, spec: {insecureSkipTLSVerify: true, service: {namespace: default, name: nothing}}}")
	framework.Eventually(t, func() error {
		if _, err := f.target.TryKubectl(f.target.Kubeconfig(), "get", "--raw=/apis/"+f.group()+"/v1"); err == nil {
			return errors.New("the API still answers")
		}
		return nil
	})
	f.reconnectThrough(f.target.Proxy())
	f.Delete(kind, "app")
	f.waitDeletionBlockedBy("repair the server behind the APIService " + service)
	f.target.Patch("APIService", service, "spec: {insecureSkipTLSVerify: null, service: null}")
	f.WaitGone(kind, "app")
	framework.Check(t, framework.Contains(f.target.Kubectl("get", "--raw=/apis/"+f.group()+"/v1/widgets"), `"items":[]`))
}

func TestWaitingForACRDAsksOnlyForItsAPIVersion(t *testing.T) {
	f := newFixture(t)
	p := f.useProxy()
	pass := faultproxy.Before(func(*http.Request) {})
	searches := p.Inject(faultproxy.Match{Path: "customresourcedefinitions"}, pass)
	lookups := p.Inject(exactPath("/apis/"+f.group()+"/v1"), pass)
	f.putBundle("app", f.widget("w"))
	f.waitBlockedBy("waiting for the cluster to serve the kind Widget")
	framework.WaitHits(t, framework.Timeout, lookups, 3)
	want(t, "requests for CRDs", 0, searches.Hits())
	f.target.Apply(f.crd())
	f.target.WaitExists(f.widgetKind(), "w")
}

func TestOptionalInputIsNotMissingOnAProxysWord(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]faultproxy.Fault{"HTML": htmlNotFound, "Status": statusNotFound, "Empty": emptyJSON} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			provider, p := f.OwnProvider(), f.Proxy()
			f.PutConfigMap("values", "values.yaml", "size: large")
			f.putReady("app", configMap("a", `size: "{{ .size }}"`), "values: {size: small}", "valuesFrom: [{configMapRef: {name: values, key: values.yaml}, optional: true}]")
			before := f.target.Get("ConfigMap", "a")

			kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
			framework.Check(t, os.WriteFile(kubeconfig, p.Kubeconfig, 0o600))
			provider.Spec.Env = append(provider.Spec.Env, "KUBECONFIG="+kubeconfig)
			p.Inject(faultproxy.Match{Path: "/configmaps/values"}, fault)
			provider.Restart()
			f.waitBlockedBy("cannot read ConfigMap values")
			want(t, "the ConfigMap's version", before.GetResourceVersion(), f.target.Get("ConfigMap", "a").GetResourceVersion())
		})
	}
}

func TestHealthDoesNotBelieveAProxyAboutACRD(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]faultproxy.Fault{"HTML": htmlNotFound, "Empty": emptyJSON} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.target.Apply(f.crdWithStatus(anyFields, readyColumn))
			rule := f.useProxy().Inject(faultproxy.Match{Path: "/customresourcedefinitions/"}, fault)
			f.putBundle("app", f.widget("w"))
			f.WaitNotReady(kind, "app", "Unhealthy", "/customresourcedefinitions", "proxy")
			rule.Remove()
			f.WaitNotReady(kind, "app", "Unhealthy", "has not reported the condition Ready")
		})
	}
}

func TestHealthDoesNotBelieveAProxyAboutAStorageClass(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(f.storageClass("", "WaitForFirstConsumer"))
	rule := f.useProxy().Inject(faultproxy.Match{Path: "/storageclasses/"}, statusNotFound)
	f.putBundle("app", f.claimOfOwnClass("data"))
	f.WaitNotReady(kind, "app", "Unhealthy", "/storageclasses answers 404")
	rule.Remove()
	f.WaitReady(kind, "app")
}
