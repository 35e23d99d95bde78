package kubeconfig

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
)

// lastSecond is the end of the year 9999, beyond which RFC 3339 has no dates.
const lastSecond = 253402300799

// Expiry returns when the client certificate or the token expires, whichever
// is first. It returns false if neither states an expiry.
func (c *Config) Expiry() (time.Time, bool) {
	var ends []time.Time
	if chain, err := cert.ParseCertsPEM(c.user.ClientCertificateData); err == nil {
		for _, certificate := range chain {
			ends = append(ends, certificate.NotAfter)
		}
	}
	if end, ok := tokenExpiry(c.user.Token); ok {
		ends = append(ends, end)
	}
	if len(ends) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(ends, time.Time.Compare).UTC(), true
}

// tokenExpiry reads a JWT's exp claim. It does not verify the signature, which only the server can.
func tokenExpiry(token string) (time.Time, bool) {
	segments := strings.Split(token, ".")
	if len(segments) != 3 {
		return time.Time{}, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(segments[1], "="))
	if err != nil {
		return time.Time{}, false
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	if json.Unmarshal(payload, &claims) != nil || claims.Expiry <= 0 || claims.Expiry > lastSecond {
		return time.Time{}, false
	}
	return time.Unix(int64(claims.Expiry), 0), true
}
