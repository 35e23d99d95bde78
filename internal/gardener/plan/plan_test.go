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

// checkError reports whether there is a result to go on with.
func checkError(t *testing.T, err error, want string) bool {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error is %v, want %q", err, want)
	}
	return err == nil
}

// shootOf returns an adopted Shoot, to which none of our defaults apply.
func shootOf(t *testing.T, record Record, document string) *unstructured.Unstructured {
	t.Helper()
	record.Version, record.Adoption = recordVersion, "5"
	shoot := &unstructured.Unstructured{Object: Merge(parse(t, `metadata: {name: a, uid: u, resourceVersion: "9", generation: 3}`), parse(t, document))}
	shoot.SetAnnotations(union(shoot.GetAnnotations(), map[string]string{RecordAnnotation: record.encode()}))
	return shoot
}

func next(t *testing.T, p Plan) (*Write, Object, Record) {
	t.Helper()
	w, err := p.Next()
	if err != nil {
		t.Fatal(err)
	}
	if w == nil || w.Type == types.JSONPatchType {
		return w, nil, Record{}
	}
	body := parse(t, string(w.Body))
	stored, _ := child(body, "metadata.annotations")[RecordAnnotation].(string)
	var record Record
	if err := yaml.Unmarshal([]byte(stored), &record); err != nil {
		t.Fatal(err)
	}
	if text(body, "metadata.uid") != "u" || text(body, "metadata.resourceVersion") != "9" {
		t.Errorf("a write must be tied to the Shoot that it was planned for: %s", w.Body)
	}
	return w, body, record
}

func TestWhatCountsAsDrift(t *testing.T) {
	cases := map[string]struct {
		before, wish, live string
		want               []string
	}{
		"defaults":          {wish: `{purpose: testing}`, live: `{purpose: testing, kubernetes: {kubelet: {failSwapOn: true}}}`},
		"a raised version":  {wish: `kubernetes: {version: 1.34.1}`, live: `kubernetes: {version: 1.35.0}`},
		"a short version":   {wish: `kubernetes: {version: "1.34"}`, live: `kubernetes: {version: 1.34.7}`},
		"a scheduled sleep": {wish: `hibernation: {schedules: [{start: x}]}`, live: `hibernation: {enabled: true, schedules: [{start: x}]}`},
		"enabled beside someone's schedule": {
			wish: `hibernation: {enabled: false}`, live: `hibernation: {enabled: true, schedules: [{start: x}]}`,
		},
		"a binding that maintenance swapped": {wish: `secretBindingName: a`, live: `credentialsBindingName: a`},
		"pools and zones in another order": {
			wish: `provider: {workers: [{name: b, zones: [z2, z1]}, {name: a}]}`,
			live: `provider: {workers: [{name: a}, {name: theirs}, {name: b, zones: [z1, z2]}]}`,
		},
		"a key from a webhook": {
			wish: `networking: {providerConfig: {ipv4: {mode: Never}}}`,
			live: `networking: {providerConfig: {ipv4: {mode: Never}, overlay: {enabled: false}}}`,
		},
		"an exemption that someone added": {
			wish: `kubernetes: {kubeAPIServer: {admissionPlugins: [{name: PodSecurity, config: {defaults: {enforce: baseline}}}]}}`,
			live: `kubernetes: {kubeAPIServer: {admissionPlugins: [{name: PodSecurity, config: {defaults: {enforce: baseline}, exemptions: {namespaces: [a]}}}]}}`,
		},
		"an edit": {
			wish: `provider: {workers: [{name: a, maximum: 3}]}`, live: `provider: {workers: [{name: a, maximum: 9}]}`,
			want: []string{"spec.provider.workers[a].maximum"},
		},
		"a deleted pool": {
			wish: `provider: {workers: [{name: a}]}`, live: `provider: {workers: [{name: b}]}`, want: []string{"spec.provider.workers[a]"},
		},
		"a sleep with no schedule": {
			wish: `hibernation: {enabled: false}`, live: `hibernation: {enabled: true}`, want: []string{"spec.hibernation.enabled"},
		},
		"1.3 is not short for 1.34": {
			wish: `kubernetes: {version: "1.34"}`, live: `kubernetes: {version: 1.3.4}`, want: []string{"spec.kubernetes.version"},
		},
		"a removed field": {before: `{purpose: testing}`, wish: `{}`, live: `{purpose: testing}`, want: []string{"spec.purpose"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			wish := Wish{Shape: Shape{Spec: parse(t, tc.wish)}}
			record := Record{Wish: wish}
			if tc.before != "" {
				record.Spec = parse(t, tc.before)
			}
			live := shootOf(t, record, `{}`)
			live.Object["spec"] = parse(t, tc.live)
			var got []string
			if w, _, _ := next(t, Plan{Wish: wish, Live: live}); w != nil {
				got = w.Fields
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAdoptionWritesOnlyMetadata(t *testing.T) {
	live := shootOf(t, Record{Wish: Wish{Shape: Shape{Spec: parse(t, `purpose: testing`)}}},
		`spec: {region: r, purpose: testing, provider: {type: aws, workers: [{name: a}]}}`)
	plan := Plan{Wish: Wish{Shape: Shape{Spec: parse(t, `region: r`)}}, Mark: Mark{Labels: map[string]string{"owner": "us"}}, Live: live, Adopt: true}
	w, body, record := next(t, plan)
	if w.Type != types.MergePatchType || body["spec"] != nil || text(body, "metadata.labels.owner") != "us" {
		t.Errorf("want a patch of metadata, got %s %s", w.Type, w.Body)
	}
	if diff := cmp.Diff(Record{Version: recordVersion, Adoption: "9", Wish: plan.Wish}, record); diff != "" {
		t.Errorf("the earlier owner's record must not carry over: %s", diff)
	}
}

func TestOperations(t *testing.T) {
	const operation = "gardener.cloud/operation"
	cases := map[string]struct {
		before, wish Wish
		state        string
		want         any
	}{
		"a new token retries":               {wish: Wish{Retry: "1"}, state: "Failed", want: "retry"},
		"a token is spent on success too":   {wish: Wish{Retry: "1"}, state: "Succeeded"},
		"removing the token retries no one": {before: Wish{Retry: "1"}, state: "Failed"},
		"new OIDC settings are rolled out":  {before: Wish{Authentication: "a"}, wish: Wish{Authentication: "b"}, state: "Succeeded", want: "reconcile"},
		"they restart a failed Shoot":       {before: Wish{Authentication: "a"}, wish: Wish{Authentication: "b"}, state: "Failed", want: "retry"},
		"the user's own":                    {wish: Wish{Annotations: map[string]string{operation: "maintain"}}, want: "maintain"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			status := `status: {lastOperation: {state: "` + tc.state + `"}}`
			_, body, record := next(t, Plan{Wish: tc.wish, Live: shootOf(t, Record{Wish: tc.before}, status)})
			if diff := cmp.Diff(tc.want, child(body, "metadata.annotations")[operation]); diff != "" {
				t.Error(diff)
			}
			if again, _, _ := next(t, Plan{Wish: tc.wish, Live: shootOf(t, record, `status: {lastOperation: {state: Failed}}`)}); again != nil {
				t.Errorf("it is sent again: %s", again.Body)
			}
		})
	}
}

func TestOnlyAnOperationThatWillRunCarriesNewOIDCSettings(t *testing.T) {
	const operation = "gardener.cloud/operation"
	for found, want := range map[string]any{"retry": "reconcile", "rotate-ca-start": nil} {
		live := shootOf(t, Record{Wish: Wish{Authentication: "a"}},
			`{metadata: {annotations: {`+operation+`: `+found+`}}, status: {lastOperation: {state: Succeeded}}}`)
		_, body, _ := next(t, Plan{Wish: Wish{Authentication: "b"}, Live: live})
		if got := child(body, "metadata.annotations")[operation]; got != want {
			t.Errorf("beside %s the operation is %v, want %v", found, got, want)
		}
	}
}

func TestAPoolThatOthersListIsRemovedByAPatch(t *testing.T) {
	const document = `spec: {provider: {workers: [{name: theirs}, {name: old, maximum: 2}, {name: kept}]}}`
	before := Wish{Shape: Shape{Spec: parse(t, `provider: {workers: [{name: old}, {name: kept}]}`)}}
	wish := Wish{Shape: Shape{Spec: parse(t, `provider: {workers: [{name: kept}]}`)}}
	_, body, record := next(t, Plan{Wish: wish, Live: shootOf(t, Record{Wish: before}, document)})
	if diff := cmp.Diff(parse(t, `provider: {workers: [{name: old, maximum: 2}, {name: kept}]}`), body["spec"]); diff != "" {
		t.Errorf("the apply must leave the pool whole: %s", diff)
	}
	w, _, _ := next(t, Plan{Wish: wish, Live: shootOf(t, record, document)})
	if !slices.Equal(w.Fields, []string{"spec.provider.workers[old]"}) || !strings.Contains(string(w.Body), `"/spec/provider/workers/1"`) {
		t.Errorf("want the second pool removed, got %s", w.Body)
	}
}

func TestFieldsThatMustLastAreSentAgain(t *testing.T) {
	before := Wish{Shape: Shape{Spec: parse(t, `{purpose: testing, kubernetes: {version: "1.34"}}`)}}
	live := shootOf(t, Record{Wish: before}, `
spec: {region: r, purpose: testing, kubernetes: {version: 1.34.2}}
metadata:
  managedFields:
  - {manager: provider-clusters-adopted-5, operation: Apply, fieldsV1: {"f:spec": {"f:purpose": {}, "f:kubernetes": {"f:version": {}}}}}`)
	_, body, _ := next(t, Plan{Live: live})
	if diff := cmp.Diff(parse(t, `kubernetes: {version: 1.34.2}`), body["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestGardenersSpellingIsNoDriftButAnEditIs(t *testing.T) {
	wish := Wish{Shape: Shape{Spec: parse(t, `kubernetes: {kubeAPIServer: {eventTTL: 2h}}`)}}
	plan := Plan{Wish: wish, Live: shootOf(t, Record{Wish: wish}, `spec: {kubernetes: {kubeAPIServer: {eventTTL: 2h0m0s}}}`)}
	var err error
	if plan.Accepted, err = plan.Residue(); err != nil {
		t.Fatal(err)
	}
	if w, _, _ := next(t, plan); w != nil {
		t.Errorf("want no write, got %s", w.Body)
	}
	set(plan.Live.Object, "spec.kubernetes.kubeAPIServer.eventTTL", "3h0m0s")
	if w, _, _ := next(t, plan); w == nil {
		t.Error("the edit is not put back")
	}
}

func TestReadRecord(t *testing.T) {
	cases := map[string]struct {
		want    *Record
		wantErr string
	}{
		`{"v":1,"spec":{"region":"r"},"change":2,"retry":"x"}`: {want: &Record{Version: 1, Change: 2, Wish: Wish{Retry: "x", Shape: Shape{Spec: Object{"region": "r"}}}}},
		``:                 {},
		`{"v":1,"spec":7}`: {},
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
