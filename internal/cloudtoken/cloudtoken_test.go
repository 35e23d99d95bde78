package cloudtoken

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

func issue(ctx context.Context, identity Identity, plugin kubeconfig.Plugin) (Token, error) {
	issuer, err := identity.IssuerFor(plugin)
	if err != nil {
		return Token{}, err
	}
	return issuer.Issue(ctx)
}

func TestAnEKSTokenNamesThePublicHostOfItsPartition(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_STS", "http://127.0.0.1:1")
	for region, want := range map[string]string{
		"eu-west-1": "sts.eu-west-1.amazonaws.com", "us-gov-west-1": "sts.us-gov-west-1.amazonaws.com", "cn-north-1": "sts.cn-north-1.amazonaws.com.cn",
	} {
		token, err := issue(t.Context(), AWS{AccessKeyID: "id", SecretAccessKey: "key"}, kubeconfig.Plugin{ClusterName: "prod", Region: region})
		decoded, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token.Value, eksTokenPrefix))
		if address, _ := url.Parse(string(decoded)); err != nil || address.Host != want || address.Query().Get("X-Amz-Expires") != "60" {
			t.Errorf("%s gives %s, %v", region, decoded, err)
		}
	}
}

func TestOnlyItsOwnIdentityLetsAKubeconfigChooseTheExternalID(t *testing.T) {
	plugin := kubeconfig.Plugin{RoleARN: "theirs", ExternalID: "chosen"}
	for _, tc := range []struct {
		identity AWS
		want     []Role
	}{
		{AWS{Namespace: "team"}, []Role{{"theirs", "chosen"}}},
		{AWS{Namespace: "team", Shared: true, Role: Role{"ours", "ours"}}, []Role{{"ours", "ours"}, {"theirs", "provider-clusters:team"}}},
		{AWS{Namespace: "team", Shared: true, Role: Role{"theirs", "ours"}}, []Role{{"theirs", "ours"}}},
	} {
		if diff := cmp.Diff(tc.want, tc.identity.rolesFor(plugin)); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", tc.identity, diff)
		}
	}
}

// Every way to a token is tried against each answer, on loopback.
func TestABadAnswerGivesNoTokenAndAStableError(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("A redirect was followed") }))
	defer elsewhere.Close()
	for name, tc := range map[string]struct {
		status int
		body   string
		outage bool
	}{
		"down":          {http.StatusBadGateway, "<html>", true},
		"overloaded":    {http.StatusTooManyRequests, "", true},
		"a login page":  {http.StatusOK, "<html>", true},
		"empty":         {http.StatusOK, "{}", true},
		"no expiry":     {http.StatusOK, `{"access_token":"token"}`, true},
		"a line break":  {http.StatusOK, `{"access_token":"a\nb","expires_in":60}`, true},
		"a redirect":    {http.StatusTemporaryRedirect, "", false},
		"not permitted": {http.StatusForbidden, "denied", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("X-Amzn-Requestid", time.Now().String())
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.body)
		}))
		for variable, value := range map[string]string{
			"AWS_ENDPOINT_URL_STS": server.URL, "AZURE_AUTHORITY_HOST": server.URL + "/", "GCE_METADATA_HOST": server.Listener.Addr().String(),
			envPodIdentityURL: server.URL, envPodIdentityToken: "", envRoleARN: "",
		} {
			t.Setenv(variable, value)
		}
		for _, identity := range []Identity{
			AWS{AccessKeyID: "id", SecretAccessKey: "key", Role: Role{ARN: "arn:aws:iam::111122223333:role/a"}}, AWS{Injected: true},
			Azure{TenantID: "tenant", ClientID: "client", ClientSecret: "secret"}, InjectedGoogle(),
		} {
			plugin := kubeconfig.Plugin{ClusterName: "prod", Region: "eu-west-1"}
			_, err := issue(t.Context(), identity, plugin)
			_, again := issue(t.Context(), identity, plugin)
			if failure := (*Error)(nil); !errors.As(err, &failure) || failure.Outage != tc.outage || fmt.Sprint(again) != err.Error() {
				t.Errorf("%s, %+v: got %#v, and then %v", name, identity, err, again)
			}
		}
		server.Close()
	}
}

func FuzzTheErrorForAGoogleKeyQuotesNothing(f *testing.F) {
	f.Add(`{"type":"MARK"}`)
	f.Add(`{"type":"external_account","credential_source":{"file":"MARK"}}`)
	f.Add(`{"type":"service_account","client_email":"a@b","private_key":"MARK"}`)
	f.Fuzz(func(t *testing.T, key string) {
		if _, err := ParseGoogleKey([]byte(key)); strings.Contains(fmt.Sprint(err), "MARK") {
			t.Errorf("The key shows in %v", err)
		}
	})
}
