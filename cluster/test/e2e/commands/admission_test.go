package commands

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// The command has its own validator, so the API server judges it here, on both sides of every rule.
func TestRenderRefusesWhatTheAPIServerDoes(t *testing.T) {
	f := newFixture(t)
	const origin = "http: {url: 'https://example.invalid/a'}"
	bundles := []string{
		"existing: TakeOver", "existing: Takeover", "existing: null", "wait: 'no'", "nothing: 1", "prune: {maxPercent: 100}", "prune: {maxPercent: 101}", "prune: {maxPercent: 1.5}",
		"namespace: A", "values: {any: [thing, null]}", "values: text", "dependsOn: [{}]", "dependsOn: [{name: a}, {name: a}]", "patches: [{patch: ''}]", "patches: [{}]",
		"timeout: 1h30m", "timeout: 0s", "timeout: 1d", "timeout: 5", "onDelete: {abandonAfter: 0s}", "onDelete: {abandonAfter: -1s}", "ignoreFields: [{paths: [spec]}]",
		"valuesFrom: [{}]", "valuesFrom: [{inline: a, targetPath: 'a\\.b.c'}]", "valuesFrom: [{inline: a, targetPath: a..b}]", "templates: [null]",
		"templates: [{inline: a, raw: false, kustomize: true}]", "templates: [{inline: a, raw: true, kustomize: true}]", "templates: [{inline: a, path: b}]",
		"templates: [{inline: a, refresh: 1m}]", "templates: [{" + origin + ", refresh: 1m, optional: false}]", "templates: [{" + origin + ", optional: true}]",
		"templates: [{" + origin + ", inline: a}]", "templates: [{http: {url: 'http://example.invalid'}}]", "templates: [{http: {url: 'http://example.invalid', insecure: true}}]",
	}
	selector := func(requirement string) string {
		return "selector: {matchExpressions: [{key: a, " + requirement + "}]}"
	}
	clusters := []string{
		"", "selector: {}", "selector: {}, secretRef: {name: a}", "ref: {kind: Shoot, name: a, namespace: b}", "ref: {kind: ClusterAccess, name: a, namespace: b}",
		selector("operator: In"), selector("operator: In, values: []"), selector("operator: NotIn, values: [a]"), selector("operator: Exists"), selector("operator: Exists, values: [a]"),
	}
	rollouts := []string{
		"maxConcurrent: 1", "maxConcurrent: 0", "maxConcurrent: 100%", "maxConcurrent: 101%", "maxConcurrent: '5'", "maxConcurrent: true", "maxFailures: 0%",
		"stages: [{name: rest}]", "stages: [{name: a}, {name: b, soak: 0s}]", "stages: [{name: a}, {name: a}]",
	}
	resource := func(kind, name, forProvider string) string {
		return fmt.Sprintf("---\n{apiVersion: %sv1alpha1, kind: %s, metadata: {name: %s}, spec: {forProvider: {%s}}}\n", prefix, kind, name, forProvider)
	}
	const minimalSet = "clusters: {}, bundle: {templates: [{inline: ''}]}"
	cases := []string{
		resource(setKind, strings.Repeat("a", 63), minimalSet), resource(setKind, strings.Repeat("a", 64), minimalSet), resource(bundleKind, "Capital", "cluster: {selector: {}}"),
	}
	plain := resource(bundleKind, "a", "cluster: {selector: {}}")
	for _, fields := range []string{"finalizers: [a b]", "finalizers: [example.org/a]", "ownerReferences: [{name: a}]", "ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: b}]"} {
		cases = append(cases, strings.Replace(plain, "metadata: {", "metadata: {"+fields+", ", 1))
	}
	for _, status := range []string{"{nothing: 1}", "{atProvider: {nothing: 1}}", "{atProvider: {objects: 1}}"} {
		cases = append(cases, strings.Replace(plain, "spec: {", "status: "+status+", spec: {", 1))
	}
	for _, fields := range bundles {
		cases = append(cases, resource(bundleKind, "a", "cluster: {selector: {}}, "+fields))
	}
	for _, fields := range clusters {
		cases = append(cases, resource(bundleKind, "a", "cluster: {"+fields+"}"))
	}
	for _, fields := range rollouts {
		cases = append(cases, resource(setKind, "a", minimalSet+", rollout: {"+fields+"}"))
	}
	// Every resource is validated before any is rendered, so one run shows that all the accepted ones pass, and nothing is downloaded.
	var accepted strings.Builder
	for i, text := range cases {
		objects, err := stack.Parse(text)
		framework.Check(t, err)
		objects[0].SetNamespace(f.Namespace)
		if f.Client().Create(t.Context(), objects[0], client.DryRunAll, client.FieldValidation("Strict")) == nil {
			accepted.WriteString(strings.Replace(text, "metadata: {", fmt.Sprintf("metadata: {namespace: n%d, ", i), 1))
		} else if got := f.run(text, "render", "-"); got.code != 1 || !strings.Contains(got.stderr, "cannot read ManifestBundle") {
			t.Errorf("Only the API server refuses %s", text)
		}
	}
	f.run(accepted.String()+resource(bundleKind, "last", ""), "render", "-").want(1, "cannot read ManifestBundle last")
	if count := strings.Count(accepted.String(), "---"); count < len(cases)/4 {
		t.Errorf("The API server accepts only %d of %d cases", count, len(cases))
	}
}

func TestExitCodesOfRender(t *testing.T) {
	f := newFixture(t)
	set := f.set("prod", "small")
	f.run(set, "render", "-").want(0, "ManifestBundleSet addons is valid").wantNothing()
	f.run(set, "render", "-", "--source=0="+f.file("a.yaml", "")).want(1, "cannot find ManifestBundle")
	f.run(configMap("a", ""), "render", "-").want(1, "cannot find ManifestBundle")
	f.run(set, "render", "-", "--nothing").want(1, "unknown flag --nothing")
}
