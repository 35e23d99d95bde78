// Package renewal decides whether a credential is kept or replaced. The decision depends only on the
// lifetime that the issuer granted and on what was requested, so a poll or a restart alone never replaces one.
package renewal

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// Annotation holds, on a connection secret, the Record of its credential.
const Annotation = "clusters.m.crossplane.io/credential"

var recordFormat = versioned.Format[Record]{Version: 1}

// A Record describes an issued credential. It is stored beside the credential and holds no secret.
type Record struct {
	// ID is the issuer's name for the credential, where it has one.
	ID string `json:"id,omitempty"`
	// RequestDigest is a Digest of the request and of the cluster's CA and address.
	RequestDigest string `json:"terms"`
	// Principal is a Digest of whom an opaque token authenticates. Tokens with the same one share a connection.
	Principal string `json:"principal,omitempty"`
	// KubeconfigDigest is a Digest of the published kubeconfig. It shows whether someone has edited the Secret.
	KubeconfigDigest string `json:"content"`
	// IssuedAt is when the credential was issued, by our clock.
	IssuedAt time.Time `json:"issuedAt"`
	// ExpiresAt is the expiry that the issuer granted. It is zero for a credential that never expires.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Parse reads a stored Record. It returns false for one that is damaged or has another version.
func Parse(stored string) (Record, bool) {
	record, err := recordFormat.Decode(stored)
	return record, err == nil
}

// RecordOf returns the Record in a Secret's annotations, unless its kubeconfig has been edited since.
func RecordOf(annotations map[string]string, kubeconfig []byte) (Record, bool) {
	if record, ok := Parse(annotations[Annotation]); ok && record.KubeconfigDigest == Digest(string(kubeconfig)) {
		return record, true
	}
	return Record{}, false
}

// Expired reports whether the credential's life is over.
func (r Record) Expired(now time.Time) bool { return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt) }

// String returns the Record as it is stored.
func (r Record) String() string { return recordFormat.Encode(r) }

// Digest returns a short digest of a list of strings. Records store it, so it must not change.
func Digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// minRenewalDelay prevents a tight loop of renewals when the issuer's clock is behind ours,
// so that every new credential seems to have expired already.
const minRenewalDelay = 2 * time.Second

// RenewAt returns when two thirds of the credential's life are over, or zero if it never expires.
func (r Record) RenewAt() time.Time {
	if r.ExpiresAt.IsZero() {
		return time.Time{}
	}
	return r.IssuedAt.Add(max(r.ExpiresAt.Sub(r.IssuedAt)/3*2, minRenewalDelay))
}

// RenewalReason says why the credential must be replaced, or returns "" if it is to be kept.
func (r Record) RenewalReason(now time.Time, requestDigest string) string {
	switch {
	case r.RequestDigest != requestDigest:
		return "the request, or the cluster's CA or address, has changed"
	case !r.ExpiresAt.IsZero() && !now.Before(r.RenewAt()):
		return "two thirds of its life are over"
	}
	return ""
}
