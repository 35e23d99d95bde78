package render_test

import (
	"strings"
	"testing"
)

func TestPatchedSecretsAreRedactedAndNoticesPrinted(t *testing.T) {
	files := bundle("app", inline("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")+`
    valuesFrom: [{secretRef: {name: db, key: password}, targetPath: db.password}]
    patches:
    - patch: 'data: {password: {{ quote .db.password }}}'
    - {target: {kind: Job}, patch: 'spec: {suspend: true}'}`) +
		// On the control plane, a hook annotation does not hide a Secret.
		`---
{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {argocd.argoproj.io/hook: Skip}}, stringData: {password: "canary: 7\n"}}`
	got := mustRender(t, files, "-")
	if strings.Contains(got.stdout, "canary") || !strings.Contains(got.stdout, "[redacted]") || !strings.Contains(got.stderr, "no object matches patches[1]") {
		t.Errorf("got %+v", got)
	}
	if shown := mustRender(t, files, "-", "--show-secrets", "-o", "json").stdout; !strings.Contains(shown, `"canary: 7\n"`) {
		t.Errorf("got %s", shown)
	}
}

func TestBadTargetPathIsRefusedEvenIfItsSourceIsAbsent(t *testing.T) {
	got := render(t, bundle("app", "valuesFrom: [{secretRef: {name: db}, optional: true, targetPath: 'a[0]'}]"), "-")
	if got.code != 1 || !strings.Contains(got.stderr, "valuesFrom[0].targetPath: must be keys joined by dots") {
		t.Errorf("got %+v", got)
	}
}
