package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"

	"github.com/pkg/errors"
	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrConnecting means that a cluster's first answer is still awaited. Its users are woken when it comes.
var ErrConnecting = errors.New("waiting for the cluster's first answer")

// refusal stands in for a 401's own text, which is one word.
const refusal = "refuses the credential (401 Unauthorized); it may have expired or been revoked"

// MissingObject returns the resource and the name of the object that an API server says does not exist.
// Both are empty for any other error, such as the 404 of a proxy or of a path that is not served.
func MissingObject(err error) (resource, name string) {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return "", ""
	}
	return status.Status().Details.Kind, status.Status().Details.Name
}

// IsUnreachable reports whether err says that a cluster did not answer or is not ready.
func IsUnreachable(err error) bool {
	var f fault
	if errors.As(err, &f) {
		return !f.refused
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch status.Status().Code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// IsRefused reports whether err says that a cluster refuses the credential, or that its certificate is not trusted.
func IsRefused(err error) bool {
	var f fault
	if errors.As(err, &f) {
		return f.refused
	}
	return apierrors.IsUnauthorized(err)
}

// A fault is a failure of the connection. Its text is the same each time, so that a status does not churn.
type fault struct {
	text    string
	refused bool
	cause   error
}

func (f fault) Error() string { return f.text }
func (f fault) Unwrap() error { return f.cause }

func transportFault(err error) fault {
	var (
		invalid      x509.CertificateInvalidError
		verification *tls.CertificateVerificationError
		dns          *net.DNSError
		operation    *net.OpError
		network      net.Error
	)
	switch {
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return fault{"the server's certificate has expired or is not valid yet", true, err}
	case errors.As(err, &verification):
		return fault{"the server's certificate is not trusted: " + verification.Err.Error(), true, err}
	case errors.As(err, &dns):
		return fault{"cannot look up " + dns.Name, false, err}
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return fault{"no answer in time", false, err}
	case errors.As(err, &operation):
		// "remote error" is a TLS alert, such as for a client certificate that the server will not take.
		return fault{operation.Err.Error(), operation.Op == "remote error", err}
	}
	return fault{err.Error(), false, err}
}

// brokenOff marks as a fault an answer that was cut short after its headers, which the transport does not see.
func brokenOff(err error) error {
	var (
		known     fault
		stream    http2.StreamError
		operation *net.OpError
	)
	switch {
	case errors.As(err, &known):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return transportFault(err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &stream), errors.As(err, &operation):
		return fault{"the answer broke off", false, err}
	}
	return err
}

// alertTransport classifies failed requests, and has the cluster probed when one hints at trouble.
type alertTransport struct {
	next    http.RoundTripper
	cluster *Cluster
}

func (t alertTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// A closed connection must not dial again: nobody would close the new socket.
	if err := t.cluster.ctx.Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fault{"the connection was closed", false, err}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		if !errors.Is(err, context.Canceled) {
			t.cluster.monitor.suspect()
		}
		return nil, transportFault(err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		t.cluster.monitor.suspect()
	}
	return response, nil
}
