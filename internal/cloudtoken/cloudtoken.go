// Package cloudtoken gets the tokens that EKS, GKE and AKS accept, without running their plugins.
//
// An Identity uses only the credentials that it was given, and never falls back to the pod's. Hosts and files are
// fixed or come from the provider's own environment, never from a Secret or a kubeconfig. Nothing is cached, so no two
// identities can share a token. An error has the same text on every attempt. It quotes no argument
// of a kubeconfig, although an issuer's own message may name a role or an account.
package cloudtoken

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// requestTimeout limits all the requests for one token, so that an issuer that hangs frees the worker.
const requestTimeout = 10 * time.Second

// A Token is a bearer token for a cluster.
type Token struct {
	Value string
	// ExpiresAt is when the token, or the session that it rests on, expires.
	ExpiresAt time.Time
}

// An Identity is a credential for one cloud.
type Identity interface {
	// IssuerFor returns the Issuer of the tokens that a kubeconfig's plugin asks for. It sends no request.
	IssuerFor(plugin kubeconfig.Plugin) (Issuer, error)
	// Secrets returns the values that must be redacted from messages.
	Secrets() []string
}

// An Issuer gets tokens for one cluster.
type Issuer struct {
	// Principal names whom the tokens authenticate, and Terms whatever else they depend on. Neither holds a secret.
	Principal, Terms []string

	issue func(ctx context.Context) (Token, error)
}

// Issue gets a token. It may fail with an *Error.
func (i Issuer) Issue(ctx context.Context) (Token, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := i.issue(ctx)
	switch {
	case err != nil:
		return Token{}, err
	case token.Value == "" || strings.ContainsFunc(token.Value, func(r rune) bool { return r <= ' ' || r > '~' }) || token.ExpiresAt.IsZero():
		return Token{}, &Error{Outage: true, text: "the issuer's answer lacks a usable token or its expiry"}
	case !token.ExpiresAt.After(time.Now()):
		return Token{}, &Error{Outage: true, text: "the issuer has granted a session that is over already; check the provider's clock"}
	}
	return token, nil
}

// A SettingError means that the provider config cannot work. Any other error of IssuerFor is about the kubeconfig.
type SettingError struct{ error }

func settingErrorf(format string, args ...any) error {
	return SettingError{errors.Errorf(format, args...)}
}

// readTokenFile reads the file that a variable names. The kubelet replaces it, so call this for every exchange.
func readTokenFile(variable string) (string, error) {
	data, err := os.ReadFile(os.Getenv(variable)) //nolint:gosec // The provider's own environment names the file.
	if err != nil {
		return "", &Error{text: "cannot read the file in " + variable + ": " + err.Error()}
	}
	return strings.TrimSpace(string(data)), nil
}
