package isolation

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// This pins what docs/security.md warns of. Revisions are not keyed, as users compare them with those of provider render.
func TestARevisionConfirmsAGuessAtAWeakSecret(t *testing.T) {
	f := newFixture(t)
	bundle := fmt.Sprintf(`{apiVersion: clusters.m.crossplane.io/v1alpha1, kind: ManifestBundle, metadata: {name: app, namespace: %[1]s}, spec: {forProvider: {
  cluster: {secretRef: {name: target}}, namespace: %[1]s, valuesFrom: [{secretRef: {name: db, key: password}, targetPath: password}],
  templates: [{inline: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ quote .password }} }}"}]}}}`, f.Namespace)
	f.PutSecret("db", "password", []byte("hunter2"))
	f.Apply(bundle)
	ready := f.WaitReady(bundleKind, "app")

	binary, err := framework.BuildProvider(t.Context())
	framework.Check(t, err)
	for guess, right := range map[string]bool{"hunter1": false, "hunter2": true} {
		cmd := exec.CommandContext(t.Context(), binary, "render", "-")
		cmd.Stdin = strings.NewReader(fmt.Sprintf("%s\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: %s}, data: {password: %s}}",
			bundle, f.Namespace, base64.StdEncoding.EncodeToString([]byte(guess))))
		out, err := cmd.Output()
		framework.Check(t, err)
		for _, field := range []string{"revision", "lastHealthyRevision"} {
			if matches := strings.Contains(string(out), "revision "+ready.Str("status.atProvider."+field)+","); matches != right {
				t.Errorf("%s matches the guess %s: %t", field, guess, matches)
			}
		}
	}
}
