package upgrade

import (
	"cmp"
	"encoding/base64"
	"fmt"
)

// bundleTemplate has an object for each thing that a bundle remembers.
const bundleTemplate = `
apiVersion: v1
kind: ConfigMap
metadata: {name: owned}
data: {revision: "{{ .revision }}", tuned: initial, {{ if .original }}dropped: soon{{ end }} }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {ours: "{{ .revision }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: owned}, stringData: {password: "{{ .password }}"}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: owned}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  ttlSecondsAfterFinished: 0
  template: {spec: {restartPolicy: Never, containers: [{name: run, image: migrate}]}}
{{- if .original }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped, annotations: {clusters.m.crossplane.io/wave: "1"}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: dropped}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {clusters.m.crossplane.io/keep: "true"}}, data: {a: b}}
{{- end }}
`

// The ManifestBundle's edit changes two objects, drops a field, prunes an object and a whole kind, and releases
// a kept object. The field goes only if today's provider applies under the release's field manager. The Job that
// ran under the release must not run again.
var manifestBundle = resource{
	kind: "ManifestBundle", name: "bundle", noConnectionSecret: true,
	prepare: func(f *fixture) {
		f.PutConfigMap("templates", "all.yaml", bundleTemplate)
		f.PutConfigMap("optional", "more.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: optional}}")
		f.PutSecret("bundle-values", "values.yaml", []byte("password: "+f.secretValue))
		f.target.PutConfigMap("shared", "theirs", "yes")
	},
	spec: func(f *fixture, rev revision) string {
		return fmt.Sprintf(`cluster: {ref: {kind: ExternalCluster, name: external}}, namespace: %s,
  templates: [{configMapRef: {name: templates}}, {configMapRef: {name: optional}, optional: true}],
  valuesFrom: [{secretRef: {name: bundle-values}}], values: {revision: %d, original: %t},
  prune: {maxPercent: 50}, ignoreFields: [{kind: ConfigMap, name: owned, paths: [/data/tuned]}]`, f.Namespace, rev, rev == original)
	},
	finishCreate: func(f *fixture) {
		// The bundle must first have saved that it created the Job. Then the test plays the TTL controller.
		f.target.WaitExists("Job", "once")
		f.Reconcile("ManifestBundle", "bundle")
		f.target.Kubectl("delete", "job", "once")
		f.target.Patch("ConfigMap", "owned", "data: {tuned: by-hand}")
	},
	storedAnnotations: []string{"applied"}, storedStatus: []string{"inventory", "revision"},
	observedField: "healthy",
	inEffect: func(f *fixture, rev revision) error {
		return cmp.Or(
			hasFields(f.target, "ConfigMap", "owned", map[string]string{
				"data.revision": fmt.Sprint(rev), "data.tuned": "by-hand", "data.dropped": onlyOriginal(rev, "soon"),
			}),
			hasFields(f.target, "ConfigMap", "shared", map[string]string{"data.ours": fmt.Sprint(rev), "data.theirs": "yes"}),
			hasFields(f.target, "ConfigMap", "kept", map[string]string{"data.a": "b"}),
			hasFields(f.target, "Secret", "owned", map[string]string{"data.password": base64.StdEncoding.EncodeToString([]byte(f.secretValue))}),
			existsIf(true, f.target, "ClusterRole", "owned"),
			existsIf(true, f.target, "ConfigMap", "optional"),
			existsIf(rev == original, f.target, "ConfigMap", "dropped"),
			existsIf(rev == original, f.target, "ServiceAccount", "dropped"),
			absent(f.target, "Job", "once"))
	},
	deleted: func(f *fixture) error {
		return cmp.Or(
			absent(f.target, "ConfigMap", "owned"), absent(f.target, "ConfigMap", "optional"),
			absent(f.target, "Secret", "owned"), absent(f.target, "ClusterRole", "owned"),
			hasFields(f.target, "ConfigMap", "shared", map[string]string{"data.theirs": "yes"}),
			hasFields(f.target, "ConfigMap", "kept", map[string]string{"data.a": "b"}))
	},
}
