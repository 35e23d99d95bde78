package render_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

var overlays = tarball.Files{
	"base/kustomization.yaml": "resources: [app.yaml]\nconfigMapGenerator: [{name: settings, literals: [mode=slow], files: [app.ini]}]\n",
	"base/app.ini":            "greeting={{ as it is }}\n",
	"base/app.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  revisionHistoryLimit: 10000000
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: web:1, args: [--port=80], envFrom: [{configMapRef: {name: settings}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
`,
	"components/debug/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {debug: 'true'}\n",

	"overlays/prod/kustomization.yaml": `resources: [../../base]
components: [../../components/debug]
namespace: prod
namePrefix: prod-
labels: [{pairs: {env: prod}, includeSelectors: true}]
images: [{name: web, newTag: "2.10"}]
replicas: [{name: web, count: 3}]
configMapGenerator: [{name: settings, behavior: merge, literals: [mode=fast]}]
secretGenerator: [{name: login, envs: [login.env]}]
patches:
- path: limits.yaml
- {target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: --fast}'}
replacements:
- source: {kind: Service, fieldPath: metadata.name}
  targets: [{select: {kind: Deployment}, fieldPaths: [metadata.annotations.service], options: {create: true}}]
`,
	"overlays/prod/login.env":   "user=me\n",
	"overlays/prod/limits.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web, resources: {limits: {cpu: 0.5}}}]}}}}\n",

	"overlays/old/kustomization.yml": "bases: [../../base]\ncommonLabels: {env: old}\npatchesStrategicMerge: [gone.yaml]\n",
	"overlays/old/gone.yaml":         "{$patch: delete, apiVersion: v1, kind: Service, metadata: {name: web}}\n",
}

func TestOverlaysGiveKustomizesObjects(t *testing.T) {
	for path, count := range map[string]int{"base": 3, "overlays/prod": 4, "overlays/old": 2} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := overlays.Write(t)
			printed, err := judge(t, "kustomize", "build", filepath.Join(dir, path))
			check(t, err)
			for _, source := range []string{dir, file(t, "repo.tar.gz", string(overlays.Pack("repo-1.0")))} {
				got := ours(t, mustRender(t, kustomizeBundle(path), localArgs(t, source)...).stdout)
				if diff := cmp.Diff(theirs(t, printed), got); diff != "" || len(got) != count {
					t.Errorf("%s: got %q, want %d objects; -kustomize +provider:\n%s", source, got.names(), count, diff)
				}
			}
		})
	}
}
