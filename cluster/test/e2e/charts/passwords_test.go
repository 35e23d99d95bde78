package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func secretOf(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s}\n---\n", name, data)
}

// lookedUpPassword generates a password only if its own Secret does not exist, and fails an upgrade then, as vendors' charts do.
const lookedUpPassword = `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- if and (not $old) .Release.IsUpgrade (not .Values.anew) }}{{ fail "give the password" }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}
  token: {{ randAlphaNum 20 | b64enc }}
---
`

func TestANewCallShiftsNoValueThatIsPrintedInAnotherForm(t *testing.T) {
	f := newFixture(t)
	fields := func(prefix string) string {
		return fmt.Sprintf(`%[1]slower: "{{ randAlphaNum 20 | lower }}", %[1]ssum: "{{ randAlphaNum 20 | sha256sum | trunc 32 }}", %[1]sid: "{{ uuidv4 | replace "-" "" }}"`, prefix)
	}
	files := chart("db.yaml", secretOf("db", " {{ if .Values.more }}"+fields("new")+", {{ end }}"+fields("")))
	f.putReady(files)
	before := f.secret("db")
	f.putReady(files, "values: {more: true}")
	after := f.secret("db")
	for key, value := range before {
		want(t, key, value, after[key])
		want(t, "that new"+key+" has the same", false, after["new"+key] == value)
	}
}

func TestANewUserDoesNotGetThePasswordOfOneWhoHasGone(t *testing.T) {
	f := newFixture(t)
	files := chart("users.yaml", "{{ range .Values.users }}\n"+secretOf(`"{{ . }}"`, `password: "{{ randAlphaNum 20 }}"`)+"{{ end }}")
	f.putReady(files, "values: {users: [first, second, last]}")
	second, last := f.secret("second"), f.secret("last")
	f.putReady(files, "values: {users: [first, other, last]}")
	want(t, "that the password is passed on", false, f.secret("other")["password"] == second["password"])
	f.putReady(files, "values: {users: [second, first, other, last]}")
	want(t, "the passwords", []map[string]string{second, last}, []map[string]string{f.secret("second"), f.secret("last")})
}

func TestTakeOverKeepsAPasswordThatTheChartLooksUp(t *testing.T) {
	f := newFixture(t)
	provider, files := f.OwnProvider(), chart("db.yaml", lookedUpPassword)
	f.helmInstall("helm4", files)
	f.helmInstall("helm4", files)
	before := f.secret("db")
	f.putReady(files, takeOver)
	want(t, "the kept password", before["password"], string(f.Secret(generatedSecret)["db.password"]))
	f.wantAtRest(provider)

	provider.Kill()
	f.target.Delete("Secret", "db")
	f.put(files, takeOver, "values: {anew: true}")
	provider.Restart()
	f.WaitReady(kind, app)
	want(t, "the Secret that is made anew", before, f.secret("db"))
}

func TestAnApprovalReadsTheLiveValuesAgain(t *testing.T) {
	f := newFixture(t)
	files := chart("db.yaml", lookedUpPassword+configMap("hashed", `v: "{{ randAlphaNum 20 | sha256sum }}", at: "{{ now }}"`))
	f.helmInstall("helm4", files)
	f.put(files, takeOver, "values: {v: other}")
	held := f.WaitNotSynced(kind, app, "GeneratedValuesLost")
	want(t, "that the plan says why it waits", true, strings.HasSuffix(held.Str("status.atProvider.plan.changes.0.message"), "it waits for the approval"))
	f.target.Patch("Secret", "db", "stringData: {password: rotated-meanwhile, token: rotated-as-well}")

	approved := held.Str("status.atProvider.revision")
	f.Annotate(kind, app, prefix+"regenerate", approved)
	held = f.WaitFor(kind, app, func(o framework.Object) error {
		if o.Str("status.atProvider.revision") == approved {
			return fmt.Errorf("the revision is still %s", approved)
		}
		return nil
	})
	want(t, "writes after the approval of an outdated revision", 0, len(f.writes()))
	f.Annotate(kind, app, prefix+"regenerate", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	want(t, "the Secret", map[string]string{"password": "rotated-meanwhile", "token": "rotated-as-well"}, f.secret("db"))
}

func TestALostValueOfAHookIsNamed(t *testing.T) {
	f := newFixture(t)
	files := chart("all.yaml", configMap("main", "")+secretOf(`db, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`, `password: "{{ randAlphaNum 20 | sha256sum }}"`))
	f.putReady(files)
	before := f.secret("db")
	f.Delete("Secret", generatedSecret)
	f.WaitNotSynced(kind, app, "GeneratedValuesLost", "would change Secret db")

	f.put(files, "managementPolicies: [Observe]")
	f.deleteBundle()
	f.put(files)
	f.WaitNotSynced(kind, app, "GeneratedValuesLost", "would change Secret db")
	want(t, "the Secret", before, f.secret("db"))
}

func TestLostAnnotationsChangeNoPasswordAndLowerNoRevision(t *testing.T) {
	f := newFixture(t)
	provider, files := f.OwnProvider(), chart("main.yaml", configMap("main", release))
	for _, v := range []string{"one", "two", "three"} {
		f.putReady(files, "values: {v: "+v+"}")
	}
	f.putNamed("template", passwordTemplate(24))
	f.WaitReady(kind, "template")

	provider.Kill()
	for _, name := range []string{app, "template"} {
		f.Patch(kind, name, "metadata: {annotations: null}")
	}
	f.Delete("Secret", "template-generated")
	provider.Restart()
	f.WaitNotSynced(kind, "template", "GeneratedValuesLost", "can be read back")
	f.target.WaitField("ConfigMap", "main", "data.revision", "4")
}

func TestValuesOutlastAStatefulSetThatWasPrunedEarlier(t *testing.T) {
	f := newFixture(t)
	files := chart("main.yaml", configMap("a", "")+configMap("b", "")+configMap("c", ""), "db.yaml", "{{ if .Values.db }}\n"+secretOf("db", `password: "{{ randAlphaNum 20 }}"`)+
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}}{{ end }}`)
	f.putReady(files, "wait: false", "values: {db: true}")
	before := f.secret("db")
	f.putReady(files, "wait: false")
	f.deleteBundle()
	want(t, "the kept password", before["password"], string(f.Secret(generatedSecret)["db.password"]))
}
