package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, document string) Object {
	t.Helper()
	var o Object
	if err := yaml.Unmarshal([]byte(document), &o); err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	return o
}

// checkError fails the test unless err contains want, or is nil for an empty want. It reports whether err is nil.
func checkError(t *testing.T, err error, want string) bool {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error is %v, want %q", err, want)
	}
	return err == nil
}

// adoptedShoot returns a live Shoot with the record. It is adopted, so that the provider adds no defaults.
func adoptedShoot(t *testing.T, record Record, document string) *unstructured.Unstructured {
	t.Helper()
	record.AdoptionID = "5"
	shoot := &unstructured.Unstructured{Object: Merge(parse(t, `metadata: {name: a, uid: u, resourceVersion: "9", generation: 3}`), parse(t, document))}
	shoot.SetAnnotations(union(shoot.GetAnnotations(), map[string]string{RecordAnnotation: record.encode()}))
	return shoot
}

// nextWrite returns the next write, with its body and the record in it. Both are empty for a JSON patch.
func nextWrite(t *testing.T, p Planner) (*Write, Object, Record) {
	t.Helper()
	w, err := p.Next()
	if err != nil {
		t.Fatal(err)
	}
	if w == nil || w.Type == types.JSONPatchType {
		return w, nil, Record{}
	}
	body := parse(t, string(w.Body))
	record, err := ReadRecord(&unstructured.Unstructured{Object: Object{"metadata": Object{"annotations": Object{
		RecordAnnotation: objectAt(body, "metadata.annotations")[RecordAnnotation],
	}}}})
	if record == nil {
		t.Fatalf("a write must carry a record that can be read (%v): %s", err, w.Body)
	}
	if stringAt(body, "metadata.uid") != "u" || stringAt(body, "metadata.resourceVersion") != "9" {
		t.Errorf("a write must be tied to the Shoot that it was planned for: %s", w.Body)
	}
	return w, body, *record
}

func TestWhatCountsAsDrift(t *testing.T) {
	cases := map[string]struct {
		previous, desired, live string
		want                    []string
	}{
		"defaults":                {desired: `{purpose: testing}`, live: `{purpose: testing, kubernetes: {kubelet: {failSwapOn: true}}}`},
		"a raised version":        {desired: `kubernetes: {version: 1.34.1}`, live: `kubernetes: {version: 1.35.0}`},
		"a short version":         {desired: `kubernetes: {version: "1.34"}`, live: `kubernetes: {version: 1.34.7}`},
		"a scheduled hibernation": {desired: `hibernation: {schedules: [{start: x}]}`, live: `hibernation: {enabled: true, schedules: [{start: x}]}`},
		"enabled beside someone's schedule": {
			desired: `hibernation: {enabled: false}`, live: `hibernation: {enabled: true, schedules: [{start: x}]}`,
		},
		"a binding that maintenance swapped": {desired: `secretBindingName: a`, live: `credentialsBindingName: a`},
		"pools and zones in another order": {
			desired: `provider: {workers: [{name: b, zones: [z2, z1]}, {name: a}]}`,
			live:    `provider: {workers: [{name: a}, {name: theirs}, {name: b, zones: [z1, z2]}]}`,
		},
		"a key from a webhook": {
			desired: `networking: {providerConfig: {ipv4: {mode: Never}}}`,
			live:    `networking: {providerConfig: {ipv4: {mode: Never}, overlay: {enabled: false}}}`,
		},
		"an exemption that someone added": {
			desired: `kubernetes: {kubeAPIServer: {admissionPlugins: [{name: PodSecurity, config: {defaults: {enforce: baseline}}}]}}`,
			live:    `kubernetes: {kubeAPIServer: {admissionPlugins: [{name: PodSecurity, config: {defaults: {enforce: baseline}, exemptions: {namespaces: [a]}}}]}}`,
		},
		"an edit": {
			desired: `provider: {workers: [{name: a, maximum: 3}]}`, live: `provider: {workers: [{name: a, maximum: 9}]}`,
			want: []string{"spec.provider.workers[a].maximum"},
		},
		"a deleted pool": {
			desired: `provider: {workers: [{name: a}]}`, live: `provider: {workers: [{name: b}]}`, want: []string{"spec.provider.workers[a]"},
		},
		"a hibernation with no schedule": {
			desired: `hibernation: {enabled: false}`, live: `hibernation: {enabled: true}`, want: []string{"spec.hibernation.enabled"},
		},
		"1.3 is not short for 1.34": {
			desired: `kubernetes: {version: "1.34"}`, live: `kubernetes: {version: 1.3.4}`, want: []string{"spec.kubernetes.version"},
		},
		"a removed field": {previous: `{purpose: testing}`, desired: `{}`, live: `{purpose: testing}`, want: []string{"spec.purpose"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			desired := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, tc.desired)}}
			record := Record{Desired: desired}
			if tc.previous != "" {
				record.Spec = parse(t, tc.previous)
			}
			live := adoptedShoot(t, record, `{}`)
			live.Object["spec"] = parse(t, tc.live)
			var got []string
			if w, _, _ := nextWrite(t, Planner{Desired: desired, Live: live}); w != nil {
				got = w.Fields
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAdoptionWritesOnlyMetadata(t *testing.T) {
	live := adoptedShoot(t, Record{Desired: Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `purpose: testing`)}}},
		`spec: {region: r, purpose: testing, provider: {type: aws, workers: [{name: a}]}}`)
	planner := Planner{Desired: Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `region: r`)}}, Owner: OwnerMark{Labels: map[string]string{"owner": "us"}}, Live: live, Adopt: true}
	w, body, record := nextWrite(t, planner)
	if w.Type != types.MergePatchType || body["spec"] != nil || stringAt(body, "metadata.labels.owner") != "us" {
		t.Errorf("want a patch of metadata, got %s %s", w.Type, w.Body)
	}
	if diff := cmp.Diff(Record{AdoptionID: "9", Desired: planner.Desired}, record); diff != "" {
		t.Errorf("the earlier owner's record must not carry over: %s", diff)
	}
}

func TestOperations(t *testing.T) {
	const operation = "gardener.cloud/operation"
	cases := map[string]struct {
		previous, desired Desired
		state             string
		want              any
	}{
		"a new token retries":               {desired: Desired{RetryToken: "1"}, state: "Failed", want: "retry"},
		"a token is consumed on success":    {desired: Desired{RetryToken: "1"}, state: "Succeeded"},
		"removing the token does not retry": {previous: Desired{RetryToken: "1"}, state: "Failed"},
		"new OIDC settings are rolled out":  {previous: Desired{AuthenticationRevision: "a"}, desired: Desired{AuthenticationRevision: "b"}, state: "Succeeded", want: "reconcile"},
		"they restart a failed Shoot":       {previous: Desired{AuthenticationRevision: "a"}, desired: Desired{AuthenticationRevision: "b"}, state: "Failed", want: "retry"},
		"the user's own operation":          {desired: Desired{Annotations: map[string]string{operation: "maintain"}}, want: "maintain"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			status := `status: {lastOperation: {state: "` + tc.state + `"}}`
			_, body, record := nextWrite(t, Planner{Desired: tc.desired, Live: adoptedShoot(t, Record{Desired: tc.previous}, status)})
			if diff := cmp.Diff(tc.want, objectAt(body, "metadata.annotations")[operation]); diff != "" {
				t.Error(diff)
			}
			if again, _, _ := nextWrite(t, Planner{Desired: tc.desired, Live: adoptedShoot(t, record, `status: {lastOperation: {state: Failed}}`)}); again != nil {
				t.Errorf("it is sent again: %s", again.Body)
			}
		})
	}
}

func TestNewOIDCSettingsRequestAReconcileUnlessAnOperationIsPending(t *testing.T) {
	const operation = "gardener.cloud/operation"
	for found, want := range map[string]any{"retry": "reconcile", "rotate-ca-start": nil} {
		live := adoptedShoot(t, Record{Desired: Desired{AuthenticationRevision: "a"}},
			`{metadata: {annotations: {`+operation+`: `+found+`}}, status: {lastOperation: {state: Succeeded}}}`)
		_, body, _ := nextWrite(t, Planner{Desired: Desired{AuthenticationRevision: "b"}, Live: live})
		if got := objectAt(body, "metadata.annotations")[operation]; got != want {
			t.Errorf("beside %s the operation is %v, want %v", found, got, want)
		}
	}
}

func TestAPoolThatOthersListIsRemovedByAPatch(t *testing.T) {
	const document = `spec: {provider: {workers: [{name: theirs}, {name: old, maximum: 2}, {name: kept}]}}`
	previous := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `provider: {workers: [{name: old}, {name: kept}]}`)}}
	desired := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `provider: {workers: [{name: kept}]}`)}}
	_, body, record := nextWrite(t, Planner{Desired: desired, Live: adoptedShoot(t, Record{Desired: previous}, document)})
	if diff := cmp.Diff(parse(t, `provider: {workers: [{name: old, maximum: 2}, {name: kept}]}`), body["spec"]); diff != "" {
		t.Errorf("the apply must leave the pool whole: %s", diff)
	}
	w, _, _ := nextWrite(t, Planner{Desired: desired, Live: adoptedShoot(t, record, document)})
	if !slices.Equal(w.Fields, []string{"spec.provider.workers[old]"}) || !strings.Contains(string(w.Body), `"/spec/provider/workers/1"`) {
		t.Errorf("want the second pool removed, got %s", w.Body)
	}
}

func TestRetainedFieldsAreSentAgain(t *testing.T) {
	previous := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `{purpose: testing, kubernetes: {version: "1.34"}}`)}}
	live := adoptedShoot(t, Record{Desired: previous}, `
spec: {region: r, purpose: testing, kubernetes: {version: 1.34.2}}
metadata:
  managedFields:
  - {manager: provider-clusters-adopted-5, operation: Apply, fieldsV1: {"f:spec": {"f:purpose": {}, "f:kubernetes": {"f:version": {}}}}}`)
	_, body, _ := nextWrite(t, Planner{Live: live})
	if diff := cmp.Diff(parse(t, `kubernetes: {version: 1.34.2}`), body["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestANormalizedValueIsNotDriftButAnEditIs(t *testing.T) {
	desired := Desired{DesiredSpec: DesiredSpec{Spec: parse(t, `kubernetes: {kubeAPIServer: {eventTTL: 2h}}`)}}
	planner := Planner{Desired: desired, Live: adoptedShoot(t, Record{Desired: desired}, `spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h0m0s}}}`)}
	var err error
	if planner.Normalized, err = planner.NormalizedDiff(); err != nil {
		t.Fatal(err)
	}
	if w, _, _ := nextWrite(t, planner); w != nil {
		t.Errorf("want no write, got %s", w.Body)
	}
	setAt(planner.Live.Object, "spec.kubernetes.kubeAPIServer.eventTTL", "3h0m0s")
	if w, _, _ := nextWrite(t, planner); w == nil {
		t.Error("the edit is not reverted")
	}
}

func TestReadRecord(t *testing.T) {
	cases := map[string]struct {
		want    *Record
		wantErr string
	}{
		`{"v":1,"spec":{"region":"r"},"change":2,"retry":"x"}`: {want: &Record{ChangeCount: 2, Desired: Desired{RetryToken: "x", DesiredSpec: DesiredSpec{Spec: Object{"region": "r"}}}}},
		``:                 {},
		`{"v":1,"spec":7}`: {},
		`{"spec":{}}`:      {},
		`{"v":2`:           {},
		`{"v":2,"spec":7}`: {wantErr: "upgrade the provider"},
	}
	for stored, tc := range cases {
		shoot := &unstructured.Unstructured{}
		shoot.SetAnnotations(map[string]string{RecordAnnotation: stored})
		got, err := ReadRecord(shoot)
		checkError(t, err, tc.wantErr)
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: %s", stored, diff)
		}
	}
}
