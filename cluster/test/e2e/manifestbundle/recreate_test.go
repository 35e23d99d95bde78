package manifestbundle

import (
	"testing"
)

func service(name, spec string) string {
	return object("v1", "Service", "name: "+name, "spec: {"+spec+"}")
}

func immutableConfigMap(name, data string) string {
	return object("v1", "ConfigMap", "name: "+name, "immutable: true, data: {"+data+"}")
}

func TestImmutableChangeNeedsTheAnnotation(t *testing.T) {
	for name, tc := range map[string]struct {
		kind   string
		render func(name, value string) string
		path   string
	}{
		"ConfigMap": {"ConfigMap", func(name, v string) string { return immutableConfigMap(name, "v: "+v) }, "data.v"},
		"Job":       {"Job", func(name, v string) string { return job(name, v, "") }, "spec.template.spec.containers.0.image"},
		"Secret":    {"Secret", func(name, v string) string { return object("v1", "Secret", "name: "+name, "type: "+v) }, "type"},
		"RoleBinding": {"RoleBinding", func(name, v string) string {
			return object("rbac.authorization.k8s.io/v1", "RoleBinding", "name: "+name, "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+v+"}")
		}, "roleRef.name"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putReady("app", tc.render("x", "one"), "wait: false")
			before := f.target.Get(tc.kind, "x")
			f.putBundle("app", tc.render("x", "two"), "wait: false")
			f.WaitNotSynced(kind, "app", "ApplyFailed", prefix+"recreate")
			f.wantNotDeleted(before)

			f.putReady("app", tc.render(recreated("x"), "two"), "wait: false")
			want(t, tc.path, "two", f.target.Get(tc.kind, "x").Str(tc.path))
			f.wantAtRest("app")
		})
	}
}

func TestRecreateDeletesNothingThatItCannotReplace(t *testing.T) {
	x := recreated("x")
	keptToo := `x, annotations: {` + prefix + `recreate: "true", ` + prefix + `keep: "true"}`
	for name, tc := range map[string]struct {
		kind, existing, before, after string
		settings                      []string
	}{
		"InvalidEdit":        {kind: "Service", before: service(x, "ports: [{port: 80}]"), after: service(x, "ports: []")},
		"InvalidReplacement": {kind: "ConfigMap", before: immutableConfigMap(x, "v: one"), after: immutableConfigMap(x, `v: two, "not a key": x`)},
		"MisspeltField":      {kind: "Job", before: job(x, "one", ""), after: job(x, "two", "backofLimit: 1")},
		"ShrunkClaim":        {kind: "PersistentVolumeClaim", before: volumeClaim(x, "2Gi"), after: volumeClaim(x, "1Gi")},
		"Kept":               {kind: "ConfigMap", before: immutableConfigMap(keptToo, "v: one"), after: immutableConfigMap(keptToo, "v: two")},
		"Shared":             {kind: "ConfigMap", existing: immutableConfigMap("x", "v: one"), before: immutableConfigMap(x, "v: one"), after: immutableConfigMap(x, "v: two")},
		"NoDeletePolicy": {
			kind: "ConfigMap", before: immutableConfigMap(x, "v: one"), after: immutableConfigMap(x, "v: two"), settings: []string{"managementPolicies: [Observe, Create, Update]"},
		},
		"NoCreatePolicy": {
			kind: "ConfigMap", before: immutableConfigMap(x, "v: one"), after: immutableConfigMap(x, "v: two"), settings: []string{"managementPolicies: [Observe, Update, Delete]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.target.Apply(tc.existing)
			f.putReady("app", tc.before, "wait: false")
			before := f.target.Get(tc.kind, "x")
			f.putBundle("app", tc.after, append(tc.settings, "wait: false")...)
			f.WaitNotReady(kind, "app", "", tc.kind)
			f.Reconcile(kind, "app")
			f.wantNotDeleted(before)
			f.wantNone("delete", f.requests().Verb("delete"))
		})
	}
}

func TestRecreatingAStatefulSetThatDeletesItsClaimsNeedsAllowDataLoss(t *testing.T) {
	f := newFixture(t)
	set := func(name, serviceName, whenDeleted string) string {
		return object("apps/v1", "StatefulSet", "name: "+name, "spec: {serviceName: "+serviceName+", persistentVolumeClaimRetentionPolicy: {whenDeleted: "+whenDeleted+`},
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}}`)
	}
	f.putReady("app", set("db", "one", "Delete"), "wait: false")
	before := f.target.Get("StatefulSet", "db")
	// The deletion would follow the live object's retention policy, not the rendered one.
	f.putBundle("app", set(recreated("db"), "two", "Retain"), "wait: false")
	f.WaitNotSynced(kind, "app", "ApplyFailed", prefix+"allow-data-loss")
	f.wantNotDeleted(before)

	f.putReady("app", set(`db, annotations: {`+prefix+`recreate: "true", `+prefix+`allow-data-loss: "true"}`, "two", "Retain"), "wait: false")
	f.putReady("app", set(recreated("db"), "three", "Retain"), "wait: false")
	want(t, "the service", "three", f.target.Get("StatefulSet", "db").Str("spec.serviceName"))
}
