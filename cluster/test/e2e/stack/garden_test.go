package stack_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const shootText = `
kind: Shoot
metadata: {name: one}
spec:
  region: eu-west-1
  cloudProfile: {name: aws}
  credentialsBindingName: aws
  kubernetes: {version: 1.34.1}
  networking: {type: calico, nodes: 10.250.0.0/16}
  provider: {type: aws, workers: [{name: cpu, minimum: 1, maximum: 1, machine: {type: m5.large}}]}
`

func adminKubeconfig(t *testing.T, p *framework.Project) []byte {
	t.Helper()
	request := filepath.Join(t.TempDir(), "request.json")
	framework.Check(t, os.WriteFile(request, []byte(`{"apiVersion": "authentication.gardener.cloud/v1alpha1", "kind": "AdminKubeconfigRequest"}`), 0o600))
	out := p.KubectlWith(p.Member.Kubeconfig, "create", "--filename="+request,
		"--raw=/apis/core.gardener.cloud/v1beta1/namespaces/"+p.Namespace+"/shoots/one/adminkubeconfig")
	var reply struct{ Status struct{ Kubeconfig []byte } }
	framework.Check(t, json.Unmarshal([]byte(out), &reply))
	return reply.Status.Kubeconfig
}

func TestGardenletStandIn(t *testing.T) {
	t.Parallel()
	p := framework.Bare(t).NewProject()
	const state = "status.lastOperation.state"
	_, err := p.TryKubectl(p.Member.Kubeconfig, "get", "shoots", "--all-namespaces")
	wantError(t, err, "Forbidden")

	shoot := p.Shoot("one").Fail("no quota", "ERR_INFRA_QUOTA_EXCEEDED")
	p.Apply(shootText)
	if got := p.WaitField("Shoot", "one", state, "Failed").Str("status.lastErrors.0.codes.0"); got != "ERR_INFRA_QUOTA_EXCEEDED" {
		t.Errorf("The error code is %q", got)
	}
	shoot.Release().Hold()
	p.Annotate("Shoot", "one", "gardener.cloud/operation", "retry")
	p.WaitField("Shoot", "one", "status.lastOperation.progress", "80")
	shoot.Release()
	p.WaitField("Shoot", "one", state, "Succeeded")
	old := adminKubeconfig(t, p)

	shoot.WithAPIServer().RotateCA()
	p.WaitField("Shoot", "one", "status.credentials.rotation.certificateAuthorities.phase", "Completed")
	p.KubectlWith(adminKubeconfig(t, p), "create", "namespace", "proof")
	_, err = p.TryKubectl(old, "get", "--raw=/readyz")
	wantError(t, err, "unknown authority")

	p.Annotate("Shoot", "one", "gardener.cloud/operation", "maintain")
	p.WaitField("Shoot", "one", "spec.kubernetes.version", "1.34.3")
	p.Patch("Shoot", "one", "spec: {hibernation: {enabled: true}}")
	p.WaitField("Shoot", "one", "status.hibernated", "true")

	p.Annotate("Shoot", "one", "confirmation.gardener.cloud/deletion", "true")
	p.Delete("Shoot", "one")
	p.WaitGone("Shoot", "one")
}

func TestGardenChecksAuthentication(t *testing.T) {
	t.Parallel()
	p := framework.Bare(t).NewProject()
	p.PutConfigMap("oidc", "config.yaml", "not: valid")
	err := p.TryApply(strings.Replace(shootText, "{version: 1.34.1}", "{kubeAPIServer: {structuredAuthentication: {configMapName: oidc}}}", 1))
	wantError(t, err, "authentication-configuration.gardener.cloud")
}
