package manifestbundle

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A canary is a secret value that must not leak. When a test ends, the framework searches for each
// canary in the status, the metadata, the events and the debug log.

const secretValues = "valuesFrom: [{secretRef: {name: values}}]"

func (f *fixture) putPassword() string {
	f.t.Helper()
	password := f.Canary()
	f.PutSecret("values", "values.yaml", []byte("{name: public-name, pw: "+password+"}"))
	return password
}

func TestSecretValuesStayOutOfErrors(t *testing.T) {
	f := newFixture(t)
	password := f.putPassword()
	for _, tc := range []struct{ template, reason string }{
		{"{{ range .pw }}{{ end }}", "RenderFailed"},
		{"{{ fail .pw }}", "RenderFailed"},
		{"{{ fail (b64enc .pw) }}", "RenderFailed"},
		{"{apiVersion: v1, knid: Secret, metadata: {name: s}, stringData: {pw: {{ .pw }} } }", "RenderFailed"},
		{"a: *{{ .pw }}", "RenderFailed"},
		{configMaps(annotated("a", "wave", "{{ .pw }}")), "RenderFailed"},
		{configMaps(`a, labels: {x: "{{ .pw }}!"}`), "ApplyFailed"},
		{configMaps(`a, labels: {x: "{{ printf "user:%s" .pw | b64enc }}!"}`), "ApplyFailed"},
		{configMap("a", `"{{ .pw }} !": x`), "ApplyFailed"},
		{configMap("a", "x: [{{ .pw }}]"), "ApplyFailed"},
		{service("s", "type: {{ .pw }}"), "ApplyFailed"},
		{object("v1", "ConfigMap", "name: a", "{{ .pw }}: x"), "ApplyFailed"},
	} {
		f.putBundle("app", tc.template, secretValues)
		f.WaitNotSynced(kind, "app", tc.reason)
		f.NoLeak(password)
	}
}

func TestSecretSourceStaysOutOfErrorsButNamesArePublic(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("private", "a.yaml", []byte(configMaps(fmt.Sprintf(`public-name, labels: {x: "%s!"}`, f.Canary()))))
	f.putBundle("source", "", "templates: [{secretRef: {name: private}}]")
	f.WaitNotSynced(kind, "source", "ApplyFailed", "ConfigMap", "public-name")
	f.deleteBundle("source")

	f.putPassword()
	f.putBundle("values", configMaps(`{{ .name }}, labels: {x: "{{ .pw }}!"}`), secretValues)
	f.WaitNotSynced(kind, "values", "ApplyFailed", "public-name")
}

func TestSecretValuesStayOutOfPlansAndHealth(t *testing.T) {
	f := newFixture(t)
	password := f.putPassword()
	f.putReady("app", f.crd()+f.widget("w")+configMaps("a"), secretValues)
	f.target.PatchStatus(f.widgetKind(), "w", `status: {conditions: [{type: Ready, status: "False", message: "cannot log in with `+password+`"}]}`)
	f.WaitNotReady(kind, "app", "Unhealthy", "cannot log in")
	f.NoLeak(password)

	f.putBundle("app", configMap("a", "key: {{ .pw }}, {{ .pw }}: x"), secretValues, observe)
	counts, _ := planOf(f.WaitNotReady(kind, "app", "HeldByPolicy"))
	want(t, "updates", 1, counts[1])
}

func TestOldSecretValueStaysOutOfErrors(t *testing.T) {
	f := newFixture(t)
	template := job("migrate", "{{ .pw }}", "") + object("v1", "Pod", "name: run", "spec: {containers: [{name: run, image: run, args: [{{ .pw }}]}]}")
	f.putPassword()
	f.target.WaitExists("ServiceAccount", "default")
	f.putReady("app", template, secretValues, "wait: false")
	// The API server's error for a changed Pod contains a diff, which shows the Secret's previous value.
	f.putPassword()
	f.WaitNotSynced(kind, "app", "ApplyFailed")
	f.Reconcile(kind, "app")
}

func TestValuesOfARenderedSecretStayOutOfErrors(t *testing.T) {
	f := newFixture(t)
	f.PutConfigMap("plain", "a.yaml", object("v1", "Secret", "name: s", "stringData: {pw: "+f.Canary()+"}, immutable: [x]"))
	f.putBundle("app", "", "templates: [{configMapRef: {name: plain}}]")
	f.WaitNotSynced(kind, "app", "ApplyFailed")
}

func TestSecretValueReachesTheTargetOnlyInSecretData(t *testing.T) {
	f := newFixture(t)
	password := f.putPassword()
	f.putReady("app", object("v1", "Secret", "name: s", "stringData: {pw: {{ .pw }} }"), secretValues)
	want(t, "the value", password, string(f.target.Secret("s")["pw"]))
	if framework.Contains(f.target.Get("Secret", "s").Str("metadata"), password) == nil {
		t.Error("the value is in the Secret's metadata")
	}
	f.target.Patch("Secret", "s", "stringData: {pw: "+f.Canary()+"}")
	framework.Eventually(t, func() error { return framework.Contains(string(f.target.Secret("s")["pw"]), password) })
}

func TestRefusedCredentialStaysOutOfErrors(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("target", "kubeconfig", f.target.TokenKubeconfig(f.Canary()))
	f.putBundle("app", configMaps("a"))
	f.WaitNotSynced(kind, "app", "CredentialRefused")
	f.useCluster(f.target)
	f.WaitReady(kind, "app")
}

func TestSecretKeyStaysOutOfAPlansPaths(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("values", "values.yaml", []byte("pw: example.org/"+f.Canary()))
	f.putReady("app", configMaps("a"), secretValues)
	f.putBundle("app", configMaps(`a, annotations: {"{{ .pw }}": x}`), secretValues, observe)
	_, changes := planOf(f.WaitNotReady(kind, "app", "HeldByPolicy"))
	want(t, "changes", []string{"Update ConfigMap a [/metadata/annotations/[redacted]]"}, changes)
}
