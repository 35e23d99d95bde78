// Package client is a typed client for the parts of Rancher's /v3 API that
// RKE1 clusters need.
//
// It sends its token to the configured host and nowhere else: it follows no
// redirect, and takes only the query from a paging link. It never repeats a
// write that may have taken effect, and none of its errors holds the token.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/metrics"
)

const (
	defaultTimeout = 20 * time.Second
	// Rancher tries S3 credentials during a write, for up to 30 seconds.
	writeTimeoutFactor = 3
	defaultBackoff     = 250 * time.Millisecond
	maxAttempts        = 4
	// A longer Retry-After is left to the caller, so that no worker sits it out.
	maxRetryAfter = 5 * time.Second
	maxBodyBytes  = 64 << 20
)

// Config says where Rancher is and how to log in.
type Config struct {
	// URL is Rancher's address, with or without a trailing / or /v3.
	URL string
	// Token is an API token, <name>:<secret>. Surrounding space is ignored.
	Token string
	// CABundle replaces the system's roots. It is PEM.
	CABundle              string
	InsecureSkipTLSVerify bool
	UserAgent             string
	// Timeout limits each attempt to read, and a write has three times as long. The default is 20 seconds.
	Timeout time.Duration
	// Backoff is the first pause between attempts. The default is 250 ms.
	Backoff time.Duration
}

// Client talks to one Rancher server as one user. It is safe for concurrent use.
type Client struct {
	config Config
	base   *url.URL
	http   *http.Client
	user   atomic.Pointer[string]
}

// New checks the configuration and returns a client. It makes no request.
func New(config Config) (*Client, error) {
	base, err := parseURL(config.URL)
	if err != nil {
		return nil, err
	}
	if config.Token, err = cleanToken(config.Token); err != nil {
		return nil, err
	}
	config.Timeout, config.Backoff = cmp.Or(config.Timeout, defaultTimeout), cmp.Or(config.Backoff, defaultBackoff)
	transport, err := newTransport(config)
	if err != nil {
		return nil, err
	}
	return &Client{config: config, base: base, http: &http.Client{
		Transport:     metrics.CountRequests("rancher", transport),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// URL is the server's address, the same however the configuration spelt it.
func (c *Client) URL() string { return c.base.String() }

func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("cannot use the Rancher URL: it must look like https://rancher.example.com")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("cannot use the Rancher URL: it must have no user name, query or fragment")
	}
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v3")
	return &url.URL{Scheme: u.Scheme, Host: host, Path: path}, nil
}

func cleanToken(raw string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(raw), "Bearer "))
	if token == "" {
		return "", errors.New("cannot use the Rancher token: it is empty")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("cannot use the Rancher token: it must be one word of the form token-abcde:<secret>")
	}
	return token, nil
}

func newTransport(config Config) (*http.Transport, error) {
	tlsConfig := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: config.InsecureSkipTLSVerify, //nolint:gosec // The configuration asks for it by name.
	}
	if config.CABundle != "" {
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM([]byte(config.CABundle)) {
			return nil, errors.New("cannot use Rancher's caBundle: it holds no PEM certificate")
		}
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}, nil
}

// request names a collection, and with an ID one of its members.
type request struct {
	method     string
	collection string
	id         string
	query      url.Values
	body       any
}

type response struct {
	status int
	header http.Header
	body   []byte
	tls    *tls.ConnectionState
}

func (c *Client) get(ctx context.Context, collection, id string, out any) error {
	return c.call(ctx, request{method: http.MethodGet, collection: collection, id: id}, out)
}

func (c *Client) post(ctx context.Context, collection string, body, out any) error {
	return c.call(ctx, request{method: http.MethodPost, collection: collection, body: body}, out)
}

// remove treats what is already gone as removed.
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

func (c *Client) call(ctx context.Context, req request, out any) error {
	resp, err := c.send(ctx, req)
	if err != nil {
		return err
	}
	return c.decode(resp, out)
}

func (c *Client) decode(resp *response, out any) error {
	// Everything that Rancher returns has a type; a login page or another API has none.
	var envelope struct{ Type string }
	if json.Unmarshal(resp.body, &envelope) != nil || envelope.Type == "" {
		return c.foreignError(resp)
	}
	return errors.Wrap(json.Unmarshal(resp.body, out), "cannot decode Rancher's answer")
}

// send returns a 2xx response or an error, after any retries that are safe.
func (c *Client) send(ctx context.Context, req request) (*response, error) {
	for attempt := 1; ; attempt++ {
		resp, err := c.roundTrip(ctx, req)
		if err != nil {
			return nil, err
		}
		if resp.status/100 == 2 {
			return resp, nil
		}
		pause := max(retryAfter(resp.header), wait.Jitter(c.config.Backoff<<(attempt-1), 0.25))
		if attempt == maxAttempts || pause > maxRetryAfter || !retryable(req.method, resp.status) {
			return nil, c.responseError(resp)
		}
		select {
		case <-ctx.Done():
			return nil, c.responseError(resp)
		case <-time.After(pause):
		}
	}
}

// retryable excludes POST and PUT after a 5xx, which may have taken effect.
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
	httpReq, err := c.newRequest(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		return nil, &ConnectionError{URL: c.URL(), Err: err}
	}
	defer resp.Body.Close() //nolint:errcheck // The body is only read.
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBodyBytes+1))
	if err != nil {
		return nil, &ConnectionError{URL: c.URL(), Err: err}
	}
	if len(body) > maxBodyBytes {
		return nil, errors.Errorf("the answer from %s is larger than %d MiB", c.URL(), maxBodyBytes>>20)
	}
	return &response{status: resp.StatusCode, header: resp.Header, body: body, tls: resp.TLS}, nil
}

func (c *Client) newRequest(ctx context.Context, req request) (*http.Request, error) {
	if req.id == "." || req.id == ".." || strings.Contains(req.id, "/") {
		return nil, errors.Errorf("%q is not a Rancher ID", req.id)
	}
	target := *c.base
	target.Path += "/v3/" + req.collection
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
	httpReq.Header.Set("Accept", "application/json")
	httpReq.Header.Set("Content-Type", "application/json")
	httpReq.Header.Set("User-Agent", c.config.UserAgent)
	return httpReq, nil
}
