package firstrun_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// recoveryLimit allows for a busy machine. It is half the longest backoff,
// so a recovery that waits for such a retry usually fails.
const recoveryLimit = 15 * time.Second

func wantRecovered(t *testing.T, e *framework.Env, name string, kinds ...string) {
	t.Helper()
	fixed := time.Now()
	for _, kind := range kinds {
		e.WaitReady(kind, name)
	}
	if took := time.Since(fixed); took > recoveryLimit {
		t.Errorf("Recovery took %s", took)
	}
}

func wantNoWrite(t *testing.T, c *framework.Cluster) {
	t.Helper()
	if writes := c.Requests().In(c.Namespace).Writes(); len(writes) > 0 {
		t.Errorf("Bad input changed something on %s:%s", c.Name, writes)
	}
}

// A mistake is one way to get a kubeconfig Secret wrong. Its make
// function writes that Secret, starting from the good kubeconfig.
type mistake struct {
	make func(t *testing.T, e *framework.Env, secret string, good []byte)
	// waits is true if the provider should treat this as ordinary waiting, and keep Synced true.
	waits bool
	// reason is the Ready reason of a Shoot or a bundle. A merge has one reason for all of its sources.
	reason      string
	wantMessage string
}

func withUser(user func(t *testing.T, e *framework.Env) clientcmdapi.AuthInfo) func(*testing.T, *framework.Env, string, []byte) {
	return func(t *testing.T, e *framework.Env, secret string, good []byte) {
		t.Helper()
		config, err := clientcmd.Load(good)
		framework.Check(t, err)
		*config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = user(t, e)
		broken, err := clientcmd.Write(*config)
		framework.Check(t, err)
		e.PutSecret(secret, "kubeconfig", broken)
	}
}

func runsAProgram(t *testing.T, e *framework.Env) clientcmdapi.AuthInfo {
	t.Helper()
	trace := filepath.Join(t.TempDir(), "ran")
	t.Cleanup(func() {
		if _, err := os.Stat(trace); err == nil {
			t.Error("The kubeconfig's program was run")
		}
	})
	return clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		Command: "touch", Args: []string{trace}, Env: []clientcmdapi.ExecEnvVar{{Name: "PASSWORD", Value: e.Canary()}},
	}}
}

// The file holds a token that works, so a provider that read it would be Ready.
func namesAFile(t *testing.T, e *framework.Env) clientcmdapi.AuthInfo {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	framework.Check(t, os.WriteFile(file, []byte(e.Target().AdminToken()), 0o600))
	return clientcmdapi.AuthInfo{TokenFile: file}
}

var mistakes = map[string]mistake{
	"NoSecret": {waits: true, reason: "WaitingForInput", wantMessage: "does not exist", make: func(*testing.T, *framework.Env, string, []byte) {}},
	"NoKey": {waits: true, reason: "WaitingForInput", wantMessage: "kubeconfig", make: func(_ *testing.T, e *framework.Env, secret string, _ []byte) {
		e.PutSecret(secret, "config", []byte(e.Canary()))
	}},
	"NoYAML": {reason: "InvalidKubeconfig", wantMessage: "line", make: func(_ *testing.T, e *framework.Env, secret string, _ []byte) {
		e.PutSecret(secret, "kubeconfig", []byte("users:\n- user:\n    token: "+e.Canary()+": [\n"))
	}},
	"Program": {reason: "InvalidKubeconfig", wantMessage: "exec", make: withUser(runsAProgram)},
	"File":    {reason: "InvalidKubeconfig", wantMessage: "tokenFile", make: withUser(namesAFile)},
	"Refused": {reason: "CredentialRefused", wantMessage: "credential", make: withUser(func(_ *testing.T, e *framework.Env) clientcmdapi.AuthInfo {
		return clientcmdapi.AuthInfo{Token: e.Canary()}
	})},
}

func TestBadKubeconfigs(t *testing.T) {
	t.Parallel()
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := framework.New(t)
			target, p := e.Target(), e.NewProject()
			good := map[string][]byte{"target": target.Kubeconfig(), "garden": p.Member.Kubeconfig}
			for secret, kubeconfig := range good {
				m.make(t, e, secret, kubeconfig)
			}
			e.Apply("{kind: ProviderConfig, metadata: {name: garden}, spec: {gardener: {credentials: {secretRef: {name: garden}}}}}")
			e.Apply(shootText("app", configRef("ProviderConfig", "garden")))
			e.Apply(bundleText(e, "app", ""))
			e.Apply(mergeText("app", ""))

			for kind, reason := range map[string]string{shoot: m.reason, bundle: m.reason, merge: ""} {
				got := e.WaitNotReady(kind, "app", reason, m.wantMessage)
				if synced := got.Condition("Synced"); (synced.Status == "True") != m.waits {
					t.Errorf("%s has %s", kind, synced)
				}
			}
			wantNoWrite(t, target)
			wantNoWrite(t, p.Cluster)
			if merged, err := e.Find("Secret", "app"); err == nil && merged.Str("data.kubeconfig") != "" {
				t.Error("A bad source was published")
			}

			for secret, kubeconfig := range good {
				e.PutSecret(secret, "kubeconfig", kubeconfig)
			}
			wantRecovered(t, e, "app", shoot, bundle, merge)
		})
	}
}

func TestMissingConfig(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	p := e.NewProject()
	e.Apply(shootText("app", configRef("ProviderConfig", "garden")))
	e.Apply(shootText("unwanted", ""))
	e.WaitNotReady(shoot, "app", "WaitingForConfig", "ProviderConfig garden")
	e.WaitNotReady(shoot, "unwanted", "WaitingForConfig", "ClusterProviderConfig default")
	e.Delete(shoot, "unwanted")
	e.WaitGone(shoot, "unwanted")

	e.Apply("{kind: ProviderConfig, metadata: {name: garden}, spec: {}}")
	e.WaitNotSynced(shoot, "app", "InvalidConfig", "spec.gardener")
	e.UseGarden("garden", p.Member.Kubeconfig)
	wantRecovered(t, e, "app", shoot)
}

func TestBrokenTemplate(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target := e.Target()
	e.PutSecret("target", "kubeconfig", target.Kubeconfig())
	password := e.Canary()
	e.PutSecret("values", "values.yaml", []byte("password: "+password))
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n"
	e.PutConfigMap("templates", "a.yaml", fmt.Sprintf(object, "first"))
	e.PutConfigMap("templates", "b.yaml", "{{ if }}")
	e.Applyf(`{kind: ManifestBundle, metadata: {name: app}, spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %s,
  templates: [{configMapRef: {name: templates}}], valuesFrom: [{secretRef: {name: values}}]}}}`, e.Namespace)
	e.WaitNotSynced(bundle, "app", "RenderFailed", "b.yaml")

	for template, wantMessage := range map[string]string{
		"{{ .mistyped }}": "mistyped",
		`{{ fail (printf "too weak: %s" (b64enc .password)) }}`: "too weak",
	} {
		e.PutConfigMap("templates", "b.yaml", template)
		e.WaitNotSynced(bundle, "app", "RenderFailed", wantMessage)
		e.NoLeak(password)
	}
	wantNoWrite(t, target)

	e.Apply(bundleText(e, "bystander", ""))
	e.WaitReady(bundle, "bystander")

	e.PutConfigMap("templates", "b.yaml", fmt.Sprintf(object, "second"))
	wantRecovered(t, e, "app", bundle)
	target.Get("ConfigMap", "second")
}
