package rke1plan

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"

	"github.com/pkg/errors"
)

// secretDigestRounds makes it slow to guess a password from the digest, which every member of the cluster can read.
const secretDigestRounds = 100_000

// A DigestCache holds the last digest of one cluster, so that the slow rounds run only after a change.
// The zero value is empty. It must stay in memory, as its key is quick to guess at.
type DigestCache struct {
	key    digestKey
	digest string
}

type digestKey struct {
	content [sha256.Size]byte
	salt    string
	rounds  int
}

func (d *Desired) computeDigest() (string, error) {
	fields := maps.Clone(d.fields)
	delete(fields, descriptionKey)
	data, err := json.Marshal(fields)
	if err != nil {
		return "", errors.Wrap(err, "cannot encode the cluster")
	}
	key := digestKey{content: sha256.Sum256(data), salt: AnnotationApplied + d.input.Owner, rounds: 1}
	if d.input.UsesSecret || len(d.writeOnly) > 0 {
		key.rounds = secretDigestRounds
	}
	cache := d.input.Digests
	if cache == nil {
		cache = &DigestCache{}
	}
	if cache.key != key {
		sum, err := pbkdf2.Key(sha256.New, string(data), []byte(key.salt), key.rounds, 16)
		if err != nil {
			return "", errors.Wrap(err, "cannot digest the cluster")
		}
		*cache = DigestCache{key, hex.EncodeToString(sum)}
	}
	return cache.digest, nil
}
