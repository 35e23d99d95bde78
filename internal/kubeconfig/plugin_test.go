package kubeconfig

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

func withUser(cluster, server, user string) []byte {
	return fmt.Appendf(nil, `{contexts: [{name: a, context: {cluster: %[1]q, user: a}}], clusters: [{name: %[1]q, cluster: {server: %q}}], users: [{name: a, user: %s}]}`, cluster, server, user)
}

func withCommand(command string, args ...string) []byte {
	exec := must(json.Marshal(map[string]any{"exec": map[string]any{"apiVersion": "v1", "command": command, "args": args}}))
	return withUser("a", "https://cluster.invalid", string(exec))
}

func TestPluginsAreReadAsData(t *testing.T) {
	eks := Plugin{Cloud: AWS, ClusterName: "prod", Region: "eu-west-1", RoleARN: "arn"}
	for line, want := range map[string]Plugin{
		"aws --region eu-west-1 eks get-token --cluster-name prod --output json --role arn":              eks,
		"/usr/bin/aws eks get-token --role-arn=arn --cluster-id=prod --no-verify-ssl --region=eu-west-1": eks,
		`C:\tools\AWS.EXE --debug eks get-token --ro arn --cluster-n prod --reg eu-west-1`:               eks,
		"aws-iam-authenticator token --cache -iprod -r arn --region eu-west-1 -sirene":                   eks,
		"aws-iam-authenticator token --cluster-id prod -e outside":                                       {Cloud: AWS, ClusterName: "prod", ExternalID: "outside"},
		"gke-gcloud-auth-plugin --use_application_default_credentials --account me":                      {Cloud: GCP},
		"gke-gcloud-auth-plugin --impersonate_service_account a@b,c@d":                                   {Cloud: GCP, Impersonate: "a@b,c@d"},
		"kubelogin get-token -ldevicecode -e AzureChinaCloud --server-id=id --client-secret s --legacy":  {Cloud: Azure, ServerID: "id", Environment: "AzureChinaCloud"},
		"kubelogin get-token --oidc-issuer-url=https://id.invalid":                                       {},
		"sh -c aws": {},
	} {
		words := strings.Fields(line)
		data := withCommand(words[0], words[1:]...)
		config, err := Load(data, Options{DropCredential: true})
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if diff := cmp.Diff(want, config.Plugin()); diff != "" || config.UsesExec() {
			t.Errorf("%s keeps its entry, or (-want +got):\n%s", line, diff)
		}
		var refusal *PluginError
		if _, err := Load(data, Options{}); !errors.Is(err, ErrExec) || errors.As(err, &refusal) != (want.Cloud != "") {
			t.Errorf("%s is refused with %#v", line, err)
		}
	}
}

func TestTheRegionComesFromTheClusterWithoutAnArgument(t *testing.T) {
	for _, tc := range []struct{ cluster, server, want string }{
		{"arn:aws-cn:eks:cn-north-1:111122223333:cluster/prod", "https://cluster.invalid", "cn-north-1"},
		{"prod", "https://0123ABCD.gr7.eu-west-1.eks.amazonaws.com", "eu-west-1"},
		{"prod.eu-west-1.eksctl.io", "https://cluster.invalid", ""},
	} {
		if got := must(Load(withUser(tc.cluster, tc.server, "{}"), Options{DropCredential: true, Server: "https://other.invalid"})).Plugin(); got != (Plugin{Region: tc.want}) {
			t.Errorf("%+v gives %+v", tc, got)
		}
	}
}

func TestANewTokenKeepsWhomTheUserImpersonates(t *testing.T) {
	config := must(Load(withUser("a", "https://cluster.invalid", "{as: viewer, tokenFile: /token, username: old}"), Options{DropCredential: true}))
	got := must(must(Load(config.WithToken("new").Bytes(), Options{})).REST())
	if got.BearerToken != "new" || got.Username != "" || got.Impersonate.UserName != "viewer" {
		t.Errorf("Got %+v", got)
	}
}

func TestOnlyARenewalKeepsThePrincipal(t *testing.T) {
	base := must(Load(withUser("a", "https://cluster.invalid", "{}"), Options{}))
	withClaims := func(claims string) *Config {
		return base.WithToken("h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s")
	}
	first := withClaims(`{"sub":"a","exp":1,"kubernetes.io":{"serviceaccount":{"uid":"1"}}}`)
	for claims, same := range map[string]bool{
		`{"sub":"a","exp":2,"kubernetes.io":{"serviceaccount":{"uid":"1"},"secret":{"name":"s"}}}`: true,
		`{"sub":"a","exp":1,"kubernetes.io":{"serviceaccount":{"uid":"2"}}}`:                       false,
		`{"sub":"b","exp":1,"kubernetes.io":{"serviceaccount":{"uid":"1"}}}`:                       false,
		`{"sub":"a","groups":["more"],"kubernetes.io":{"serviceaccount":{"uid":"1"}}}`:             false,
	} {
		next := withClaims(claims)
		if (next.Principal() == first.Principal()) != same || next.EndpointFingerprint() != first.EndpointFingerprint() || next.Fingerprint() == first.Fingerprint() {
			t.Errorf("%s: want the same principal to be %v, with the same endpoint and another fingerprint", claims, same)
		}
	}
	if principal := base.WithToken("opaque").Principal(); principal != "" {
		t.Errorf("An opaque token has the principal %s", principal)
	}
}

func FuzzArgumentsAreNeverPublishedOrQuoted(f *testing.F) {
	f.Add(uint8(0), "--region\x00eu-west-1\x00--cluster-name=MARK")
	f.Add(uint8(1), "-iMARK\x00-r")
	f.Add(uint8(2), "--use_edge_cloud=MARK")
	f.Add(uint8(3), "--client-secret\x00MARK\x00---MARK\x00-h")
	f.Fuzz(func(t *testing.T, program uint8, args string) {
		command := []string{"aws", "aws-iam-authenticator", "gke-gcloud-auth-plugin", "kubelogin"}[program%4]
		config, err := Load(withCommand(command, strings.Split(args, "\x00")...), Options{DropCredential: true})
		shown := fmt.Sprint(err)
		if err == nil {
			shown = string(config.WithToken("token").Bytes())
		}
		if strings.Contains(shown, "MARK") {
			t.Errorf("An argument shows in %s", shown)
		}
	})
}
