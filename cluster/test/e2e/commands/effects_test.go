package commands

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestKubeconfigForAnotherCluster(t *testing.T) {
	f := newFixture(t)
	f.addClusters("a=prod")
	f.deploy(f.bundle("app", inline(configMap("a", ""))))
	kubeconfig := func(name string, data []byte) string { return secret(name, fmt.Sprintf("kubeconfig: %q", data)) }
	// The control plane serves as the other cluster.
	other := f.NewAdmin().Kubeconfig
	f.diff(kubeconfig("target", other), "-o", "json").want(1, "Another cluster now answers").wantChanges("Create ConfigMap a")
	f.diff(kubeconfig("target", f.target.NewAdmin().Kubeconfig)).wantNothing()
	f.diff(kubeconfig("a-source", other)).want(0, "is the kubeconfig of ExternalCluster "+f.Namespace+"/a")
}

func TestCredentialOfAnOriginIsAnInput(t *testing.T) {
	f := newFixture(t)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right-password" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprint(w, configMap("a", ""))
	}))
	t.Cleanup(origin.Close)
	login := func(password string) string { return secret("login", "username: reader, password: "+password) }
	f.deploy(login("right-password") + f.bundle("app", "templates: [{http: {url: '"+origin.URL+"/a.yaml', insecure: true, secretRef: {name: login}}}]"))
	f.diff(login("wrong-password")).want(2, "/app on Secret/target", "templates[0]")
}

func TestTakeOverDeletesHelmsRecord(t *testing.T) {
	f := newFixture(t)
	chart := tarball.Files{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/a.yaml": configMap("a", "size: small")}
	for range 2 {
		f.target.Helm("upgrade", "--install", "app", chart.Write(t), "--namespace", f.Namespace)
	}
	files := packed(chart) + f.bundle("app", "existing: TakeOver, templates: [{configMapRef: {name: chart}, helm: {}}]")
	f.diff(files, "-o", "json").want(1, "Helm's record").wantChanges("TakeOver ConfigMap a", "Prune Secret sh.helm.release.v1.app.v1", "Prune Secret sh.helm.release.v1.app.v2")
	f.diff(strings.Replace(files, "spec: {", "spec: {managementPolicies: [Observe, Create, Update], ", 1)).want(1, "sh.helm.release.v1.app.v2 (held)")
	f.deploy(files)
	f.target.WaitGone("Secret", "sh.helm.release.v1.app.v2")
	f.diff(files).wantNothing()
}

func TestApplyRemovesAnAnnotation(t *testing.T) {
	f := newFixture(t)
	for name, flag := range map[string]string{"client": "--server-side=false", "server": "--server-side"} {
		resumed := f.bundle(name, inline(configMap(name, "")))
		f.Kubectl("apply", flag, "-n", f.Namespace, "-f", f.file("paused.yaml", annotated(resumed, "crossplane.io/paused: 'true'")))
		f.WaitFor(bundleKind, name, isPaused)
		f.diff(resumed).want(1, "1 to create").without("is paused")
		f.Kubectl("apply", flag, "-n", f.Namespace, "-f", f.file("resumed.yaml", resumed))
		f.WaitReady(bundleKind, name)
	}
}

func TestTwoBundlesCreateOneObject(t *testing.T) {
	f := newFixture(t)
	elsewhere := func(name, objects string) string {
		return strings.Replace(f.bundle(name, "createNamespace: true", inline(objects)), "namespace: ", "namespace: other-", 1)
	}
	f.diff(elsewhere("first", configMap("a", ""))+elsewhere("second", configMap("a", "")+configMap("b", "")), "-o", "json").
		want(2, "/first would own it too").
		wantChanges("Create Namespace other-"+f.Namespace, "Create Namespace other-"+f.Namespace, "Create ConfigMap a", "Create ConfigMap a failed", "Create ConfigMap b")
}

func TestPruneNamesTheContents(t *testing.T) {
	f := newFixture(t)
	doomed := "doomed-" + f.Namespace
	namespace := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + doomed + "}}\n"
	f.deploy(f.bundle("app", inline(configMap("a", ""), namespace)))
	without := f.bundle("app", inline(configMap("a", "")))
	f.diff(without).want(1, "Prune Namespace "+doomed+": it holds no objects of others")
	for i := range 12 {
		f.target.In(doomed).Apply(secret(fmt.Sprintf("theirs-%02d", i), ""))
	}
	f.diff(without).want(1, "its contents are deleted with it: Secret "+doomed+"/theirs-00, ", "theirs-09, and 2 more")
}
