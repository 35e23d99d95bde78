package inputs

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func resourceJSON(tb testing.TB, fields string) []byte {
	tb.Helper()
	data, err := yaml.YAMLToJSON([]byte(`{metadata: {name: a, labels: {env: prod}}, ` + fields + `}`))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestOnlyWhatCannotBeDecodedIsLeftOut(t *testing.T) {
	const ready = `{type: Ready, status: "True", reason: Available, lastTransitionTime: "2026-01-01T00:00:00Z"}`
	for name, tc := range map[string]struct {
		into                   client.Object
		stored, want           string
		specFault, statusFault string
	}{
		"Integer": {
			into:      &v1alpha1.ManifestBundle{},
			stored:    `spec: {forProvider: {dependsOn: [{name: b}], templates: [{inline: x}, {inline: z, wave: 202612251100}]}}, status: {atProvider: {inventory: kept}}`,
			want:      `spec: {forProvider: {dependsOn: [{name: b}], templates: [{inline: x}, {inline: z}]}}, status: {atProvider: {inventory: kept}}`,
			specFault: "spec.forProvider.templates[1].wave is not an integer from -2147483648 to 2147483647",
		},
		"DurationInAnEmbeddedType": {
			into:      &v1alpha1.ExternalCluster{},
			stored:    `spec: {writeConnectionSecretToRef: {name: s}, forProvider: {onDelete: {deleteNodes: true, abandonAfter: 9999999h}}}`,
			want:      `spec: {writeConnectionSecretToRef: {name: s}, forProvider: {onDelete: {deleteNodes: true}}}`,
			specFault: "spec.forProvider.onDelete.abandonAfter is not a duration",
		},
		"IntOrString": {
			into:      &v1alpha1.Shoot{},
			stored:    `spec: {forProvider: {provider: {workers: [{name: a, maxSurge: 9999999999}]}}}`,
			want:      `spec: {forProvider: {provider: {workers: [{name: a}]}}}`,
			specFault: "workers[0].maxSurge is not a string or a 32-bit integer",
		},
		"RequiredTimesTakeTheirParents": {
			into: &v1alpha1.ManifestBundle{},
			stored: `status: {conditions: [{type: Synced, lastTransitionTime: "2026-01-01t00:00:00z"}, ` + ready + `],
				atProvider: {inventory: kept, rollout: {revision: r, since: "2026-01-01T00:00:00+99:00"}}}`,
			want:        `status: {conditions: [` + ready + `], atProvider: {inventory: kept}}`,
			statusFault: "status.conditions[0].lastTransitionTime is not a time such as 2026-01-31T12:00:00Z; status.atProvider.rollout.since is not a time",
		},
		"WrongType": {into: &v1alpha1.ProviderConfig{}, stored: `spec: [1], status: {users: 2}`, want: `status: {users: 2}`, specFault: "spec is not an object"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := decodeResource(resourceJSON(t, tc.stored), tc.into); err != nil {
				t.Fatal(err)
			}
			for want, got := range map[*string]error{&tc.specFault: SpecFault(tc.into), &tc.statusFault: StatusFault(tc.into)} {
				if (got == nil) != (*want == "") || got != nil && !strings.Contains(got.Error(), *want) {
					t.Errorf("want the fault %q, got %v", *want, got)
				}
			}
			want := emptyLike(tc.into)
			if err := json.Unmarshal(resourceJSON(t, tc.want), want); err != nil {
				t.Fatal(err)
			}
			tc.into.SetAnnotations(nil)
			if diff := cmp.Diff(want, tc.into); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestAMarkCannotBeStored(t *testing.T) {
	if validation.IsQualifiedName(markStub) == nil {
		t.Error("A user could set the mark")
	}
	object := &metav1.ObjectMeta{Annotations: map[string]string{"a": "b", markSpecFault: "x"}}
	if Unmark(object); len(object.Annotations) != 1 || SpecFault(object) != nil {
		t.Errorf("Unmark left %v", object.Annotations)
	}
}

// Whatever client-go would refuse must be refused or marked, so that no partial resource passes for a whole one.
func FuzzDecodeResource(f *testing.F) {
	f.Add(resourceJSON(f, `spec: {forProvider: {timeout: 1x, templates: [{wave: 1.5}, 3], values: {a: 1}}}, status: {conditions: {}}`))
	f.Add([]byte(`<html>`))
	f.Fuzz(func(t *testing.T, data []byte) {
		strict := kubejson.UnmarshalCaseSensitivePreserveInts(data, &v1alpha1.ManifestBundle{})
		var got v1alpha1.ManifestBundle
		if err := decodeResource(data, &got); strict != nil && err == nil && SpecFault(&got) == nil && StatusFault(&got) == nil {
			t.Errorf("No fault was found for %v", strict)
		}
	})
}
