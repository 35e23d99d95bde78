package kubeconfigmerge

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func secretSources(names ...string) string {
	return "sources: [{secretRef: {name: " + strings.Join(names, "}}, {secretRef: {name: ") + "}}]"
}

func TestCommonEncodingsOfAKubeconfigAreRead(t *testing.T) {
	f := newFleet(t)
	plain := string(f.kubeconfigFor(f.target, "ann"))
	asJSON, err := yaml.YAMLToJSON([]byte(plain))
	framework.Check(t, err)
	var powerShell []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"))) {
		powerShell = append(powerShell, byte(unit), byte(unit>>8))
	}
	forms := map[string]string{
		"json":       "\ufeff" + string(asJSON),
		"crlf":       strings.ReplaceAll(plain, "\n", "\r\n"),
		"utf-16":     string(powerShell),
		"no-current": strings.Replace(plain, "current-context: target\n", "", 1),
		"several": strings.Replace(plain, "contexts:\n", "contexts:\n- {name: cloud, context: {cluster: target, user: cloud}}\n", 1) +
			"- {name: cloud, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: login}}}\n",
	}
	for name, form := range forms {
		f.putKubeconfig(name, []byte(form))
	}
	f.merge(secretSources(slices.Sorted(maps.Keys(forms))...))
	f.WaitReady(kind, "fleet")
	for name := range forms {
		f.expectUser(name, "ann")
	}
}

func TestABrokenSourceBlocksNoOther(t *testing.T) {
	f := newFleet(t)
	watched := f.target.Proxy()
	requests := watched.Inject(faultproxy.Match{}, faultproxy.Answer(500))
	source, err := watched.Front(f.target.TokenKubeconfig(f.Canary()))
	framework.Check(t, err)
	plain, dir := string(source), t.TempDir()
	marker, file := filepath.Join(dir, "marker"), filepath.Join(dir, "token")
	framework.Check(t, os.WriteFile(file, []byte(f.Canary()), 0o600))
	withUser := func(user api.AuthInfo) string {
		return string(f.edit(source, func(_ *api.Cluster, u *api.AuthInfo) { *u = user }))
	}
	exec := &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "touch", Args: []string{marker}, InteractiveMode: api.NeverExecInteractiveMode}
	cases := map[string]struct{ kubeconfig, want string }{
		"twice":      {base64.StdEncoding.EncodeToString(source), "base64-encoded twice"},
		"empty":      {"", "empty"},
		"repeated":   {plain + "- {name: target, user: {token: " + f.Canary() + "}}\n", `two users named "target"`},
		"current":    {strings.Replace(plain, "current-context: target", "current-context: nope", 1), `"nope" does not exist`},
		"dangling":   {strings.Replace(plain, "cluster: target", "cluster: nope", 1), `names cluster "nope"`},
		"syntax":     {plain + "  " + f.Canary() + ": [", "not valid YAML"},
		"exec":       {withUser(api.AuthInfo{Exec: exec}), "or set allowExec"},
		"provider":   {withUser(api.AuthInfo{AuthProvider: &api.AuthProviderConfig{Name: "oidc"}}), "auth-provider"},
		"key-file":   {withUser(api.AuthInfo{ClientCertificateData: []byte("x"), ClientKey: file}), "client-key, and files are never read"},
		"token-file": {withUser(api.AuthInfo{TokenFile: file}), "embed the data"},
		"cert-file":  {withUser(api.AuthInfo{ClientCertificate: file, ClientKey: file}), "embed the data"},
		"ca-file":    {string(f.edit(source, func(c *api.Cluster, _ *api.AuthInfo) { c.CertificateAuthority, c.CertificateAuthorityData = file, nil })), "embed the data"},
	}
	for name, tc := range cases {
		f.putKubeconfig(name, []byte(tc.kubeconfig))
	}
	f.putKubeconfig("good", f.kubeconfigFor(f.target, "good"))
	f.merge(secretSources(append(slices.Sorted(maps.Keys(cases)), "fleet", "good")...))
	f.WaitNotSynced(kind, "fleet", "InvalidKubeconfig", "Secret/ca-file", "more in status")
	for name, tc := range cases {
		f.waitSource(name, false, tc.want)
	}
	f.waitSource("fleet", false, "own result")
	f.waitContexts("good")

	f.putKubeconfig("twice", f.kubeconfigFor(f.target, "healed"))
	f.merge("sources: [{secretRef: {name: twice}}, {secretRef: {name: exec}, allowExec: true}]")
	f.WaitReady(kind, "fleet")
	f.expectUser("twice", "healed")
	f.waitSource("exec", false, "not probed")
	framework.Check(t, differs(exec.Args, f.merged().AuthInfos["exec"].Exec.Args))
	if _, err := os.Stat(marker); err == nil || requests.Hits() > 0 {
		t.Errorf("A program was run (%v), or a refused kubeconfig's server got %d requests", err, requests.Hits())
	}
}

func TestOneKubeconfigGivesSeveralSources(t *testing.T) {
	f := newFleet(t)
	both := f.parse(f.kubeconfigFor(f.target, "ann"))
	other := f.parse(f.kubeconfigFor(f.Cluster, "bob"))
	maps.Copy(both.Clusters, other.Clusters)
	maps.Copy(both.AuthInfos, other.AuthInfos)
	maps.Copy(both.Contexts, other.Contexts)
	both.CurrentContext = ""
	data, err := clientcmd.Write(*both)
	framework.Check(t, err)
	f.PutSecret("laptop", "config", data)

	f.merge(secretSources("laptop"))
	f.WaitNotReady(kind, "fleet", "WaitingForInput", `key "kubeconfig"`, "laptop, which has config")
	f.merge("sources: [{secretRef: {name: laptop, key: config}}]")
	f.WaitNotSynced(kind, "fleet", "InvalidKubeconfig", `set context to one of "control-plane", "target"`)
	f.merge(`sources: [{secretRef: {name: laptop, key: config}, context: target, name: a},
  {secretRef: {name: laptop, key: config}, context: control-plane, name: b}]`)
	f.WaitReady(kind, "fleet")
	f.expectUser("a", "ann")
	f.expectUser("b", "bob")
}

func TestANewSourceThatWouldOverflowIsRejected(t *testing.T) {
	f := newFleet(t)
	large := func(account string) []byte {
		return f.edit(f.kubeconfigFor(f.target, account), func(c *api.Cluster, _ *api.AuthInfo) {
			c.Extensions = map[string]runtime.Object{"notes": &runtime.Unknown{Raw: fmt.Appendf(nil, "%q", bytes.Repeat([]byte("x"), 600<<10))}}
		})
	}
	f.putKubeconfig("first", large("first"))
	f.merge(secretSources("first"))
	f.WaitReady(kind, "fleet")

	rotated := large("first2")
	f.putKubeconfig("second", large("second"))
	f.putKubeconfig("small", f.kubeconfigFor(f.target, "small"))
	f.merge(secretSources("second", "first", "small"))
	f.WaitNotSynced(kind, "fleet", "CannotMerge", `"second"`, "overflow")
	f.putKubeconfig("first", rotated)
	f.waitCredential("first", rotated)
	f.waitContexts("first", "small")
}

func TestSomeoneElsesSecretIsNotOverwritten(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("fleet", []byte("theirs"))
	f.putKubeconfig("prod", f.kubeconfigFor(f.target, "ann"))
	f.merge(secretSources("prod"))
	f.WaitNotSynced(kind, "fleet", "CannotPublish", "fleet")
	framework.Check(t, differs("theirs", string(f.Secret("fleet")["kubeconfig"])))
	f.Delete("Secret", "fleet")
	f.WaitReady(kind, "fleet")
	f.expectUser("prod", "ann")
}

func TestTheSchemaRefusesInvalidSpecs(t *testing.T) {
	f := newFleet(t)
	const secret = "writeConnectionSecretToRef: {name: fleet}, "
	for spec, want := range map[string]string{
		"forProvider: {}": "set writeConnectionSecretToRef",
		secret + "forProvider: {sources: [{secretRef: {name: a}, selector: {}}]}":                      "exactly one of",
		secret + "forProvider: {sources: [{selector: {}, user: oidc}]}":                                "set base",
		secret + "forProvider: {sources: [{selector: {}, name: a}]}":                                   "named after their resources",
		secret + `forProvider: {sources: [{secretRef: {name: a}, server: "https://me:pw@localhost"}]}`: "server",
	} {
		err := f.TryApply("{kind: " + kind + ", metadata: {name: fleet}, spec: {" + spec + "}}")
		framework.Check(t, framework.Contains(fmt.Sprint(err), want))
	}
}
