package remote

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

// A rotationTest has a server that takes every token but "bad", and is another cluster for "elsewhere".
type rotationTest struct {
	*testing.T

	config *rest.Config
	pool   *Pool
}

func newRotationTest(t *testing.T) rotationTest {
	t.Helper()
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case token == "bad":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/token":
			fmt.Fprint(w, token)
		default:
			fmt.Fprintf(w, `{"metadata":{"uid":"%t"}}`, token == "elsewhere")
		}
	})
	return rotationTest{t, config, NewPool(t.Context(), Options{Poll: time.Minute, ProbeTimeout: time.Minute})}
}

// connect reconciles a session until it has a verdict on the token.
func (r rotationTest) connect(session *Session, token string) (*Cluster, error) {
	r.Helper()
	r.Cleanup(session.Close)
	access := Access{Source: r.Name(), Fingerprint: "user", Credential: token, REST: func() (*rest.Config, error) {
		config := rest.CopyConfig(r.config)
		config.BearerToken = token
		return config, nil
	}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		cluster, err := session.Connect(access)
		if err != nil {
			r.Fatal(err)
		}
		if _, err := cluster.HealthOf(access); !errors.Is(err, ErrConnecting) {
			return cluster, err
		}
	}
	r.Fatalf("There is no verdict on %s", token)
	return nil, ErrConnecting
}

func (r rotationTest) wantToken(cluster *Cluster, want string) {
	r.Helper()
	if got, err := cluster.Get(r.Context(), "/token"); string(got) != want {
		r.Errorf("The connection sends %q (%v), want %q", got, err, want)
	}
}

func TestARenewedCredentialKeepsTheConnection(t *testing.T) {
	r := newRotationTest(t)
	prompt, lagging := r.pool.NewSession("", func() {}), r.pool.NewSession("", func() {})
	first, _ := r.connect(prompt, "first")
	if second, err := r.connect(prompt, "second"); second != first || err != nil {
		t.Fatalf("The second token has another connection, or the error %v", err)
	}
	if stale, err := r.connect(lagging, "first"); stale != first || err != nil {
		t.Fatalf("A user that lags has another connection, or the error %v", err)
	}
	r.wantToken(first, "second")
}

func TestACredentialThatFailsItsProbeHarmsNoOtherUser(t *testing.T) {
	r := newRotationTest(t)
	changing, other := r.pool.NewSession("", func() {}), r.pool.NewSession("", func() {})
	shared, _ := r.connect(other, "first")
	for token, wantRefusal := range map[string]bool{"bad": true, "elsewhere": false} {
		if back, err := r.connect(changing, "first"); back != shared || err != nil {
			t.Fatalf("The good token has another connection, or the error %v", err)
		}
		if own, err := r.connect(changing, token); own == shared || IsRefused(err) != wantRefusal {
			t.Errorf("%s shares the connection, or has the error %v", token, err)
		}
		r.wantToken(shared, "first")
		changing.Close()
	}
}
