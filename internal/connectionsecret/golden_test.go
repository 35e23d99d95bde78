package connectionsecret

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// shootScope is a reconcile of the Shoot team-a/prod.
type shootScope struct{}

func (shootScope) Resource() resource.ModernManaged {
	shoot := &v1alpha1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "team-a", Name: "prod", UID: "uid-1"}}
	shoot.SetWriteConnectionSecretToReference(&xpv2.LocalSecretReference{Name: "prod-kubeconfig"})
	return shoot
}

func (shootScope) Mark() ownership.Mark {
	return ownership.Mark{ControlPlane: "default", Kind: "Shoot", Namespace: "team-a", Name: "prod"}
}

func (shootScope) Deleting() bool              { return false }
func (shootScope) RequeueWithin(time.Duration) {}
func (shootScope) Event(string, string)        {}

func (shootScope) ConfirmSpecIfShared(context.Context) error { return nil }

// keep runs a new Publisher once, as the provider does after a restart.
func keep(t *testing.T, controlPlane *inputstest.ControlPlane, request Request) Credential {
	t.Helper()
	publisher := NewPublisher(controlPlane, controlPlane.NewStore(t).NewReader("team-a", func() {}))
	publisher.Begin(shootScope{})
	credential, err := publisher.EnsureCredential(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return credential
}

// The two kubeconfigs together give every key of the Secret a value.
func TestGoldenConnectionSecret(t *testing.T) {
	for _, auth := range []string{"token", "basic"} {
		t.Run(auth, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkConnectionSecret(t, auth) })
		})
	}
}

func checkConnectionSecret(t *testing.T, auth string) {
	kubeconfig, err := os.ReadFile("testdata/kubeconfig-" + auth + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	minted := 0
	request := Request{
		RequestDigest: renewal.Digest("Admin", "24h"), Extra: map[string][]byte{"nodeCommand": []byte("join")},
		Issue: func(context.Context) (Issued, error) {
			minted++
			return Issued{ID: "token-1", Kubeconfig: kubeconfig, ExpiresAt: time.Now().Add(24 * time.Hour)}, nil
		},
	}
	empty := inputstest.NewControlPlane()
	want := keep(t, empty, request)
	var written, stored corev1.Secret
	if err := empty.Get(t.Context(), client.ObjectKey{Namespace: "team-a", Name: "prod-kubeconfig"}, &written); err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.MarshalIndent(written, "", "  ")
	if err := json.Unmarshal([]byte(goldentest.Check(t, "connection-secret-"+auth+".v1.json", string(encoded))), &stored); err != nil {
		t.Fatal(err)
	}

	time.Sleep(time.Hour)
	minted = 0
	upgraded := inputstest.NewControlPlane(&stored)
	if diff := cmp.Diff(want, keep(t, upgraded, request)); diff != "" || minted != 0 || upgraded.Writes != 0 {
		t.Errorf("The stored Secret led to %d new credentials, %d writes and -want, +got:\n%s", minted, upgraded.Writes, diff)
	}
}
