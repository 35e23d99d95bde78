package cloud

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It is only frozen.
)

const (
	// Tenant is the Entra tenant of every application.
	Tenant = "0b6f1f0e-51a4-4c6b-9a55-3f2f6f7c1d20"
	// AKSAudience is the audience that every AKS cluster accepts.
	AKSAudience = "6dae42f8-4368-4678-94ff-3960e28e3630"

	signingKeyID = "stand-in"
)

// ObjectID returns the claim oid of an application's tokens, which RBAC names.
func ObjectID(clientID string) string { return "object-of-" + clientID }

func (s *Server) serveEntra(w http.ResponseWriter, r *http.Request) {
	client := r.PostFormValue("client_id")
	audience, isDefault := strings.CutSuffix(r.PostFormValue("scope"), "/.default")
	life, status := s.find(client).authorize(Request{Host: r.Host}, http.StatusUnauthorized, func(application Settings) bool {
		bySecret := application.Secret != "" && application.Secret == r.PostFormValue("client_secret")
		byAssertion := application.PodToken != "" && application.PodToken == r.PostFormValue("client_assertion") &&
			r.PostFormValue("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
		return (bySecret || byAssertion) && isDefault && r.PathValue("tenant") == Tenant && r.PostFormValue("grant_type") == "client_credentials"
	})
	if status != http.StatusOK {
		// Entra's description differs on every attempt.
		reply(w, status, object{"error": "invalid_client", "error_description": "AADSTS7000215: The client's credential is not valid. Trace ID: " + rand.Text() + " Timestamp: " + time.Now().String()})
		return
	}
	token, err := jws.Encode(&jws.Header{Algorithm: "RS256", Typ: "JWT", KeyID: signingKeyID}, &jws.ClaimSet{
		Iss: s.IssuerURL, Aud: audience, Sub: ObjectID(client), Exp: time.Now().Add(life).Unix(), PrivateClaims: object{"oid": ObjectID(client), "uti": rand.Text()},
	}, s.signingKey)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, status, object{"access_token": token, "expires_in": life.Seconds() - 1, "token_type": "Bearer"})
}

func (s *Server) serveDiscovery(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{"issuer": s.IssuerURL, "jwks_uri": s.IssuerURL + "/keys", "id_token_signing_alg_values_supported": []string{"RS256"}})
}

func (s *Server) serveKeys(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, object{"keys": []object{{
		"kty": "RSA", "use": "sig", "alg": "RS256", "kid": signingKeyID, "e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(s.signingKey.N.Bytes()),
	}}})
}
