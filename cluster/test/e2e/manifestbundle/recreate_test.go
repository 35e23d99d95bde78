package manifestbundle

import (
	"testing"
)

func service(name, spec string) string {
	return object("v1", "Service", "name: "+name, "spec: {"+spec+"}")
}

func frozen(name, data string) string {
	return object("v1", "ConfigMap", "name: "+name, "immutable: true, data: {"+data+"}")
}

func TestImmutableChangeNeedsTheAnnotation(t *testing.T) {
	for name, tc := range map[string]struct {
		kind   string
		render func(name, value string) string
		path   string
	}{
		"ConfigMap": {"ConfigMap", func(name, v string) string { return frozen(name, "v: "+v) }, "data.v"},
		"Job":       {"Job", func(name, v string) string { return job(name, v, "") }, "spec.template.spec.containers.0.image"},
		"Secret":    {"Secret", func(name, v string) string { return object("v1", "Secret", "name: "+name, "type: "+v) }, "type"},
		"RoleBinding": {"RoleBinding", func(name, v string) string {
			return object("rbac.authorization.k8s.io/v1", "RoleBinding", "name: "+name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+v+"}")
		}, "roleRef.name"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.ready("app", tc.render("x", "one"), "wait: false")
			before := f.target.Get(tc.kind, "x")
			f.put("app", tc.render("x", "two"), "wait: false")
			f.WaitNotSynced(kind, "app", "ApplyFailed", prefix+"recreate")
			f.wantSame(before)

			f.ready("app", tc.render(recreated("x"), "two"), "wait: false")
			want(t, tc.path, "two", f.target.Get(tc.kind, "x").Str(tc.path))
			f.wantAtRest("app")
		})
	}
}

func TestRecreateSparesWhatItCannotReplace(t *testing.T) {
	x := recreated("x")
	keptToo := `x, annotations: {` + prefix + `recreate: "true", ` + prefix + `keep: "true"}`
	for name, tc := range map[string]struct {
		kind, existing, before, after string
		settings                      []string
	}{
		"InvalidEdit":        {kind: "Service", before: service(x, "ports: [{port: 80}]"), after: service(x, "ports: []")},
		"InvalidReplacement": {kind: "ConfigMap", before: frozen(x, "v: one"), after: frozen(x, `v: two, "not a key": x`)},
		"MisspeltField":      {kind: "Job", before: job(x, "one", ""), after: job(x, "two", "backofLimit: 1")},
		"ShrunkClaim":        {kind: "PersistentVolumeClaim", before: claim(x, "2Gi"), after: claim(x, "1Gi")},
		"Kept":               {kind: "ConfigMap", before: frozen(keptToo, "v: one"), after: frozen(keptToo, "v: two")},
		"Shared":             {kind: "ConfigMap", existing: frozen("x", "v: one"), before: frozen(x, "v: one"), after: frozen(x, "v: two")},
		"NoDeletePolicy": {
			kind: "ConfigMap", before: frozen(x, "v: one"), after: frozen(x, "v: two"), settings: []string{"managementPolicies: [Observe, Create, Update]"},
		},
		"NoCreatePolicy": {
			kind: "ConfigMap", before: frozen(x, "v: one"), after: frozen(x, "v: two"), settings: []string{"managementPolicies: [Observe, Update, Delete]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.target.Apply(tc.existing)
			f.ready("app", tc.before, "wait: false")
			before := f.target.Get(tc.kind, "x")
			f.put("app", tc.after, append(tc.settings, "wait: false")...)
			f.WaitNotReady(kind, "app", "", tc.kind)
			f.Reconcile(kind, "app")
			f.wantSame(before)
			f.wantNone("delete", f.requests().Verb("delete"))
		})
	}
}

func TestStatefulSetThatTakesItsClaimsAlongNeedsConsent(t *testing.T) {
	f := start(t)
	set := func(name, serviceName, whenDeleted string) string {
		return object("apps/v1", "StatefulSet", "name: "+name, "spec: {serviceName: "+serviceName+", persistentVolumeClaimRetentionPolicy: {whenDeleted: "+whenDeleted+`},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}`)
	}
	f.ready("app", set("db", "one", "Delete"), "wait: false")
	before := f.target.Get("StatefulSet", "db")
	// It is the live policy that the deletion would follow.
	f.put("app", set(recreated("db"), "two", "Retain"), "wait: false")
	f.WaitNotSynced(kind, "app", "ApplyFailed", prefix+"allow-data-loss")
	f.wantSame(before)

	f.ready("app", set(`db, annotations: {`+prefix+`recreate: "true", `+prefix+`allow-data-loss: "true"}`, "two", "Retain"), "wait: false")
	f.ready("app", set(recreated("db"), "three", "Retain"), "wait: false")
	want(t, "the service", "three", f.target.Get("StatefulSet", "db").Str("spec.serviceName"))
}
