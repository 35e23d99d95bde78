package fetch

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"testing"
)

// Nothing here opens a socket: the checks are called as functions.
func TestLinkLocalGuard(t *testing.T) {
	guarded, allowing := newEnvironment(Options{}, limits{}), newEnvironment(Options{AllowLinkLocal: true}, limits{})
	if allowing.dialer().Control != nil {
		t.Error("the dialer is guarded despite AllowLinkLocal")
	}
	for host, refused := range map[string]bool{
		"169.254.0.1": true, "169.254.255.255": true, "fe80::1": true, "febf::1%eth0": true, "fd00:ec2::254": true,
		"::ffff:169.254.0.1": true, "64:ff9b::a9fe:1": true, "64:ff9b:1::a9fe:1": true, "::a9fe:1": true,
		"169.253.255.255": false, "169.255.0.0": false, "127.0.0.1": false, "10.0.0.1": false, "::1": false, "fec0::1": false, "64:ff9b::c000:201": false,
	} {
		address := net.JoinHostPort(host, "443")
		u := &url.URL{Scheme: "https", Host: address}
		equal(t, "dial of "+host, refused, errors.Is(guarded.dialer().Control("tcp", address, nil), errLinkLocal))
		equal(t, "URL of "+host, refused, errors.Is(guardedTransport{env: guarded}.check(u), errLinkLocal))
		checkError(t, guardedTransport{env: allowing}.check(u), "")
	}
}

func TestGuardKnowsWhatAProxyWouldResolve(t *testing.T) {
	// Without a next transport, a request that passed the guard could go nowhere.
	transport := guardedTransport{env: testEnvironment()}
	for host, want := range map[string]string{
		"169.254.0.1.": "--allow-link-local-sources", "１６９.254.0.1": "--allow-link-local-sources",
		"2851995649": "unusual form", "0xA9FE0001": "unusual form", "0251.0376.0.1": "unusual form", "169.254.1": "unusual form",
	} {
		_, err := transport.RoundTrip(&http.Request{URL: &url.URL{Scheme: "https", Host: host}}) //nolint:bodyclose // There is no answer.
		checkError(t, err, want)
	}
	checkError(t, checkHost("1.2.example.com"), "")
}
