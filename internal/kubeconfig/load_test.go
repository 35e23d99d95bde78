package kubeconfig

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// canary is a credential that no error may contain.
const canary = "canary-7-token"

const sample = `apiVersion: v1
kind: Config
current-context: main
clusters:
- name: c
  cluster:
    server: https://one.example:6443
contexts:
- name: main
  context: {cluster: c, user: ci, namespace: apps}
users:
- name: ci
  user:
    token: ` + canary + "\n"

// edited returns the sample with each old text replaced by the new one after it.
func edited(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(sample) }

func withUserField(line string) string { return sample + "    " + line + "\n" }

func withClusterField(line string) string { return edited("    server:", "    "+line+"\n    server:") }

func withSecondContext(text string) string {
	return strings.NewReplacer(
		"contexts:\n", "contexts:\n- {name: other, context: {cluster: c, user: cloud}}\n",
		"users:\n", "users:\n- {name: cloud, user: {exec: {command: login, apiVersion: client.authentication.k8s.io/v1}}}\n",
	).Replace(text)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func storedForms() map[string]string {
	asJSON := string(must(yaml.YAMLToJSON([]byte(sample))))
	return map[string]string{
		"YAML":                   sample,
		"JSON":                   asJSON,
		"JSON with tabs and \\/": strings.NewReplacer("{", "{\n\t", "/", `\/`).Replace(asJSON),
		"byte order mark":        "\ufeff" + asJSON,
		"CRLF":                   edited("\n", "\r\n"),
		"UTF-16LE":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))),
		"UTF-16BE":               must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)),
		"document markers":       "---\n# from the console\n---\n" + sample + "---\n",
		"no current context":     edited("current-context: main\n", ""),
		"no kind":                edited("apiVersion: v1\nkind: Config\n", ""),
		"exec in other context":  withSecondContext(sample),
		"token as a block":       edited("token: ", "token: |\n      "),
		"names made of digits":   edited("main", "007", "ci", "2026-01-01"),
		"YAML 1.1 switch":        withClusterField("insecure-skip-tls-verify: no"),
		"merge key":              edited("    server:", "    <<: {server: https://old.example}\n    server:"),
	}
}

func TestLoadReadsEveryStoredForm(t *testing.T) {
	want := Parts{Server: "https://one.example:6443", Namespace: "apps", Token: canary}
	fingerprint := must(Load([]byte(sample), Options{})).Fingerprint()
	for name, text := range storedForms() {
		t.Run(name, func(t *testing.T) {
			config, err := Load([]byte(text), Options{})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, config.Parts()); diff != "" {
				t.Errorf("parts (-want +got):\n%s", diff)
			}
			if config.Fingerprint() != fingerprint {
				t.Error("the fingerprint depends on names or formatting")
			}
		})
	}
}

type refusal struct{ text, want string }

func refusals() map[string]refusal {
	return map[string]refusal{
		"empty":              {"", "is empty"},
		"only a comment":     {"# later\n", "is empty"},
		"encoded twice":      {base64Of(sample) + "\n", "base64-encoded twice"},
		"encoded thrice":     {base64Of(base64Of(sample)), "base64-encoded twice"},
		"a bare token":       {canary, "not a kubeconfig"},
		"another kind":       {"kind: Secret\n", "kind is not Config"},
		"broken YAML":        {edited("token: ", "token: \""), "not valid YAML or JSON: line 14"},
		"in a code fence":    {"```yaml\n" + sample + "```\n", "line 1"},
		"tab":                {edited("    token", "\ttoken"), "line 14 is indented with a tab"},
		"pasted separator":   {edited("kind: ", "kind:\u00a0"), "no-break space (U+00A0) at line 2"},
		"pasted indentation": {edited("    token", "\u00a0\u00a0\u00a0\u00a0token"), "no-break space (U+00A0) at line 14"},
		"token as alias":     {edited("token: ", "token: *"), "not valid YAML"},
		"wrong type":         {edited(canary, "["+canary+"]"), "users.user.token has the wrong type"},
		"two documents":      {sample + "---\n" + sample, "second YAML document"},
		"joined with cat":    {sample + sample, "the key apiVersion twice, at lines 1 and 15"},
		"JSON key twice":     {`{"users":[],"users":[]}`, "key twice"},
		"user twice":         {sample + "- {name: ci, user: {token: x}}\n", `two users named "ci"`},
		"no contexts":        {"{}", "no contexts"},
		"dangling current":   {edited("current-context: main", "current-context: nope"), `current-context "nope" does not exist; it has "main"`},
		"dangling cluster":   {edited("cluster: c,", "cluster: gone,"), `context "main" names cluster "gone"`},
		"dangling user":      {edited("user: ci,", "user: gone,"), `context "main" names user "gone"`},
		"ambiguous":          {withSecondContext(edited("current-context: main\n", "")), `set context to one of "main", "other"`},
		"exec":               {withUserField("exec: {command: " + canary + "}"), `user "ci" has an exec entry`},
		"auth provider":      {withUserField("auth-provider: {name: oidc}"), "auth-provider"},
		"token file":         {withUserField("tokenFile: ./token"), "file in tokenFile"},
		"certificate file":   {withUserField("client-certificate: ./me.crt"), "file in client-certificate, and files are never read: embed"},
		"key file":           {withUserField("client-key: ./me.key"), "file in client-key"},
		"CA file":            {withClusterField("certificate-authority: ./ca.crt"), "file in certificate-authority"},
		"raw PEM":            {withUserField("client-key-data: '-----BEGIN " + canary + "'"), `client-key-data of "ci" is not base64`},
		"half a pair":        {withUserField("client-key-data: eA=="), "only one of"},
		"token and password": {withUserField("password: x"), "both a token and"},
		"groups without as":  {withUserField("as-groups: [a]"), "without naming a user"},
		"insecure with a CA": {withClusterField("insecure-skip-tls-verify: true\n    certificate-authority-data: eA=="), "both insecure-skip-tls-verify"},
		"masked CA":          {withClusterField("certificate-authority-data: DATA+OMITTED"), "--raw"},
		"masked token":       {edited(canary, "REDACTED"), "--raw"},
		"wrapped token":      {edited(canary, `"a\n`+canary+`"`), "line break"},
		"no scheme":          {edited("https://", ""), "not a URL"},
		"password in URL":    {edited("https://", "https://me:"+canary+"@"), "credentials belong in the user"},
		"bad proxy":          {withClusterField("proxy-url: ftp://me:" + canary + "@proxy"), "proxy-url"},
	}
}

func TestLoadNamesTheCauseAndNoCredential(t *testing.T) {
	for name, tc := range refusals() {
		t.Run(name, func(t *testing.T) {
			_, err := Load([]byte(tc.text), Options{})
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "canary") {
				t.Errorf("got %v, want an error with %q and no credential", err, tc.want)
			}
		})
	}
}

func TestOptions(t *testing.T) {
	data := []byte(withSecondContext(sample))
	if _, err := Load(data, Options{Context: "nope"}); err == nil || !strings.Contains(err.Error(), `no context "nope"`) {
		t.Errorf("an unknown context gave %v", err)
	}
	moved := must(Load(data, Options{Server: "https://192.0.2.7"}))
	if got := must(moved.REST()).Host; got != "https://192.0.2.7" {
		t.Errorf("the host is %s", got)
	}
	if strings.Contains(string(moved.Bytes()), "exec") {
		t.Error("Bytes holds another context's user")
	}
	if _, err := must(Load(data, Options{Context: "other", AllowExec: true})).REST(); err == nil {
		t.Error("an exec entry gave a REST config")
	}
}
