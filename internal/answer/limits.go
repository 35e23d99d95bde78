// Package answer limits what the answers of other servers can cost the provider. Sizes are counted while reading and after
// decompression, and include what the JSON will take once it is decoded. Each answer has a limit of its own. Answers that are being
// read or decoded share one budget, and what is kept of them shares another. No namespace can use all of either.
//
// Every HTTP client sends through Source.Transport. Lists and watches are read with a Stream, and what is kept is counted in a Holding.
package answer

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
)

const (
	// MaxObjectBytes limits one object, watch event or document. etcd stores at most 1.5 MiB by default, which JSON's escapes can make six times as long.
	MaxObjectBytes = 12 << 20
	// maxProbeBytes limits the answers that tell a cluster's health and version. The largest is a Namespace, with up to 256 KiB of annotations.
	maxProbeBytes = 2 << 20
	// maxCost limits the memory that one answer is estimated to take once it is decoded.
	maxCost = 48 << 20
	// freeCost is what an answer may cost without drawing on any budget, so that ordinary answers never wait.
	freeCost = 128 << 10

	maxHeaderBytes = 64 << 10
	// streamWindow is how much an HTTP/2 server may send ahead of the reader. Go's default is 4 MiB for each request.
	streamWindow = 128 << 10
)

// CheckServer is the cure for an answer that no real server sends.
const CheckServer = "check the server's address and any proxy in front of it"

// A LimitError says that an answer, or all that is kept of answers, is over a limit. Its text names the
// limit and the cure, is the same on every attempt, and quotes nothing of the answer.
type LimitError struct{ text string }

func (e *LimitError) Error() string { return e.text }

// Limitf returns a LimitError.
func Limitf(format string, args ...any) error { return &LimitError{fmt.Sprintf(format, args...)} }

// IsLimit reports whether err is or wraps a LimitError.
func IsLimit(err error) bool { return errors.As(err, new(*LimitError)) }

// A Form says what a request expects, and so which limits apply to its answer.
type Form int

const (
	// Typed is the default. The answer is read whole, and may be decoded into a list of Kubernetes' Go types.
	Typed Form = iota
	// Object is one object or document, which is read whole.
	Object
	// Probe is a short answer, such as that of /readyz.
	Probe
	// Streamed is a list or a watch. The caller must read a successful answer with a Stream.
	Streamed
)

type formKey struct{}

// Expect returns a context whose requests expect answers of a form.
func Expect(ctx context.Context, form Form) context.Context {
	return context.WithValue(ctx, formKey{}, form)
}

func formOf(ctx context.Context) Form {
	form, _ := ctx.Value(formKey{}).(Form)
	return form
}

func (f Form) maxBytes() int {
	if f == Probe {
		return maxProbeBytes
	}
	return MaxObjectBytes
}
