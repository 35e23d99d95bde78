package access

import (
	"crypto/tls"
	"errors"
	"net/http"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A Failure is the cause of a failed request to Rancher.
type Failure int

// Of these causes, only an Outage ends without someone's action.
const (
	// OtherFailure is for nil, and for errors that did not come from a request to Rancher.
	OtherFailure Failure = iota
	// CredentialRefused means that Rancher rejects the API token, or that its certificate is not trusted.
	CredentialRefused
	// Outage means that Rancher, or a proxy in front of it, is down or overloaded.
	Outage
	// NotRancher means that something other than Rancher's API answers at the URL.
	NotRancher
	// RequestRefused means that Rancher rejected this request.
	RequestRefused
)

// Classify returns the cause of an error of the Rancher client, which may be wrapped.
func Classify(err error) Failure {
	api, isAPI := errors.AsType[*rancher.APIError](err)
	unexpected, isUnexpected := errors.AsType[*rancher.UnexpectedResponseError](err)
	// A webhook's rejection is also a 401, but has a code.
	tokenRejected := isAPI && api.Status == http.StatusUnauthorized && api.Code == ""
	switch {
	case tokenRejected, errors.As(err, new(*tls.CertificateVerificationError)):
		return CredentialRefused
	case isAPI && isOutage(api.Status), isUnexpected && isOutage(unexpected.Status), errors.As(err, new(*rancher.ConnectionError)):
		return Outage
	case isUnexpected:
		return NotRancher
	case isAPI:
		return RequestRefused
	}
	return OtherFailure
}

// isOutage excludes 500, because Rancher also answers some invalid requests with it.
func isOutage(status int) bool {
	return status == http.StatusTooManyRequests || status > http.StatusInternalServerError
}
