package remote

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

const (
	// maxTokenBytes is several times a real service account token.
	maxTokenBytes = 16 << 10
	// tokenTimeout is short, so that a request that hangs is reported and repeated while the last token still works.
	tokenTimeout = 10 * time.Second
)

// RequestToken gets a token for the service account with this namespace, name and, if that is set, UID.
// The server may shorten ttl with only a warning, so the expiry is the one that it has granted.
func (c *Cluster) RequestToken(ctx context.Context, account metav1.ObjectMeta, ttl time.Duration) (token string, expiresAt time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	ctx, end := answer.WithScope(ctx)
	defer end()
	// With no audience, the token is for the API server itself.
	body, err := json.Marshal(authenticationv1.TokenRequest{
		TypeMeta:   metav1.TypeMeta{APIVersion: authenticationv1.SchemeGroupVersion.String(), Kind: "TokenRequest"},
		ObjectMeta: metav1.ObjectMeta{UID: account.UID}, Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(ttl / time.Second))},
	})
	if err != nil {
		return "", time.Time{}, err
	}
	latest := time.Now().Add(ttl)
	response, err := Do(ctx, c.Request(http.MethodPost, corev1.SchemeGroupVersion.WithResource("serviceaccounts"), account.Namespace).
		Name(account.Name).SubResource("token").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if err != nil {
		return "", time.Time{}, err
	}
	var granted struct {
		Status authenticationv1.TokenRequestStatus `json:"status"`
	}
	if json.Unmarshal(response, &granted) != nil || granted.Status.Token == "" || len(granted.Status.Token) > maxTokenBytes || granted.Status.ExpirationTimestamp.IsZero() {
		return "", time.Time{}, errors.Wrap(errNotAPIServer, "it has no token with an expiry")
	}
	if expiresAt = granted.Status.ExpirationTimestamp.Time; expiresAt.After(latest) {
		expiresAt = latest.Truncate(time.Second) // The server's clock is ahead of ours.
	}
	return granted.Status.Token, expiresAt, nil
}
