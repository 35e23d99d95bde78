package sources

import "testing"

// A bundle cannot repeat the render of such a dependency to learn whether its Ready is up to date.
func TestDependencyWithAnOriginOrFacts(t *testing.T) {
	t.Parallel()
	const values = "valuesFrom: [{configMapRef: {name: values}}]"
	for _, name := range []string{"origin", "facts"} {
		t.Run(name, func(t *testing.T) {
			n, o := start(t)
			entry := inline(configMap("base", "{{ .base }}{{ if not cluster.name }}?{{ end }}"))
			if name == "origin" {
				o.serve("/base.yaml", configMap("base", "{{ .base }}"))
				entry = o.file("/base.yaml")
			}
			n.PutConfigMap("values", "values.yaml", "{base: 1, app: 1}")
			n.put("app", inline(configMap("app", "{{ .app }}")), values, "dependsOn: [{name: base}]")
			n.WaitNotReady(kind, "app", "WaitingForDependency")
			n.put("base", entry, values)
			n.WaitReady(kind, "app")
			n.wantValue("base", "1")

			// While it is paused, the dependency stays Ready with its former values.
			n.Annotate(kind, "base", "crossplane.io/paused", "true")
			n.WaitNotSynced(kind, "base", "ReconcilePaused")
			n.PutConfigMap("values", "values.yaml", "{base: 2, app: 2}")
			n.WaitNotReady(kind, "app", "WaitingForDependency", "current content of its inputs")
			n.wantValue("app", "1")
			n.Annotate(kind, "base", "crossplane.io/paused", "")
			n.waitValue("app", "2")
			n.wantValue("base", "2")

			// This leaves the dependency's revision as it is.
			n.Annotate(kind, "base", "crossplane.io/paused", "true")
			n.WaitNotSynced(kind, "base", "ReconcilePaused")
			n.PutConfigMap("values", "values.yaml", "{base: 2, app: 3}")
			n.WaitNotReady(kind, "app", "WaitingForDependency", "current content of its inputs")
			n.Annotate(kind, "base", "crossplane.io/paused", "")
			n.waitValue("app", "3")
			n.WaitReady(kind, "app")
			n.wantAtRest(o, "base", "app")
		})
	}
}
