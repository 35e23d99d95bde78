package client

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

var pageTitle = regexp.MustCompile(`(?is)<title>([^<]{1,120})</title>`)

// APIError is an error response from Rancher's API.
type APIError struct {
	Status  int
	Code    string
	Field   string
	Message string
	// Object is the name of the object that an error of the Kubernetes API is about, if any.
	Object string
}

func (e *APIError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("Rancher answered %d %s", e.Status, e.Code))
	if e.Field != "" {
		text += fmt.Sprintf(" for field %q", e.Field)
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	switch {
	case e.Status != http.StatusUnauthorized:
	case strings.Contains(e.Message, "clusterID does not match"):
		text += " (the API token is scoped to one cluster; create one with no scope)"
	case strings.Contains(e.Message, "must authenticate"):
		text += " (the API token is wrong, expired or deleted; replace it in the config's Secret)"
	}
	return text
}

// UnexpectedResponseError is a response that did not come from Rancher's API, such as
// a load balancer's error page. Its status says nothing about the requested object.
type UnexpectedResponseError struct {
	URL    string
	Status int
	// Content describes the response without quoting its body.
	Content string
	// unknownPath means that this is how a Go server, such as the Kubernetes API, answers for a path that it does not serve.
	unknownPath bool
}

func (e *UnexpectedResponseError) Error() string {
	return fmt.Sprintf("%s answered %d %s with %s, not with Rancher's JSON; check the URL and any proxy in front of Rancher",
		e.URL, e.Status, http.StatusText(e.Status), e.Content)
}

// ConnectionError is a request that got no complete response.
type ConnectionError struct {
	URL string
	Err error
}

func (e *ConnectionError) Unwrap() error { return e.Err }

func (e *ConnectionError) Error() string {
	cause := e.Err
	if u := (*url.Error)(nil); errors.As(cause, &u) {
		cause = u.Err
	}
	// Drop the addresses: the local port differs on each attempt, and the message must stay the same.
	if op := (*net.OpError)(nil); errors.As(cause, &op) {
		cause = op.Err
	}
	text := fmt.Sprintf("no answer from Rancher at %s: %v", e.URL, cause)
	if errors.As(e.Err, new(*tls.CertificateVerificationError)) {
		text += " (set caBundle to the CA that signed Rancher's certificate)"
	}
	return text
}

// IsNotFound reports whether Rancher itself answered 404.
func IsNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// IsForbidden reports whether Rancher itself answered 403. A standard user
// also gets 403 for an object that was just created or no longer exists.
func IsForbidden(err error) bool { return hasStatus(err, http.StatusForbidden) }

// IsUnauthorized reports whether Rancher refused the token.
func IsUnauthorized(err error) bool { return hasStatus(err, http.StatusUnauthorized) }

// IsConflict reports whether Rancher answered 409, as it does if a name is already taken.
func IsConflict(err error) bool { return hasStatus(err, http.StatusConflict) }

func hasStatus(err error, status int) bool {
	var api *APIError
	return errors.As(err, &api) && api.Status == status
}

// HadNoEffect reports whether a failed write is certain to have changed nothing.
func HadNoEffect(err error) bool {
	var (
		api        *APIError
		unexpected *UnexpectedResponseError
		op         *net.OpError
	)
	switch {
	case errors.As(err, &api):
		return api.Status/100 == 4
	case errors.As(err, &unexpected):
		return unexpected.Status == http.StatusTooManyRequests
	case errors.As(err, &op):
		return op.Op == "dial"
	}
	return errors.As(err, new(*tls.CertificateVerificationError))
}

func (c *Client) responseError(resp *response) error {
	var status metav1.Status
	if resp.kubernetes && json.Unmarshal(resp.body, &status) == nil && status.Kind == "Status" {
		return c.statusError(resp.status, &status)
	}
	// The body's own status is a string in a 401 and a number elsewhere, so it is not read.
	var body struct{ Type, Code, FieldName, Message string }
	if json.Unmarshal(resp.body, &body) != nil || body.Type != "error" {
		return c.unexpectedResponseError(resp)
	}
	return &APIError{Status: resp.status, Code: c.errorText(body.Code), Field: c.errorText(body.FieldName), Message: c.errorText(withoutRoles(body.Message))}
}

// withoutRoles drops the list of unrelated roles that Kubernetes appends to a refusal, because it changes with each request.
func withoutRoles(message string) string {
	message, _, _ = strings.Cut(message, ": RBAC: ")
	return message
}

func (c *Client) unexpectedResponseError(resp *response) error {
	content := "other content"
	location, err := url.Parse(resp.header.Get("Location"))
	switch title := pageTitle.FindSubmatch(resp.body); {
	case resp.status/100 == 3 && err == nil:
		content = "a redirect to " + (&url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}).String()
	case title != nil:
		content = fmt.Sprintf("an HTML page titled %q", strings.Join(strings.Fields(string(title[1])), " "))
	case strings.HasPrefix(http.DetectContentType(resp.body), "text/html"):
		content = "an HTML page"
	case len(resp.body) == 0:
		content = "an empty body"
	}
	unknownPath := resp.status == http.StatusNotFound && strings.TrimSpace(string(resp.body)) == "404 page not found"
	return &UnexpectedResponseError{URL: c.URL(), Status: resp.status, Content: c.errorText(content), unknownPath: unknownPath}
}

// errorText returns a short copy of text from an answer, without the token. A resource may keep its error for long.
func (c *Client) errorText(text string) string {
	const maxBytes = 16 << 10
	return abbreviate.Text(c.redactToken(text), maxBytes)
}

func (c *Client) redactToken(text string) string {
	secret := c.config.Token[strings.LastIndex(c.config.Token, ":")+1:]
	if secret == "" {
		return text
	}
	return strings.ReplaceAll(text, secret, "[redacted]")
}
