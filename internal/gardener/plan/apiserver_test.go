package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOIDCConfiguration(t *testing.T) {
	cases := map[string]struct {
		oidc          OIDC
		want, wantErr string
	}{
		"defaults":            {want: `claimMappings: {username: {claim: sub, prefix: "https://id.example.org#"}}`},
		"email has no prefix": {oidc: OIDC{UsernameClaim: "email"}, want: `claimMappings: {username: {claim: email, prefix: ""}}`},
		"a dash is no prefix": {oidc: OIDC{UsernamePrefix: "-"}, want: `claimMappings: {username: {claim: sub, prefix: ""}}`},
		"groups and claims": {
			oidc: OIDC{UsernamePrefix: "id: ", GroupsClaim: "teams", RequiredClaims: map[string]string{"verified": "true", "hd": "example.org"}},
			want: `{claimMappings: {username: {claim: sub, prefix: "id: "}, groups: {claim: teams, prefix: ""}},
				claimValidationRules: [{claim: hd, requiredValue: example.org}, {claim: verified, requiredValue: "true"}]}`,
		},
		"no certificate": {oidc: OIDC{CABundle: "LS0tLS1CRUdJTg=="}, wantErr: "no PEM certificate"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			tc.oidc.IssuerURL, tc.oidc.ClientID = "https://id.example.org", "kube"
			got, err := tc.oidc.Configuration()
			if !checkError(t, err, tc.wantErr) {
				return
			}
			want := Merge(parse(t, `issuer: {url: "https://id.example.org", audiences: [kube]}`), parse(t, tc.want))
			if diff := cmp.Diff([]any{want}, listAt(parse(t, got), "jwt")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
