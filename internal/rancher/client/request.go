package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

const (
	// writeTimeoutFactor allows for the 30 seconds that Rancher may spend checking S3 credentials during a write.
	writeTimeoutFactor = 3
	maxAttempts        = 4
	// maxRetryDelay is the longest wait for a retry. After a longer Retry-After the request fails, so that it blocks no worker.
	maxRetryDelay = 5 * time.Second
	// pageStartBytes is how much of a page is kept to describe an answer that is not Rancher's.
	pageStartBytes = 16 << 10
)

// A request addresses <root>[/namespaces/<namespace>]/<collection>[/<id>].
type request struct {
	method string
	// root defaults to /v3.
	root       string
	namespace  string
	collection string
	id         string
	query      url.Values
	body       any
	// accept defaults to plain JSON.
	accept string
	// allowNull accepts the JSON value null as a response, which leaves the result empty.
	allowNull bool
	// stream, if set, reads the body of a successful response, of which only the start is then returned.
	stream func(ctx context.Context, body io.Reader) error
}

type response struct {
	status int
	header http.Header
	body   []byte
	tls    *tls.ConnectionState
	// kubernetes means that the request went to the Kubernetes API of Rancher's own cluster.
	kubernetes bool
}

func (c *Client) get(ctx context.Context, collection, id string, out any) error {
	return c.call(ctx, request{method: http.MethodGet, collection: collection, id: id}, out)
}

func (c *Client) post(ctx context.Context, collection string, body, out any) error {
	return c.call(ctx, request{method: http.MethodPost, collection: collection, body: body}, out)
}

// remove deletes an object. It succeeds if the object is already gone.
func (c *Client) remove(ctx context.Context, collection, id string) error {
	if id == "" {
		return errors.New("the ID is empty")
	}
	_, err := c.send(ctx, request{method: http.MethodDelete, collection: collection, id: id})
	if IsNotFound(err) {
		return nil
	}
	return err
}

// call sends a request and decodes the response into out.
func (c *Client) call(ctx context.Context, req request, out any) error {
	scoped, end := answer.WithScope(ctx)
	defer end()
	resp, err := c.send(scoped, req)
	if err == nil && (!req.allowNull || string(bytes.TrimSpace(resp.body)) != "null") {
		err = c.decode(resp, out)
	}
	if err != nil {
		return err
	}
	return answer.HoldLarge(ctx, memsize.Of(out))
}

func (c *Client) decode(resp *response, out any) error {
	// Rancher's responses have a type field, and those of Kubernetes a kind. A login page or another API has neither.
	var envelope struct{ Type, Kind any }
	if json.Unmarshal(resp.body, &envelope) != nil || !isText(envelope.Type) && (!resp.kubernetes || !isText(envelope.Kind)) {
		return c.unexpectedResponseError(resp)
	}
	return unmarshal(resp.body, out)
}

func isText(value any) bool {
	text, _ := value.(string)
	return text != ""
}

// send returns a 2xx response or an error, after any retries that are safe.
func (c *Client) send(ctx context.Context, req request) (*response, error) {
	delays := backoff.Exponential{Initial: c.config.Backoff, Max: maxRetryDelay}
	for attempt := 1; ; attempt++ {
		resp, err := c.roundTrip(ctx, req)
		if err != nil {
			return nil, err
		}
		if resp.status/100 == 2 {
			return resp, nil
		}
		delay := max(retryAfter(resp.header), wait.Jitter(delays.Delay(attempt-1), 0.25))
		if attempt == maxAttempts || delay > maxRetryDelay || !retryable(req.method, resp.status) {
			return nil, c.responseError(resp)
		}
		select {
		case <-ctx.Done():
			return nil, c.responseError(resp)
		case <-time.After(delay):
		}
	}
}

// retryable is false for a POST or PUT that got a 5xx, because it may have taken effect.
func retryable(method string, status int) bool {
	return status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && (method == http.MethodGet || method == http.MethodDelete)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

func (c *Client) roundTrip(ctx context.Context, req request) (*response, error) {
	timeout := c.config.Timeout
	if req.method != http.MethodGet {
		timeout *= writeTimeoutFactor
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.Errorf("timed out after %s", timeout))
	defer cancel()
	form := answer.Object
	if req.stream != nil {
		form = answer.Streamed
	}
	httpReq, err := c.newRequest(answer.Expect(ctx, form), req)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		return nil, c.readError(err)
	}
	defer resp.Body.Close() //nolint:errcheck // The body is only read.
	result := &response{status: resp.StatusCode, header: resp.Header, tls: resp.TLS, kubernetes: strings.HasPrefix(req.root, localCluster)}
	if req.stream == nil || resp.StatusCode/100 != 2 {
		result.body, err = io.ReadAll(resp.Body)
		return result, c.readError(err)
	}
	if result.body, err = io.ReadAll(io.LimitReader(resp.Body, pageStartBytes)); err == nil {
		err = req.stream(ctx, io.MultiReader(bytes.NewReader(result.body), resp.Body))
	}
	if errors.Is(err, answer.ErrMalformed) {
		return nil, c.unexpectedResponseError(result)
	}
	return result, c.readError(err)
}

// readError describes the failure to get or read a response. It returns nil for nil.
func (c *Client) readError(err error) error {
	var limit *answer.LimitError
	switch {
	case errors.As(err, &limit):
		return errors.Wrapf(limit, "Rancher at %s", c.URL())
	case err == nil, errors.As(err, new(undecodableError)):
		return err
	}
	return &ConnectionError{URL: c.URL(), Err: err}
}

// An undecodableError is an answer of Rancher's whose fields have unexpected types.
type undecodableError struct{ error }

func unmarshal(data []byte, out any) error {
	if err := json.Unmarshal(data, out); err != nil {
		return undecodableError{errors.Wrap(err, "cannot decode Rancher's answer")}
	}
	return nil
}

func (c *Client) newRequest(ctx context.Context, req request) (*http.Request, error) {
	for _, segment := range []string{req.namespace, req.collection, req.id} {
		if segment == "." || segment == ".." || strings.Contains(segment, "/") {
			return nil, errors.Errorf("%q is not a Rancher ID", segment)
		}
	}
	target := *c.base
	target.Path += cmp.Or(req.root, "/v3")
	if req.namespace != "" {
		target.Path += "/namespaces/" + req.namespace
	}
	target.Path += "/" + req.collection
	if req.id != "" {
		target.Path += "/" + req.id
	}
	target.RawQuery = req.query.Encode()

	var body bytes.Buffer
	if req.body != nil {
		if err := json.NewEncoder(&body).Encode(req.body); err != nil {
			return nil, errors.Wrap(err, "cannot encode the request")
		}
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.method, target.String(), &body)
	if err != nil {
		return nil, errors.Wrap(err, "cannot build the request")
	}
	httpReq.Header.Set("Authorization", "Bearer "+c.config.Token)
	httpReq.Header.Set("Accept", cmp.Or(req.accept, "application/json"))
	httpReq.Header.Set("Content-Type", "application/json")
	httpReq.Header.Set("User-Agent", c.config.UserAgent)
	return httpReq, nil
}
