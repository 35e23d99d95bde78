package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

func TestGoldenRecord(t *testing.T) {
	want := Record{
		Desired: Desired{
			Labels:      map[string]string{"team": "a"},
			Annotations: map[string]string{"note": "<a&b> é"},
			DesiredSpec: DesiredSpec{
				// The first number is too large for a float64, so it must be decoded as an int64.
				Spec:        Object{"whole": int64(9007199254740993), "fraction": 0.5, "off": false, "provider": Object{"workers": []any{Object{"name": "cpu", "maximum": int64(3)}}}},
				NetworkCIDR: "10.250.0.0/16",
				Verbatim:    []string{ControlPlaneConfig, InfrastructureConfig},
			},
			AuthenticationRevision: "0123456789abcdef",
			RetryToken:             "1700000000",
		},
		AdoptionID:        "4711",
		PoolsToRemove:     []string{"old"},
		ChangeCount:       7,
		AwaitedGeneration: 12,
	}
	stored := goldentest.Check(t, "applied.v1.json", want.encode())

	shoot := &unstructured.Unstructured{}
	shoot.SetAnnotations(map[string]string{"clusters.m.crossplane.io/applied": stored})
	got, err := ReadRecord(shoot)
	checkError(t, err, "")
	if diff := cmp.Diff(&want, got); diff != "" {
		t.Error(diff)
	}
}

// The field manager is stored in the Shoot's managedFields, and the revision in status.atProvider.rolledOut.
func TestGoldenFieldManagerAndRevision(t *testing.T) {
	created, adopted := Record{ChangeCount: 7}, Record{ChangeCount: 7, AdoptionID: "4711"}
	goldentest.Check(t, "field-managers.v1.txt", strings.Join([]string{FieldManager, created.fieldManager(), adopted.fieldManager()}, "\n"))
	goldentest.Check(t, "rolled-out.v1.txt", created.Revision()+"\n"+adopted.Revision())
}

// The digests are stored in status.atProvider.normalized.
func TestGoldenNormalizedDiff(t *testing.T) {
	desired := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `{kubernetes: {kubeAPIServer: {eventTTL: 2h}}, provider: {workers: [{name: a, maximum: 3, volume: {size: 1024Mi}}]}}`)}}
	planner := Planner{Desired: desired, Live: adoptedShoot(t, Record{Desired: desired},
		`spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h0m0s}}, provider: {workers: [{name: a, maximum: 3, volume: {size: 1Gi}}]}}`)}
	got, err := planner.NormalizedDiff()
	checkError(t, err, "")
	stored := goldentest.Check(t, "normalized.v1.txt", got)

	planner.Normalized = stored
	if w, _, _ := nextWrite(t, planner); w != nil {
		t.Errorf("want no write, got %s", w.Body)
	}
}

// The body of a creation holds the defaults and the generated provider configs.
func TestGoldenCreate(t *testing.T) {
	for _, cloud := range []string{"aws", "azure", "gcp"} {
		t.Run(cloud, func(t *testing.T) {
			desired := Desired{DesiredSpec: DesiredSpec{NetworkCIDR: "10.250.0.0/16", Spec: parse(t, fmt.Sprintf(
				`{networking: {nodes: 10.250.0.0/17}, provider: {type: %s, workers: [{name: a, zones: [z2, z1]}, {name: b, zones: [z3]}]}}`, cloud))}}
			w, err := Create("prod", desired, OwnerMark{})
			checkError(t, err, "")
			name := "create-" + cloud + ".v1.json"
			stored := goldentest.Check(t, name, string(w.Body))

			live := &unstructured.Unstructured{Object: parse(t, stored)}
			if again, err := (Planner{Desired: desired, Live: live}).Next(); again != nil || err != nil {
				t.Errorf("want no write to the Shoot that the release created, got %+v, %v", again, err)
			}
		})
	}
}

// Any other text would rewrite every OIDC ConfigMap and make Gardener reconcile its Shoot.
func TestGoldenAuthenticationConfiguration(t *testing.T) {
	caBundle, err := os.ReadFile(filepath.Join("testdata", "issuer-ca.pem"))
	checkError(t, err, "")
	got, err := OIDC{
		IssuerURL: "https://id.example.org", ClientID: "kube", CABundle: string(caBundle),
		UsernameClaim: "name", UsernamePrefix: "id:", GroupsClaim: "teams", GroupsPrefix: "team:",
		RequiredClaims: map[string]string{"verified": "true", "hd": "example.org"},
	}.Configuration()
	checkError(t, err, "")
	goldentest.Check(t, "authentication.v1.yaml", got)
}
