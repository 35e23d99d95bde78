package bundle

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// maxListed is how many objects one message names.
const maxListed = 5

// messages turns IDs and errors into text that holds no secret. It is safe for concurrent use.
type messages struct {
	redactor *redact.Set
	// omitValues masks every value that a server's error quotes. It is set unless the bundle is known to use no secret.
	omitValues bool
}

// name returns an object's name, and exempts it from redaction.
func (m *messages) name(id inventory.ID) string {
	m.redactor.Allow(id.Kind, id.Namespace, id.Name)
	return id.String()
}

func (m *messages) list(ids []inventory.ID) string {
	return abbreviate.ListFunc(ids, maxListed, m.name)
}

// shorten redacts a text before it cuts it, because half of a secret would not be recognised.
func (m *messages) shorten(text string, limit int) string {
	return abbreviate.Text(m.redactor.Text(text), limit)
}

// requestReasons are the reasons for a failed request that a retry may cure, and for one that someone must act on.
type requestReasons struct{ transient, permanent Reason }

var (
	applyReasons = requestReasons{ReasonApplying, ReasonApplyFailed}
	pruneReasons = requestReasons{ReasonPruning, ReasonPruneFailed}
)

// requestProblem classifies and describes the failure of a request about an object.
func (m *messages) requestProblem(id inventory.ID, err error, reasons requestReasons) *problem {
	reason := reasons.permanent
	var fieldConflict apply.FieldConflictError
	switch {
	case errors.Is(err, remote.ErrConnecting):
		return newProblem(ReasonConnecting, "waiting for the first list of its kind")
	case errors.Is(err, errOversized):
		return newProblem(reason, "%v", errOversized)
	case errors.As(err, &fieldConflict):
		return conflict("%v", fieldConflict)
	case apply.LacksNamespace(err):
		return missingNamespace(id.Namespace)
	case errors.Is(err, remote.ErrNotServed), errors.Is(err, apply.ErrVersionGone), errors.Is(err, apply.ErrChanged), errors.Is(err, context.Canceled):
		return newProblem(reasons.transient, "%v", err)
	case answer.IsLimit(err):
		reason = ReasonLimitExceeded
	case remote.IsUnreachable(err):
		reason = reasons.transient
	case remote.IsRefused(err):
		reason = ReasonCredentialRefused
	}
	m.name(id) // The server's message may name the object.
	return newProblem(reason, "%s", m.shorten(apply.DescribeError(err, m.omitValues || apply.IsSecret(id)), 2*maxDetailBytes))
}

// applyProblem is requestProblem for a request that sent the object's content.
func (m *messages) applyProblem(o *object, err error) *problem {
	if apply.IsSecret(o.ID) {
		m.redactSecretData(o.JSON)
	}
	return m.requestProblem(o.ID, err, applyReasons)
}

// redactSecretData redacts the values of a rendered Secret, even those that came from a public source.
func (m *messages) redactSecretData(manifest []byte) {
	var secret struct {
		Data map[string]string `json:"data"`
	}
	_ = json.Unmarshal(manifest, &secret)
	for _, encoded := range secret.Data {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		m.redactor.Add(encoded, string(decoded))
	}
}
