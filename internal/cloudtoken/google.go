package cloudtoken

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/oauth2/jwt"
	"k8s.io/client-go/util/keyutil"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const (
	googleTokenURL = "https://oauth2.googleapis.com/token"
	googleIAMURL   = "https://iamcredentials.googleapis.com/v1/"
	// googleMetadataHost is an address, because a name would depend on the pod's DNS.
	googleMetadataHost = "169.254.169.254"
)

// Without userinfo.email, GKE knows a service account only by its number, and bindings to its address do not apply.
var googleScopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}

var accountPattern = lazyPattern(`^[A-Za-z0-9._-]{1,128}@[A-Za-z0-9.-]{1,253}$`)

// Google is an identity for GKE. Make one with InjectedGoogle or ParseGoogleKey.
type Google struct {
	injected bool
	key      googleKey
}

// googleKey leaves out every field that names a URL, a file or a program.
type googleKey struct {
	Type       string `json:"type"`
	Email      string `json:"client_email"`
	PrivateKey string `json:"private_key"`
	KeyID      string `json:"private_key_id"`
	Universe   string `json:"universe_domain"`
}

// InjectedGoogle returns the pod's identity, which the metadata server holds.
func InjectedGoogle() Google { return Google{injected: true} }

// ParseGoogleKey reads a service account's key. Its errors are phrased to follow the name of the file.
func ParseGoogleKey(data []byte) (Google, error) {
	var key googleKey
	switch {
	case json.Unmarshal(data, &key) != nil:
		return Google{}, errors.New("is not the JSON file of a service account's key")
	case key.Type != "service_account":
		return Google{}, errors.New(`lacks "type": "service_account", and other types are refused because they can name files, programs and hosts`)
	case !accountPattern().MatchString(key.Email):
		return Google{}, errors.New("has no address in client_email")
	case key.Universe != "" && key.Universe != "googleapis.com":
		return Google{}, errors.New("has a universe_domain other than googleapis.com, which is not supported")
	}
	if _, err := keyutil.ParsePrivateKeyPEM([]byte(key.PrivateKey)); err != nil {
		return Google{}, errors.New("has no PEM key in private_key")
	}
	return Google{key: key}, nil
}

// Secrets implements Identity.
func (g Google) Secrets() []string { return []string{g.key.PrivateKey} }

// IssuerFor implements Identity.
func (g Google) IssuerFor(plugin kubeconfig.Plugin) (Issuer, error) {
	var chain []string
	for account := range strings.FieldsFuncSeq(plugin.Impersonate, func(r rune) bool { return r == ',' }) {
		if !accountPattern().MatchString(account) {
			return Issuer{}, errors.New("its exec entry impersonates something that is not a service account's address")
		}
		chain = append(chain, "projects/-/serviceAccounts/"+account)
	}
	return Issuer{Principal: append([]string{string(kubeconfig.GCP), g.key.Email}, chain...), issue: func(ctx context.Context) (Token, error) {
		token, err := g.ownToken(ctx)
		if err != nil || len(chain) == 0 {
			return token, err
		}
		return impersonate(ctx, token, chain)
	}}, nil
}

func (g Google) ownToken(ctx context.Context) (Token, error) {
	if g.injected {
		return metadataToken(ctx)
	}
	x := newExchange(ctx, "Google's token service", public)
	config := jwt.Config{Email: g.key.Email, PrivateKey: []byte(g.key.PrivateKey), PrivateKeyID: g.key.KeyID, Scopes: googleScopes, TokenURL: googleTokenURL}
	token, err := config.TokenSource(x.oauthContext()).Token()
	if err != nil && x.status == 0 && x.err == nil {
		return Token{}, &Error{text: "cannot sign with the service account's key, which must be an RSA key"}
	}
	return x.oauthToken(token, err)
}

func metadataToken(ctx context.Context) (Token, error) {
	address := url.URL{
		Scheme: "http", Host: cmp.Or(os.Getenv("GCE_METADATA_HOST"), googleMetadataHost), Path: "/computeMetadata/v1/instance/service-accounts/default/token",
		RawQuery: url.Values{"scopes": {strings.Join(googleScopes, ",")}}.Encode(),
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return Token{}, &Error{text: "GCE_METADATA_HOST is not a host"}
	}
	request.Header.Set("Metadata-Flavor", "Google")
	var granted struct {
		Token   string `json:"access_token"`
		Seconds int32  `json:"expires_in"`
	}
	asked := time.Now()
	err = newExchange(ctx, "Google's metadata server", local).call(request, &granted)
	return Token{Value: granted.Token, ExpiresAt: asked.Add(time.Duration(granted.Seconds) * time.Second)}, err
}

// impersonate gets a token of the last account in chain, through those before it.
func impersonate(ctx context.Context, caller Token, chain []string) (Token, error) {
	last := len(chain) - 1
	body, _ := json.Marshal(map[string][]string{"delegates": chain[:last], "scope": googleScopes}) //nolint:errchkjson // Plain data.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, googleIAMURL+chain[last]+":generateAccessToken", bytes.NewReader(body))
	if err != nil {
		return Token{}, errors.Wrap(err, "cannot impersonate the service account")
	}
	request.Header.Set("Authorization", "Bearer "+caller.Value)
	request.Header.Set("Content-Type", "application/json")
	var granted struct {
		Token     string    `json:"accessToken"`
		ExpiresAt time.Time `json:"expireTime"`
	}
	err = newExchange(ctx, "Google's IAM service", public).call(request, &granted)
	return Token{Value: granted.Token, ExpiresAt: granted.ExpiresAt}, err
}
