package kubeconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/client-go/util/cert"
)

// Fingerprint changes with the address, the CA or the credential, and not with
// names, the namespace, extensions or formatting.
func (c *Config) Fingerprint() string { return c.digests().whole }

// EndpointFingerprint is Fingerprint without the token and the client certificate.
func (c *Config) EndpointFingerprint() string { return c.digests().endpoint }

// Principal returns a digest of whom the credential claims to be, which a renewal does not change. It is empty for an opaque token.
func (c *Config) Principal() string { return c.digests().principal }

// fingerprints are computed when a Config is loaded, as every reconcile asks for them.
type fingerprints struct{ whole, endpoint, principal string }

func (c *Config) digests() fingerprints {
	if c.fingerprints.whole != "" {
		return c.fingerprints
	}
	cluster, user := c.cluster, c.user
	cluster.Extensions, user.Extensions = nil, nil
	whole := digest(cluster, user)
	user.Token, user.ClientCertificateData, user.ClientKeyData = "", nil, nil
	return fingerprints{whole: whole, endpoint: digest(cluster, user), principal: c.principal()}
}

func (c *Config) principal() string {
	var subject []byte
	if chain, err := cert.ParseCertsPEM(c.user.ClientCertificateData); err == nil {
		subject = chain[0].RawSubject
	}
	var claims struct {
		Issuer     string `json:"iss"`
		Subject    string `json:"sub"`
		Groups     any    `json:"groups"`
		Kubernetes struct {
			Account struct {
				UID string `json:"uid"`
			} `json:"serviceaccount"`
		} `json:"kubernetes.io"`
	}
	if c.user.Token != "" && (!decodeClaims(c.user.Token, &claims) || claims.Subject == "") {
		return ""
	}
	return digest(subject, claims)
}

func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // Plain data, written to memory.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
