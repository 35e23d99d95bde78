package access

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"testing"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func TestClassify(t *testing.T) {
	for name, tc := range map[string]struct {
		err  error
		want Failure
	}{
		"a rejected token":         {&rancher.APIError{Status: 401}, CredentialRefused},
		"an untrusted certificate": {&rancher.ConnectionError{Err: &tls.CertificateVerificationError{Err: io.EOF}}, CredentialRefused},
		"a webhook's 401":          {&rancher.APIError{Status: 401, Code: "Unauthorized"}, RequestRefused},
		"Rancher's 500":            {&rancher.APIError{Status: 500}, RequestRefused},
		"Rancher's 429":            {&rancher.APIError{Status: 429}, Outage},
		"a load balancer's 502":    {&rancher.UnexpectedResponseError{Status: 502}, Outage},
		"a broken connection":      {&rancher.ConnectionError{Err: io.EOF}, Outage},
		"a login page":             {&rancher.UnexpectedResponseError{Status: 401}, NotRancher},
		"another error":            {errors.New("other"), OtherFailure},
	} {
		if got := Classify(fmt.Errorf("cannot read: %w", tc.err)); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
