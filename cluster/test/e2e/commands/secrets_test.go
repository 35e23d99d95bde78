package commands

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func isPaused(o framework.Object) error {
	return framework.Contains(o.Condition("Synced").Reason, "ReconcilePaused")
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// spread puts the value pw into every sort of place. first shifts the items of the lists.
func spread(first string) string {
	return secret("login", "password: '{{ .pw }}'") +
		configMap("settings", `url: 'db://me:{{ .pw }}@db', sum: '{{ sha256sum .pw }}', file: "level: `+first+`\npassword: {{ .pw }}\n"`) +
		deployment("web", "image: web:1, args: ["+strings.Repeat("-v, ", len(first)%2)+"'--password={{ .pw }}'], env: [{name: A"+first+", value: a}, {name: PW, value: '{{ b64enc .pw }}'}]")
}

func TestOldAndNewSecretsAreHidden(t *testing.T) {
	f := newFixture(t)
	old, next := f.Canary(), f.Canary()
	values := func(password string) string { return secret("values", "values.yaml: 'pw: "+password+"'") }
	bundle := func(objects string) string {
		return f.bundle("app", "wait: false, valuesFrom: [{secretRef: {name: values}}]", inline(objects))
	}
	hidden := []string{old, next, sum(old), sum(next)}
	f.diff(values(old)+bundle(spread("info"))).want(1, "db://me:[redacted]@db").without(hidden...)
	f.deploy(values(old) + bundle(spread("info")))
	f.diff(values(old) + bundle(spread("info"))).wantNothing()

	f.diff(bundle(spread("debug"))).want(1, "- level: info\n+ level: debug\n password: [redacted]\n").without(hidden...)
	f.diff(values(next)).want(1, "3 to update", "- password: '[redacted] (before)'", "+ password: '[redacted] (after)'").without(hidden...)
	withoutSecret := f.bundle("app", inline(configMap("settings", "url: none")))
	f.diff(withoutSecret).want(1, "2 to prune", "- url: db://me:[redacted]@db").without(hidden...)

	// From here on, the old password is nowhere but in the live objects.
	f.Annotate(bundleKind, "app", "crossplane.io/paused", "true")
	f.WaitFor(bundleKind, "app", isPaused)
	f.Apply(values(next))
	for _, format := range []string{"text", "json"} {
		f.diff(bundle(spread("debug")), "-o", format).want(1, "(before)").without(hidden...)
	}
	f.diff(withoutSecret).want(1, "Live values that the bundle does not render are hidden").without(hidden...)
	f.Apply(withoutSecret)
	f.diff(withoutSecret).want(1, "+ url: none").without(hidden...)
	f.diff(f.bundle("heir", "existing: TakeOver", inline(configMap("settings", "url: none")))).want(1, "TakeOver").without(hidden...)
	f.tree("bundle/app").want(0, "OutOfSync").without(hidden...)
}

func TestLiveSecretsOfOthersAreHidden(t *testing.T) {
	f := newFixture(t)
	theirs, ours := f.Canary(), f.Canary()
	f.target.Apply(annotated(secret("login", "password: "+theirs+", token: "+theirs), "example.org/copy: "+theirs) + configMap("settings", "password: "+theirs))
	files := secret("values", "password: "+ours) + f.bundle("app", "existing: TakeOver, valuesFrom: [{secretRef: {name: values, key: password}, targetPath: pw}]",
		inline(secret("login", "password: written-in-the-template"), configMap("settings", "password: '{{ .pw }}'")))
	f.diff(files).want(1, "2 to take over").without(theirs, ours, "written-in-the-template")

	invalid := "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: '{{ .pw }}'}}"
	f.diff(secret("values", "values.yaml: 'pw: "+ours+"'")+f.bundle("app", "valuesFrom: [{secretRef: {name: values}}]", inline(invalid))).
		want(2, "spec.type: Unsupported value").without(ours)
}

// packed returns a ConfigMap named chart.
func packed(chart tarball.Files) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, binaryData: {app.tgz: %s}}\n", base64.StdEncoding.EncodeToString(chart.Pack("app")))
}

func TestChartsAndPasswordsKeepTheirValues(t *testing.T) {
	f := newFixture(t)
	chart := tarball.Files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/app.yaml": secret("made", "password: {{ randAlphaNum 24 | quote }}, key: {{ genPrivateKey \"ecdsa\" | quote }}") +
			configMap("release", `size: {{ .Values.size | quote }}, revision: "{{ .Release.Revision }}", at: {{ now | quote }}`),
		"templates/hook.yaml": annotated(configMap("hook", ""), "helm.sh/hook: pre-upgrade"),
	}
	files := func(size string) string {
		own := configMap("own", `size: '{{ .size }}', password: '{{ password "db" 24 }}'`)
		return packed(chart) + f.bundle("app", "values: {size: "+size+"}", fmt.Sprintf("templates: [{configMapRef: {name: chart}, helm: {}}, {inline: %q}]", own))
	}
	f.diff(files("small"), "-o", "json").want(1).wantChanges("Create Secret made", "Create ConfigMap release", "Create ConfigMap own")
	if f.Exists("Secret", "app-generated") {
		t.Error("The diff has stored its generated values")
	}
	f.deploy(files("small"))
	f.diff(files("small")).wantNothing()
	f.diff(files("large"), "-o", "json").want(1, `+ revision: \"2\"`, "it is a pre-upgrade hook").
		wantChanges("Update ConfigMap release", "Update ConfigMap own", "RunHook ConfigMap hook").
		without(f.target.Get("ConfigMap", "own").Str("data.password"), string(f.target.Secret("made")["password"]), "(before)")
	f.tree("manifestbundle/app").want(0, "Secret "+f.Namespace+"/made Healthy").without("OutOfSync")
}

func TestIgnoredFieldsMayHoldOldSecrets(t *testing.T) {
	f := newFixture(t)
	old := f.Canary()
	const ignore = "ignoreFields: [{paths: [/data/pw, /spec/template/spec/containers/0/env]}], wait: false"
	objects := func(password, version string) string {
		return inline(configMap("a", "pw: '"+password+"', version: v"+version), deployment("web", "image: web:"+version+", env: [{name: PW, value: '"+password+"'}]"))
	}
	f.deploy(secret("values", "values.yaml: 'pw: "+old+"'") + f.bundle("app", ignore, "valuesFrom: [{secretRef: {name: values}}]", objects("{{ .pw }}", "1")))
	f.deploy(f.bundle("app", ignore, objects("changeme", "1")))

	f.diff(f.bundle("app", ignore, objects("changeme", "2"))).want(1, "pw: '[redacted]'", "- version: v1").without(old)
	f.diff(f.bundle("app", objects("changeme", "1"))).want(1, "+ pw: changeme").without(old)
	f.diff(f.bundle("app", inline(configMap("b", "")))).want(1, "2 to prune", "- version: v1").without(old)
}
