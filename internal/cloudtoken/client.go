package cloudtoken

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/oauth2"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/version"
)

const maxReasonBytes = 500

// public reaches the clouds' APIs, and local the agents on the pod's node, which no proxy can reach.
var public, local = newTransport(http.ProxyFromEnvironment), newTransport(nil)

func newTransport(proxy func(*http.Request) (*url.URL, error)) http.RoundTripper {
	sockets := answer.LimitBuffers(&http.Transport{Proxy: proxy, IdleConnTimeout: 90 * time.Second})
	return answer.NewSource().Transport(metrics.CountRequests("cloud", sockets))
}

// An exchange is the requests to one service for one token. It remembers how the last one went, as not every library says.
type exchange struct {
	ctx     context.Context //nolint:containedctx // x/oauth2 sends some requests without one.
	service string
	next    http.RoundTripper

	status int
	err    error
}

func newExchange(ctx context.Context, service string, next http.RoundTripper) *exchange {
	return &exchange{ctx: answer.Expect(ctx, answer.Probe), service: service, next: next}
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(x.ctx)
	request.Header.Set("User-Agent", version.UserAgent())
	response, err := x.next.RoundTrip(request)
	if x.err = err; err == nil {
		x.status = response.StatusCode
	}
	return response, err
}

// client follows no redirect, which would send the credential to another host.
func (x *exchange) client() *http.Client {
	return &http.Client{Transport: x, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (x *exchange) oauthContext() context.Context {
	return context.WithValue(x.ctx, oauth2.HTTPClient, x.client())
}

// call sends a request, and decodes its JSON answer.
func (x *exchange) call(request *http.Request, into any) error {
	response, err := x.client().Do(request)
	if err != nil {
		return x.failure("")
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(body, into) != nil {
		return x.failure(reasonIn(body))
	}
	return nil
}

// oauthToken converts the result of x/oauth2.
func (x *exchange) oauthToken(token *oauth2.Token, err error) (Token, error) {
	if refusal := (*oauth2.RetrieveError)(nil); errors.As(err, &refusal) {
		return Token{}, x.failure(reasonIn(refusal.Body))
	}
	if err != nil {
		return Token{}, x.failure("")
	}
	return Token{Value: token.AccessToken, ExpiresAt: token.Expiry}, nil
}

// An Error is a failure to get a token.
type Error struct {
	// Outage means that the issuer is down or overloaded. Any other failure needs someone to act.
	Outage bool
	text   string
}

func (e *Error) Error() string { return e.text }

// failure describes the exchange's last request. reason is what the service gave, if anything.
func (x *exchange) failure(reason string) *Error {
	switch {
	case x.err != nil || x.status == 0:
		return &Error{Outage: true, text: fmt.Sprintf("cannot reach %s: %s", x.service, describeTransportError(x.err))}
	case x.status == http.StatusTooManyRequests || x.status == http.StatusRequestTimeout || x.status >= http.StatusInternalServerError:
		return &Error{Outage: true, text: fmt.Sprintf("%s answers %d", x.service, x.status)}
	case x.status == http.StatusOK:
		return &Error{Outage: true, text: "the answer of " + x.service + " holds no token"}
	case reason == "":
		return &Error{text: fmt.Sprintf("%s answers %d", x.service, x.status)}
	}
	return &Error{text: fmt.Sprintf("%s answers %d: %s", x.service, x.status, abbreviate.Text(reason, maxReasonBytes))}
}

// describeTransportError leaves out the local port, which differs on every attempt.
func describeTransportError(err error) string {
	var (
		dns       *net.DNSError
		operation *net.OpError
	)
	switch {
	case errors.As(err, &dns):
		return "cannot look up " + dns.Name
	case err == nil, errors.Is(err, context.DeadlineExceeded):
		return "no answer in time"
	case errors.As(err, &operation):
		return operation.Err.Error()
	}
	return err.Error()
}

// reasonIn returns the message of an OAuth error or of one of Google's APIs. Entra appends a trace ID and the time, which are left out.
func reasonIn(body []byte) string {
	var oauth struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if json.Unmarshal(body, &oauth) == nil {
		description, _, _ := strings.Cut(oauth.Description, "Trace ID:")
		return strings.TrimSpace(oauth.Code + " " + description)
	}
	var google struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &google) // Any other body is not quoted.
	return google.Error.Message
}
