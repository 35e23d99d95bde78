// Package client is a typed client for the parts of Rancher's /v3 API that the provider uses, and for
// the objects of RKE2 and K3s clusters in the Kubernetes API of Rancher's own cluster.
//
// It sends its token only to the configured host: it follows no redirect, and uses only
// the query of a pagination link. It never retries a create or an update that may have
// taken effect, and none of its errors contains the token.
package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/metrics"
)

const (
	defaultTimeout = 20 * time.Second
	defaultBackoff = 250 * time.Millisecond
)

// Config holds Rancher's address and the credentials for it.
type Config struct {
	// URL is Rancher's address, with or without a trailing / or /v3.
	URL string
	// Token is an API token, <name>:<secret>. Surrounding space is ignored.
	Token string
	// CABundle holds PEM certificates that replace the system's root CAs.
	CABundle              string
	InsecureSkipTLSVerify bool
	UserAgent             string
	// Timeout limits each attempt of a read. A write gets three times as long. The default is 20 seconds.
	Timeout time.Duration
	// Backoff is the delay before the first retry, and doubles with each one. The default is 250 ms.
	Backoff time.Duration
}

// Client talks to one Rancher server as one user. It is safe for concurrent use.
type Client struct {
	config  Config
	base    *url.URL
	http    *http.Client
	answers *answer.Source
	// user and admin cache the results of User and IsAdmin.
	user  atomic.Pointer[string]
	admin atomic.Pointer[adminResult]
	// olderClusterAPI means that MachineDeployments were last served as v1beta1, not v1beta2.
	olderClusterAPI atomic.Bool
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
	answers := answer.NewSource()
	return &Client{config: config, base: base, answers: answers, http: &http.Client{
		Transport:     answers.Transport(metrics.CountRequests("rancher", transport)),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// URL returns the server's normalised address, which is the same for every spelling of Config.URL.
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
		InsecureSkipVerify: config.InsecureSkipTLSVerify, //nolint:gosec // The user has set insecureSkipTLSVerify.
	}
	if config.CABundle != "" {
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM([]byte(config.CABundle)) {
			return nil, errors.New("cannot use Rancher's caBundle: it holds no PEM certificate")
		}
	}
	return answer.LimitBuffers(&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}), nil
}
