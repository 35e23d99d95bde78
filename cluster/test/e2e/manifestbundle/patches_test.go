package manifestbundle

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// patchesRawSource is the setting for one raw source. options are more of its fields.
func patchesRawSource(manifests, options string) string {
	return fmt.Sprintf("templates: [{inline: %q, raw: true, %s}]", manifests, options)
}

func TestPatchesChangeAVendorsObjects(t *testing.T) {
	f := newFixture(t)
	vendor := patchesRawSource(deployment("web", 1, "image: web, env: [{name: A, value: a}, {name: B, value: b}]")+configMaps("settings", "extra")+f.crd()+f.widget("w"), "")
	settings := []string{vendor, "wait: false", "values: {priority: high}", "valuesFrom: [{inline: 'size: 9007199254740993'}]"}
	f.putReady("app", "", append(settings, `patches:
- target: {group: apps, kind: Deployment, namespace: `+f.Namespace+`}
  patch: |
    metadata: {labels: {tier: web}}
    spec: {template: {spec: {priorityClassName: {{ .priority }}, containers: [{name: web, env: [{name: A, $patch: delete}]}]}}}
- target: {labelSelector: tier=web}
  patch: '[{"op": "replace", "path": "/spec/replicas", "value": 3}]'
- patch: "{kind: Widget, metadata: {name: w}, spec: {size: {{ .size }}}}"
- patch: "{kind: ConfigMap, metadata: {name: extra}, $patch: delete}"
- patch: "{{ if .absent }}spec: null{{ end }}"
- {target: {name: misspelt}, patch: "data: {a: b}"}`)...)
	const pod = "spec.template.spec."
	web := f.target.Get("Deployment", "web")
	want(t, "the Deployment", []string{"3", "high", "web", "B", ""}, []string{
		web.Str("spec.replicas"), web.Str(pod + "priorityClassName"), web.Str(pod + "containers.0.image"), web.Str(pod + "containers.0.env.0.name"), web.Str(pod + "containers.0.env.1.name"),
	})
	want(t, "the size", 9007199254740993, f.target.Get(f.widgetKind(), "w").Int("spec.size"))
	f.wantConfigMaps("settings")
	f.WaitEvent(kind, "app", "no object matches patches[5]")
	f.wantAtRest("app")

	t.Log("A patch that does not fit changes nothing")
	f.putBundle("app", "", append(settings, "patches: [{target: {name: settings}, patch: '- {op: remove, path: /data/absent}'}]")...)
	f.WaitNotSynced(kind, "app", "RenderFailed", "patches[0]", "ConfigMap settings", "/data/absent")
	f.wantConfigMaps("settings")

	t.Log("Without the patches the objects are the vendor's again")
	f.putReady("app", "", settings...)
	f.wantConfigMaps("extra", "settings")
	want(t, "the priority", "", f.target.Get("Deployment", "web").Str(pod+"priorityClassName"))
}

func TestRenderCommandGivesThePatchedRevision(t *testing.T) {
	f := newFixture(t)
	manifest := f.manifest("app", "", patchesRawSource(configMaps("a", "b, annotations: {helm.sh/hook: test}"), "recreate: true"),
		"valuesFrom: [{inline: '007', targetPath: agent.id}]", "patches: [{patch: 'data: {id: {{ quote .agent.id }}}'}]")
	f.Apply(manifest)
	revision := f.WaitReady(kind, "app").Str("status.atProvider.revision")
	want(t, "the id", "007", f.target.Get("ConfigMap", "a").Str("data.id"))

	binary, err := framework.BuildProvider(t.Context())
	framework.Check(t, err)
	cmd := exec.CommandContext(t.Context(), binary, "render", "-")
	cmd.Stdin = strings.NewReader(`{"apiVersion": "` + prefix + `v1alpha1", ` + manifest[1:])
	out, err := cmd.CombinedOutput()
	framework.Check(t, err)
	framework.Check(t, framework.Contains(string(out), "revision "+revision+", 1 object", "left out hooks"))
}

func TestVendorsImmutableJobIsRecreated(t *testing.T) {
	for name, settings := range map[string]func(manifests string) []string{
		"BySource": func(manifests string) []string { return []string{patchesRawSource(manifests, "recreate: true")} },
		"ByPatch": func(manifests string) []string {
			return []string{patchesRawSource(manifests, ""), `patches: [{target: {kind: Job}, patch: 'metadata: {annotations: {` + prefix + `recreate: "true"}}'}]`}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			release := func(version string) string {
				return job("admission-create", "certgen:"+version, "") + configMap("settings", "version: "+version)
			}
			f.putReady("app", "", patchesRawSource(release("v1"), ""), "wait: false")
			before := f.target.Get("ConfigMap", "settings")
			f.putBundle("app", "", patchesRawSource(release("v2"), ""), "wait: false")
			f.WaitNotSynced(kind, "app", "ApplyFailed", "recreate")

			f.putReady("app", "", append(settings(release("v2")), "wait: false")...)
			want(t, "the image", "certgen:v2", f.target.Get("Job", "admission-create").Str("spec.template.spec.containers.0.image"))
			f.wantNotDeleted(before)
		})
	}
}

func TestPatchCanExemptAnObjectFromHealth(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", deployment("web", 1, "image: web")+configMaps("later"), `patches:
- {target: {name: web}, patch: 'metadata: {annotations: {`+prefix+`wait: "false"}}'}
- {target: {name: later}, patch: 'metadata: {annotations: {`+prefix+`wave: "1"}}'}`)
	f.wantConfigMaps("later")
}
