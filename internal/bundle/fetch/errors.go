package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"unicode"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

// A problem is an error whose text is stable and safe to show. The errors of net/http and oras are neither:
// they quote signed URLs, local ports and response bodies. So they are replaced by a problem, and never wrapped.
type problem string

func (p problem) Error() string { return string(p) }

func problemf(format string, args ...any) error { return problem(fmt.Sprintf(format, args...)) }

const errHTML = problem("the server sent an HTML page, such as a login page; check the address, and whether it needs a secretRef")

func (o Origin) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot fetch %s: %w", o, err)
}

// printable bounds a name that a user or a server chose, and keeps it on one line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, abbreviate.Text(text, 100))
}

func sizeText(size int64) string {
	if size < 1<<20 {
		return fmt.Sprintf("%d KiB", size>>10)
	}
	return fmt.Sprintf("%d MiB", size>>20)
}

// explain replaces the error of a request or of a read by a problem.
func explain(err error) error {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	if p := explainTLS(err); p != nil {
		return p
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return problemf("cannot reach the proxy: %v", explain(op.Err))
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return problem("the host name is not known to DNS")
		}
		return problem("the DNS lookup of the host name failed")
	}
	timeout, isNet := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case isNet && timeout.Timeout():
		return problem("the server did not answer in time")
	case errors.Is(err, syscall.ECONNREFUSED):
		return problem("the connection was refused")
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return problem("there is no route to the host")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return problem("the connection was closed before the answer was complete")
	}
	return problem("the connection failed or the answer is not valid HTTP; check the address and any proxy")
}

func explainTLS(err error) error {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return problem("the server's certificate is for another host name")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return problem("the server's certificate has expired or is not valid yet")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return problem("the server's certificate is not trusted; put its CA under ca.crt in the Secret of secretRef")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return problem("the server does not speak TLS; plain HTTP needs insecure: true and, unless it is a registry, an http:// address")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return problemf("the server refused the TLS handshake (%v)", op.Err)
	}
	return nil
}

// statusProblem explains a status other than 200. denied is the cure if that status refuses access.
func statusProblem(code int, denied string) error {
	text := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", code, http.StatusText(code)))
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return problem(text + "; " + denied)
	case http.StatusNotFound:
		return notFoundError{problem(text + "; check the address")}
	}
	return problem(text)
}

// A notFoundError is the problem of a 404.
type notFoundError struct{ problem }

func isNotFound(err error) bool {
	_, ok := errors.AsType[notFoundError](err)
	return ok
}
