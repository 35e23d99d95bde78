package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func inWave(wave int, object string) string {
	return annotated(object, fmt.Sprintf("%swave: '%d'", prefix, wave))
}

func TestAnObjectThatCannotBeAppliedHoldsWhatComesAfterIt(t *testing.T) {
	f := newFixture(t)
	stays, later := configMap("stays", ""), inWave(1, configMap("later", "a: b"))
	f.deploy(f.bundle("app", inline(stays, later, configMap("goes", ""))))
	edited, beside := inWave(1, configMap("later", "a: c")), configMap("stays", "a: b")
	held := []string{"Update ConfigMap stays", "Update ConfigMap later held", "Prune ConfigMap goes held"}

	f.diff(f.bundle("app", inline(beside, edited, configMap("Invalid", ""))), "-o", "json").
		want(2, "it waits until ConfigMap "+f.Namespace+"/Invalid is applied").wantChanges(append(held, "Create ConfigMap Invalid failed")...)
	f.diff(f.bundle("app", inline(beside, edited, "---\n{apiVersion: example.org/v1, kind: Unknown, metadata: {name: u}}\n")), "-o", "json").
		want(1).wantChanges(append(held, "Create Unknown u")...)
	f.diff(f.bundle("app", inline(beside, edited, strings.Replace(configMap("a", ""), "name: a", "name: a, namespace: missing", 1))), "-o", "json").
		want(1).wantChanges(append(held, "Create ConfigMap a")...)
	noCreate := strings.Replace(f.bundle("app", inline(beside, edited, configMap("new", ""))), "spec: {", "spec: {managementPolicies: [Observe, Update, Delete], ", 1)
	f.diff(noCreate, "-o", "json").want(1).wantChanges(append(held, "Create ConfigMap new held")...)

	f.Apply(noCreate)
	f.target.WaitField("ConfigMap", "stays", "data.a", "b")
	f.WaitNotReady(bundleKind, "app", "HeldByPolicy")
	if !f.target.Exists("ConfigMap", "goes") || f.target.Get("ConfigMap", "later").Str("data.a") != "b" {
		t.Error("the controller has done what the diff showed as held")
	}
}

func TestARenameThatMakesWayIsNotRefused(t *testing.T) {
	f := newFixture(t)
	service := func(name string) string {
		return "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30071}]}}\n"
	}
	f.deploy(f.bundle("app", inline(service("old"), configMap("stays", ""), configMap("goes", ""))))
	renamed := []string{service("new"), configMap("stays", "")}

	f.diff(f.bundle("app", "prune: {maxPercent: 10}", inline(renamed...)), "-o", "json").want(1, "has to make way for it, but").
		wantChanges("Create Service new held", "Prune Service old held", "Prune ConfigMap goes held")
	f.diff(f.bundle("app", "prune: {enabled: false}", inline(renamed...))).want(2, "already allocated")
	f.diff(f.bundle("app", inline(append(renamed, configMap("Invalid", ""))...)), "-o", "json").want(2).
		wantChanges("Create Service new", "Prune Service old", "Create ConfigMap Invalid failed", "Prune ConfigMap goes held")
	f.diff(f.bundle("app", inline(renamed...)), "-o", "json").want(1, "Service "+f.Namespace+"/old is deleted first").
		wantChanges("Create Service new", "Prune Service old", "Prune ConfigMap goes")

	f.deploy(f.bundle("app", inline(renamed...)))
	f.diff(f.bundle("app", inline(renamed...))).wantNothing()
}

func TestHooksWaitAsTheyDoInAReconcile(t *testing.T) {
	f := newFixture(t)
	files := func(name string) string {
		return packed(tarball.Files{
			"Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
			"templates/app.yaml": configMap(name, "") + configMap("other", ""),
			"templates/hooks.yaml": annotated(configMap("pre", ""), "helm.sh/hook: pre-install") +
				annotated(configMap("post", ""), "helm.sh/hook: post-install"),
		}) + f.bundle("app", "existing: Refuse", "templates: [{configMapRef: {name: chart}, helm: {}}]")
	}
	f.diff(files("Invalid"), "-o", "json").want(2).
		wantChanges("RunHook ConfigMap pre", "Create ConfigMap Invalid failed", "Create ConfigMap other", "RunHook ConfigMap post held")
	f.target.Apply(configMap("theirs", ""))
	f.diff(files("theirs"), "-o", "json").want(2).
		wantChanges("RunHook ConfigMap pre held", "Update ConfigMap theirs failed", "Create ConfigMap other held", "RunHook ConfigMap post held")
}

func TestAHookThatCannotStartHoldsWhatComesAfterIt(t *testing.T) {
	f := newFixture(t)
	files := func(value, policies, post string, others ...string) string {
		return packed(tarball.Files{
			"Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
			"templates/app.yaml": configMap("main", "a: "+value),
			"templates/hooks.yaml": annotated(configMap("pre", ""), "helm.sh/hook: 'pre-install,pre-upgrade'") +
				annotated(configMap(post, ""), "helm.sh/hook: post-upgrade"),
		}) + strings.Replace(f.bundle("app", "existing: Refuse", fmt.Sprintf("templates: [{configMapRef: {name: chart}, helm: {}}, {wave: 1, inline: %q}]",
			configMap("later", "a: "+value)+strings.Join(others, ""))), "spec: {", "spec: {managementPolicies: ["+policies+"], ", 1)
	}
	f.deploy(files("b", "'*'", "post", configMap("goes", "")))
	for lacking, policies := range map[string]string{"Create": "Update, Delete", "Update": "Create, Delete", "Delete": "Create, Update"} {
		f.diff(files("c", "Observe, "+policies, "post"), "-o", "json").want(1, "it is a pre-upgrade hook; managementPolicies lacks "+lacking).wantChanges(
			"RunHook ConfigMap pre held", "Update ConfigMap main held", "RunHook ConfigMap post held", "Update ConfigMap later held", "Prune ConfigMap goes held")
	}
	f.target.Apply(configMap("theirs", ""))
	f.diff(files("c", "'*'", "theirs"), "-o", "json").want(2, "it exists already").wantChanges(
		"RunHook ConfigMap pre", "Update ConfigMap main", "RunHook ConfigMap theirs failed", "Update ConfigMap later held", "Prune ConfigMap goes held")
}
