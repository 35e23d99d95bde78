package shoot

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var goldenOwner = ownership.Mark{ControlPlane: "default", Kind: v1alpha1.ShootKind, Namespace: "team", Name: "prod"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shootWithEveryField(t *testing.T) *v1alpha1.Shoot {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "every-field.yaml"))
	must(t, err)
	cr := &v1alpha1.Shoot{}
	cr.SetAnnotations(map[string]string{"clusters.m.crossplane.io/retry": "1"})
	must(t, yaml.UnmarshalStrict(data, &cr.Spec.ForProvider))
	return cr
}

// The Shoot holds the owner mark, the record annotation, and the translation of each field of forProvider.
func TestGoldenShoot(t *testing.T) {
	desired, err := desiredOf(shootWithEveryField(t), "prod")
	must(t, err)
	write, err := plan.Create("prod", desired, ownerMarkOf(goldenOwner))
	must(t, err)
	stored := goldentest.Check(t, "shoot.v1.json", string(write.Body))

	live := &unstructured.Unstructured{}
	must(t, live.UnmarshalJSON([]byte(stored)))
	if again, err := (plan.Planner{Desired: desired, Owner: ownerMarkOf(goldenOwner), Live: live}).Next(); again != nil || err != nil {
		t.Errorf("want no write to the Shoot that the release created, got %+v, %v", again, err)
	}
}

func TestGoldenOIDCConfigMap(t *testing.T) {
	const configuration = "kind: AuthenticationConfiguration\n"
	object := &unstructured.Unstructured{}
	object.SetName(oidcConfigMapName("prod"))
	object.SetResourceVersion("42")
	setOIDCContent(object, configuration, ownerMarkOf(goldenOwner))
	data, err := json.Marshal(object.Object)
	must(t, err)
	stored := goldentest.Check(t, "oidc-configmap.v1.json", string(data))

	got, err := decodeConfigMap([]byte(stored))
	must(t, err)
	if got.revision != object.GetAnnotations()[annotationRevision] || !got.hasOIDC(configuration, goldenOwner) {
		t.Errorf("the release's ConfigMap reads as %+v, which is not up to date", got)
	}
}

// Any other digest would replace every kubeconfig on an upgrade.
func TestGoldenCredentialTerms(t *testing.T) {
	s := &shootState{}
	must(t, yaml.UnmarshalStrict([]byte(`
metadata: {uid: 6f1c0e9e}
status:
  advertisedAddresses:
  - {name: external, url: "https://api.prod.example.org"}
  - {name: service-account-issuer, url: "https://issuer.example.org"}
  - {name: internal, url: "https://api.internal.example.org"}
  - {name: unmanaged, url: "https://192.0.2.1"}
  - {name: wildcard-tls-seed-bound, url: "https://api.seed.example.org"}
  credentials: {rotation: {certificateAuthorities: {phase: Prepared, lastInitiationTime: "2026-08-01T12:00:00+02:00"}}}`), &s.Shoot))
	ca, err := decodeConfigMap([]byte(`{"data":{"ca.crt":"the CA"}}`))
	must(t, err)
	goldentest.Check(t, "credential-terms.v1.txt", strings.Join([]string{
		credentialTerms(s, ca.caDigest, kubeconfigRequest("prod", shootWithEveryField(t).Spec.ForProvider.Kubeconfig)),
		credentialTerms(&shootState{}, "", kubeconfigRequest("prod", nil)),
	}, "\n"))
}

func TestGoldenBinding(t *testing.T) {
	for _, address := range []string{"https://garden.example.org", "https://garden.example.org/"} {
		want := bindingOf(address, "garden-dev", "prod")
		stored := goldentest.Check(t, "bound-to.v1.json", want.String())
		if got, err := ownership.ParseBinding(stored); err != nil || got != want {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}
