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

	"github.com/providerclusters/provider-clusters/internal/answer"
)

// ErrConnecting means that a cluster's first probe or a watch's first list has not finished. Sessions are notified when it does.
var ErrConnecting = errors.New("waiting for the cluster's first answer")

// errNotAPIServer is the error for a successful response that is not what was asked for, such as a proxy's login page.
var errNotAPIServer = errors.New("the answer is not that of a Kubernetes API server")

// unauthorizedText replaces the message of a 401, which is only the word "Unauthorized".
const unauthorizedText = "refuses the credential (401 Unauthorized); it may have expired or been revoked"

const noAnswerText = "no answer in time"

// MissingObject returns the resource and the name of the object that an API server says does not exist.
// Both are empty for any other error, such as the 404 of a proxy or of a path that is not served.
func MissingObject(err error) (resource, name string) {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return "", ""
	}
	return status.Status().Details.Kind, status.Status().Details.Name
}

// IsMissing reports whether err is an API server's own answer that the named object does not exist.
func IsMissing(err error, name string) bool {
	_, missing := MissingObject(err)
	return missing != "" && missing == name
}

// IsUnreachable reports whether err means that a cluster did not respond or is not ready.
func IsUnreachable(err error) bool {
	var f connectionError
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

// IsRefused reports whether err means that a cluster rejects the credential, or that its certificate is not trusted.
func IsRefused(err error) bool {
	var f connectionError
	if errors.As(err, &f) {
		return f.refused
	}
	return apierrors.IsUnauthorized(err)
}

// A connectionError is a failure to reach a cluster or to authenticate with it.
// Its text is the same on every attempt, so that a retry does not change a status.
type connectionError struct {
	text    string
	refused bool
	cause   error
}

func (f connectionError) Error() string { return f.text }
func (f connectionError) Unwrap() error { return f.cause }

// classifyTransportError describes an error that came instead of a response.
func classifyTransportError(err error) connectionError {
	var (
		invalid      x509.CertificateInvalidError
		verification *tls.CertificateVerificationError
		dns          *net.DNSError
		operation    *net.OpError
		network      net.Error
		stream       http2.StreamError
	)
	switch {
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return connectionError{"the server's certificate has expired or is not valid yet", true, err}
	case errors.As(err, &verification):
		return connectionError{"the server's certificate is not trusted: " + verification.Err.Error(), true, err}
	case errors.As(err, &dns):
		return connectionError{"cannot look up " + dns.Name, false, err}
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return connectionError{noAnswerText, false, err}
	case errors.As(err, &stream):
		return connectionError{"the answer broke off", false, err}
	case errors.As(err, &operation):
		// "remote error" is a TLS alert, for example when the server rejects the client certificate.
		return connectionError{operation.Err.Error(), operation.Op == "remote error", err}
	}
	return connectionError{err.Error(), false, err}
}

// describeError returns the error of a request with a text that is clear and does not change. It returns nil for nil.
func describeError(err error) error {
	if limit := (*answer.LimitError)(nil); errors.As(err, &limit) && !IsUnreachable(err) {
		// Leave out the URL, which may hold a continue token.
		return limit
	}
	if apierrors.IsUnauthorized(err) {
		return connectionError{"the server " + unauthorizedText, true, err}
	}
	return classifyReadError(err)
}

// classifyReadError returns a connectionError for a timeout, or for a response that was cut off after
// its headers, which the transport does not see. It returns other errors unchanged.
func classifyReadError(err error) error {
	var (
		known     connectionError
		stream    http2.StreamError
		operation *net.OpError
	)
	switch {
	case errors.As(err, &known):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return classifyTransportError(err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &stream), errors.As(err, &operation):
		return connectionError{"the answer broke off", false, err}
	}
	return err
}

// monitoredTransport classifies failed requests. It requests a health probe after a transport error or a 401.
type monitoredTransport struct {
	next    http.RoundTripper
	cluster *Cluster
}

func (t monitoredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Do not dial after the Cluster was closed, because nothing would close the new socket.
	if err := t.cluster.ctx.Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, connectionError{"the connection was closed", false, err}
	}
	done := t.cluster.monitor.track(request.Context())
	response, err := t.next.RoundTrip(request)
	if done(); err != nil && errors.Is(context.Cause(request.Context()), errStoppedAnswering) {
		return nil, errStoppedAnswering
	}
	if limit, over := err.(*answer.LimitError); over { //nolint:errorlint // A wrapped one is the dialer's, and means that there is no connection.
		return nil, limit
	}
	if err != nil {
		if !errors.Is(err, context.Canceled) {
			t.cluster.monitor.requestProbe()
		}
		return nil, classifyTransportError(err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		t.cluster.monitor.requestProbe()
	}
	return response, nil
}
