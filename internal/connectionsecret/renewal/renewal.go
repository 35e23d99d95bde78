// Package renewal decides whether a credential is kept or replaced. It goes by the life that the
// issuer granted and by what was asked for, so a poll or a restart alone never replaces one.
package renewal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
)

const recordVersion = 1

// A Record describes an issued credential. It is stored beside the credential and holds no secret.
type Record struct {
	// ID is the issuer's name for the credential, where it has one.
	ID string `json:"id,omitempty"`
	// Terms is a Digest of what was asked for and of the cluster's CA and address.
	Terms string `json:"terms"`
	// Content is a Digest of the kubeconfig as it was issued.
	Content string `json:"content"`
	// IssuedAt is when the credential was issued, by our clock.
	IssuedAt time.Time `json:"issuedAt"`
	// ExpiresAt is the expiry that the issuer granted. It is zero for a credential that lasts.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

type storedRecord struct {
	Version int `json:"v"`
	Record
}

// Parse reads a stored Record.
func Parse(stored string) (Record, bool) {
	var s storedRecord
	if err := json.Unmarshal([]byte(stored), &s); err != nil || s.Version != recordVersion {
		return Record{}, false
	}
	return s.Record, true
}

// String returns the Record as it is stored.
func (r Record) String() string {
	stored, _ := json.Marshal(storedRecord{recordVersion, r}) //nolint:errchkjson // Only years past 9999 fail, and Parse then refuses the empty text.
	return string(stored)
}

// Digest returns a short digest of a list of texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// shortestUse keeps an issuer whose clock is behind ours from being asked in a tight loop.
const shortestUse = 2 * time.Second

// RenewAt returns when two thirds of the credential's life are over, or zero if it lasts.
func (r Record) RenewAt() time.Time {
	if r.ExpiresAt.IsZero() {
		return time.Time{}
	}
	return r.IssuedAt.Add(max(r.ExpiresAt.Sub(r.IssuedAt)/3*2, shortestUse))
}

// Due says why the credential must be replaced, or returns "" if it is to be kept.
func (r Record) Due(now time.Time, terms string) string {
	switch {
	case r.Terms != terms:
		return "the request, or the cluster's CA or address, has changed"
	case !r.ExpiresAt.IsZero() && !now.Before(r.RenewAt()):
		return "two thirds of its life are over"
	}
	return ""
}
