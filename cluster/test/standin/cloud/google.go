package cloud

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It is only frozen, and is what the client signs with.
)

const (
	// PodAccount is the service account that the metadata server has. It must be added.
	PodAccount = "pod@project.iam.gserviceaccount.com"

	platformScope = "https://www.googleapis.com/auth/cloud-platform"
	emailScope    = "https://www.googleapis.com/auth/userinfo.email"
)

type googleGrant struct {
	account   string
	scopes    []string
	expiresAt time.Time
}

// AddGoogleAccount creates a service account, and returns its key as Google's console gives it.
func (s *Server) AddGoogleAccount(email string, settings Settings) (*Principal, map[string]string, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	account := s.Add(email, settings)
	account.Change(func(*Settings) { account.key = &key.PublicKey })
	return account, map[string]string{
		"type": "service_account", "project_id": "project", "private_key_id": rand.Text(), "client_email": email, "client_id": "104000000000000000001",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
		"token_uri":   "https://oauth2.googleapis.com/token", "universe_domain": "googleapis.com",
	}, err
}

func (s *Server) newGoogleToken(account string, scopes []string, life time.Duration) string {
	token := "ya29.c." + rand.Text() + rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.googleTokens[token] = googleGrant{account, scopes, time.Now().Add(life)}
	return token
}

func (s *Server) googleGrant(token string) (googleGrant, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grant := s.googleTokens[token]
	return grant, time.Now().Before(grant.expiresAt) && slices.Contains(grant.scopes, platformScope)
}

// GoogleUser returns whom GKE takes an access token for. Without the scope userinfo.email that is only a number.
func (s *Server) GoogleUser(token string) (string, bool) {
	grant, valid := s.googleGrant(token)
	if !slices.Contains(grant.scopes, emailScope) {
		return "104000000000000000001", valid
	}
	return grant.account, valid
}

func (s *Server) serveGoogleToken(w http.ResponseWriter, r *http.Request) {
	assertion := r.PostFormValue("assertion")
	claims, err := jws.Decode(assertion)
	if err != nil || r.PostFormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		reply(w, http.StatusBadRequest, object{"error": "invalid_request", "error_description": "Bad Request"})
		return
	}
	account := s.find(claims.Iss)
	life, status := account.authorize(Request{Host: r.Host}, http.StatusBadRequest, func(Settings) bool {
		return account.key != nil && jws.Verify(assertion, account.key) == nil && claims.Aud == "https://oauth2.googleapis.com/token" && claims.Exp > time.Now().Unix()
	})
	if status != http.StatusOK {
		reply(w, status, object{"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
		return
	}
	reply(w, status, object{"access_token": s.newGoogleToken(claims.Iss, strings.Fields(claims.Scope), life), "expires_in": life.Seconds(), "token_type": "Bearer"})
}

func (s *Server) serveMetadata(w http.ResponseWriter, r *http.Request) {
	life, status := s.find(PodAccount).authorize(Request{Host: r.Host}, http.StatusForbidden, func(Settings) bool { return r.Header.Get("Metadata-Flavor") == "Google" })
	if status != http.StatusOK {
		http.Error(w, "The request lacks Metadata-Flavor, or the server is down", status)
		return
	}
	token := s.newGoogleToken(PodAccount, strings.Split(r.FormValue("scopes"), ","), life)
	reply(w, status, object{"access_token": token, "expires_in": life.Seconds(), "token_type": "Bearer"})
}

func (s *Server) serveImpersonation(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Scope []string }
	caller, valid := s.googleGrant(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	valid = valid && json.NewDecoder(r.Body).Decode(&asked) == nil
	account, _ := strings.CutSuffix(r.PathValue("call"), ":generateAccessToken")
	life, status := s.find(account).authorize(Request{Host: r.Host}, http.StatusForbidden, func(target Settings) bool { return valid && target.Trusts == caller.account })
	if status != http.StatusOK {
		reply(w, status, object{"error": object{"code": status, "message": "Permission 'iam.serviceAccounts.getAccessToken' denied", "status": "PERMISSION_DENIED"}})
		return
	}
	reply(w, status, object{"accessToken": s.newGoogleToken(account, asked.Scope, life), "expireTime": time.Now().Add(life).UTC().Format(time.RFC3339)})
}
