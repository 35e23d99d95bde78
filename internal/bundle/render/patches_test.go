package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/values"
)

func patched(source string, patches ...Patch) Input {
	in := Input{Namespace: "apps", Sources: []Source{{Name: "vendor", Data: []byte(source), Raw: true}}, Patches: patches}
	for i := range patches {
		patches[i].Name = fmt.Sprintf("patches[%d]", i)
	}
	return in
}

func patchOf(text string) Patch { return Patch{Data: []byte(text)} }

func patchFor(target patch.Target, text string) Patch {
	return Patch{Data: []byte(text), Target: &target}
}

func namesOf(objects []Object, keep func(Object) bool) string {
	var names []string
	for _, o := range objects {
		if keep == nil || keep(o) {
			names = append(names, o.Name)
		}
	}
	return strings.Join(names, " ")
}

const mixedObjects = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: web}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: db, namespace: data, labels: {tier: db}}}
---
{apiVersion: v1, kind: Service, metadata: {name: svc, namespace: apps, labels: {tier: web}}}
---
{apiVersion: x.io/v1, kind: Service, metadata: {name: custom}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}
---
{apiVersion: x.io/v1, kind: Global, metadata: {name: global}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}, spec: {group: x.io, scope: Cluster, names: {kind: Global}}}
`

func TestPatchSelectsObjects(t *testing.T) {
	const mark = "marked: true\n"
	for name, tc := range map[string]struct {
		patch Patch
		want  string
	}{
		"Everything":       {patchOf(mark), "web db svc custom role global crd"},
		"Group":            {patchFor(patch.Target{Group: "apps"}, mark), "web db"},
		"Kind":             {patchFor(patch.Target{Kind: "Service"}, mark), "svc custom"},
		"Name":             {patchFor(patch.Target{Name: "db"}, mark), "db"},
		"DefaultNamespace": {patchFor(patch.Target{Namespace: "apps"}, mark), "web svc custom"},
		"OtherNamespace":   {patchFor(patch.Target{Namespace: "data"}, mark), "db"},
		"Labels":           {patchFor(patch.Target{LabelSelector: "tier,tier notin (db)"}, mark), "web svc"},
		"AllFields":        {patchFor(patch.Target{Group: "apps", Kind: "Deployment", Namespace: "apps", Name: "web", LabelSelector: "tier=web"}, mark), "web"},
		"NamedByPatch":     {patchOf(mark + "kind: Deployment\nmetadata: {name: web, namespace: apps}"), "web"},
		"CoreGroup":        {patchOf(mark + "apiVersion: v1\nkind: Service"), "svc"},
		"TargetWins":       {patchFor(patch.Target{Name: "db"}, mark+"apiVersion: v1\nkind: Pod\nmetadata: {name: ignored, namespace: x}"), "db"},
		"Documents":        {patchOf(mark + "metadata: {name: web}\n---\n" + mark + "metadata: {name: role}"), "web role"},
		"JSONPatch":        {patchFor(patch.Target{Name: "svc"}, "- {op: add, path: /marked, value: true}"), "svc"},
	} {
		result := mustRender(t, patched(mixedObjects, tc.patch))
		got := namesOf(result.Objects, func(o Object) bool { return strings.Contains(string(o.JSON), "marked") })
		if got != tc.want || len(result.Objects) != 7 || len(result.Notices) > 0 {
			t.Errorf("%s: patched %q, want %q; notices %v", name, got, tc.want, result.Notices)
		}
	}
}

func TestPatchesApplyInOrderWithValues(t *testing.T) {
	in := patched(configMap("a")+"---\n"+configMap("b")+"---\n"+configMap("c"),
		patchFor(patch.Target{Name: "a"}, `[{"op": "replace", "path": "/metadata/name", "value": "{{ .name }}"}]`),
		patchFor(patch.Target{Name: "renamed"}, `metadata: {labels: {{ include "labels" . }}}{{ $_ := set . "name" "changed" }}`),
		patchFor(patch.Target{LabelSelector: "in=apps"}, "big: {{ .big }}\ndata: {text: {{ quote .text }}}"),
		patchOf("kind: ConfigMap\nmetadata: {name: b}\n$patch: delete"),
	)
	in.Sources = append(in.Sources, Source{Data: []byte(`{{ define "labels" }}{in: {{ .namespace }}}{{ end }}` + configMap("not-{{ .name }}"))})
	in.Values = []values.Layer{{Data: []byte(`{name: renamed, big: 123456789012345678901234567890, text: "<a> & \\ 🚀"}`)}}
	objects := mustRender(t, in).Objects
	want := `{"apiVersion":"v1","big":123456789012345678901234567890,"data":{"text":"<a> & \\ 🚀"},"kind":"ConfigMap","metadata":{"labels":{"in":"apps"},"name":"renamed"}}`
	if names := namesOf(objects, nil); names != "renamed c not-renamed" || string(objects[0].JSON) != want {
		t.Errorf("got %s, and %s", names, objects[0].JSON)
	}
}

func TestPatchThatChangesNothingKeepsTheRevision(t *testing.T) {
	want := mustRender(t, goldenInput(t))
	for _, text := range []string{"{{ if .absent }}a: b{{ end }}", "# nothing\n---\n", "{}", "[]", "metadata: {}", "- {op: copy, from: /kind, path: /kind}"} {
		in := goldenInput(t)
		in.Patches = []Patch{patchOf(text)}
		if diff := cmp.Diff(want, mustRender(t, in)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestUnmatchedPatchIsAWarning(t *testing.T) {
	result := mustRender(t, patched(configMap("a"),
		patchFor(patch.Target{Name: "b"}, "data: {a: b}"),
		patchFor(patch.Target{Name: "b"}, "{{ if false }}data: {a: b}{{ end }}"),
		patchOf("metadata: {name: a}\n---\nmetadata: {name: c}"),
	))
	want := []Notice{{Reason: ReasonPatchUnmatched, Warning: true, Message: "no object matches patches[0] line 1, patches[2] line 3; correct the target, or remove the patch"}}
	if diff := cmp.Diff(want, result.Notices); diff != "" {
		t.Error(diff)
	}
}

func TestPatchSetsOurAnnotations(t *testing.T) {
	o := mustRender(t, patched(configMap("a"), patchOf(`metadata:
  annotations: {clusters.m.crossplane.io/keep: "true", clusters.m.crossplane.io/wave: "2", clusters.m.crossplane.io/recreate: "true", clusters.m.crossplane.io/wait: "false"}`))).Objects[0]
	if !o.Keep || o.Wave != 2 || !o.Recreate || !o.IgnoreHealth {
		t.Errorf("got %+v", o)
	}
}

func TestPatchErrors(t *testing.T) {
	const inA = "cannot patch ConfigMap a (vendor line 1): "
	for name, tc := range map[string]struct {
		patch Patch
		want  string
	}{
		"Template":     {patchOf("\na: {{ .nothing }}"), "patches[0]: line 2: missing value: .nothing"},
		"YAML":         {patchOf("a: b\nc: d: e"), "patches[0]: line 2: invalid YAML"},
		"Invisible":    {patchOf("a: b\nc: false\u00a0"), "patches[0]: line 2: a no-break"},
		"Scalar":       {patchOf("text"), "patches[0]: line 1: a patch must be a map"},
		"Selector":     {patchFor(patch.Target{LabelSelector: "a in b"}, "{}"), "patches[0]: cannot read target.labelSelector"},
		"GroupVersion": {patchFor(patch.Target{Group: "apps/v1"}, "{}"), "patches[0]: target.group must be"},
		"DeletesAll":   {patchOf("$patch: delete"), "patches[0]: line 1: this would delete or replace every object"},
		"EmptyName":    {patchOf("kind: ConfigMap\nmetadata: {name: {{ `` }}}\n$patch: delete"), "patches[0]: line 2: metadata.name selects"},
		"MissingPath": {
			patchOf("{{ range until 3 }}\n- {op: test, path: /kind, value: ConfigMap}\n{{ end }}\n- {op: remove, path: /spec}\n- {op: remove, path: /kind}"),
			"patches[0]: line 4: " + inA + `the object has nothing at the path; write a / in a key as ~1: "/spec"`,
		},
		"BadLabel":  {patchOf("metadata: {labels: {a: 1}}"), "vendor: line 3: after patches[0]: a value in labels must be a string"},
		"BadWave":   {patchOf("metadata: {annotations: {clusters.m.crossplane.io/wave: x}}"), "vendor: line 3: after patches[0]: the annotation"},
		"NoName":    {patchOf("- {op: remove, path: /metadata/name}"), "vendor: line 1: after patches[0]: the object is incomplete"},
		"Collision": {patchOf("- {op: add, path: /metadata/name, value: c}"), "vendor: line 6: after patches[0]: duplicate object"},
	} {
		_, err := sharedRenderer.Render(t.Context(), patched(configMap("a")+"---\n"+configMap("b"), tc.patch))
		if err == nil || !strings.HasPrefix(err.Error(), "cannot render "+tc.want) {
			t.Errorf("%s: got %v, want %s", name, err, tc.want)
		}
	}
}

func TestPatchErrorsContainNoSecret(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: canary-8}]}}"
	for _, text := range []string{
		"- {op: test, path: /spec/containers/0/image, value: {{ .pw }}}", "- {op: remove, path: /{{ .pw }}}", "- {op: {{ .pw }}, path: /a}",
		"- {op: add, path: /spec/containers/{{ .pw }}, value: 1}", "- {op: add, value: {{ .pw }}}", "$patch: {{ .pw }}", "spec: {containers: [{image: {{ .pw }}}]}",
		"spec: {$retainKeys: {{ .pw }}}", "spec: {$setElementOrder/{{ .pw }}: a}", "{{ .pw }}: true\u00a0",
	} {
		in := patched(pod, patchOf(text))
		in.Sources[0].Secret = true
		in.Values = []values.Layer{{Secret: true, TargetPath: "pw", Data: []byte("canary-7")}}
		if _, err := sharedRenderer.Render(t.Context(), in); err == nil || strings.Contains(err.Error(), "canary") || !strings.Contains(err.Error(), "patches[0]: line 1") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestSecretsInPatchesAreReported(t *testing.T) {
	in := patched(configMap("a"), patchOf("data: {a: {{ trunc 5 .db.pw }}, public: text}"))
	in.Values = []values.Layer{
		{Secret: true, TargetPath: "db.pw", Data: []byte("canary: 7\nline two\n")},
		{Secret: true, TargetPath: "pin", Data: []byte("42")},
	}
	if diff := cmp.Diff([]string{"42", "canar", "canary: 7\nline two\n"}, mustRender(t, in).Secrets); diff != "" {
		t.Error(diff)
	}
}

func TestDigestCoversPatchesAndSettings(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*Input){
		"Unchanged":   func(*Input) {},
		"Recreate":    func(in *Input) { in.Sources[0].Recreate = true },
		"AllHooks":    func(in *Input) { in.Sources[0].AllHooks = true },
		"Validation":  func(in *Input) { in.Sources[0].ForValidation = true },
		"TargetPath":  func(in *Input) { in.Values[0].TargetPath = "a" },
		"Converted":   func(in *Input) { in.Values[0].Converted = true },
		"PatchText":   func(in *Input) { in.Patches[0].Data = []byte("a: c") },
		"PatchName":   func(in *Input) { in.Patches[0].Name = "other" },
		"NoPatch":     func(in *Input) { in.Patches = nil },
		"EmptyTarget": func(in *Input) { in.Patches[0].Target = &patch.Target{} },
		"Group":       func(in *Input) { in.Patches[0].Target = &patch.Target{Group: "a"} },
		"Kind":        func(in *Input) { in.Patches[0].Target = &patch.Target{Kind: "a"} },
		"Namespace":   func(in *Input) { in.Patches[0].Target = &patch.Target{Namespace: "a"} },
		"Name":        func(in *Input) { in.Patches[0].Target = &patch.Target{Name: "a"} },
		"Selector":    func(in *Input) { in.Patches[0].Target = &patch.Target{LabelSelector: "a"} },
	} {
		digest := func() string {
			in := patched(configMap("a"), patchOf("a: b"))
			in.Values = []values.Layer{{}}
			change(&in)
			return in.Digest()
		}
		first := digest()
		if other, taken := seen[first]; taken || digest() != first {
			t.Errorf("%s: the digest is not stable, or is that of %q", name, other)
		}
		seen[first] = name
	}
}

// FuzzPatch checks that a patch gives an error or valid objects, and leaves alone those that it is not for.
func FuzzPatch(f *testing.F) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}}\n---\n"
	for _, seed := range []string{
		"spec: {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP, name: b}]}, {$patch: replace}]}", "metadata: {$patch: delete}",
		"spec: {$setElementOrder/containers: [{name: a}], $retainKeys: [containers]}", "- {op: move, from: /spec/containers/0, path: /a}", "- {op: replace, path: '', value: []}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "{{") {
			return // Nothing limits a template's time here.
		}
		result, err := runSession(patched(pod+configMap("other"), patchFor(patch.Target{Kind: "Pod"}, text)), &progress{stderr: io.Discard}, nil)
		if err != nil {
			return
		}
		last := result.Objects[len(result.Objects)-1]
		if string(last.JSON) != `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"other"}}` || !json.Valid(result.Objects[0].JSON) {
			t.Fatalf("got %+v", result.Objects)
		}
	})
}
