package vcluster

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

var owner = ownership.Mark{ControlPlane: "default", Kind: "VCluster", Namespace: "team", Name: "dev"}

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var v T
	if err := yaml.UnmarshalStrict([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func ask(t *testing.T, fields, layer string) request {
	t.Helper()
	return request{VClusterParameters: parse[v1alpha1.VClusterParameters](t, fields), owner: owner, layers: []values.Layer{{Name: "test", Data: []byte(layer)}}}
}

func mustDesire(t *testing.T, r request, state *host.State) *release {
	t.Helper()
	d, err := desire(r, state)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// running returns a host on which helm has deployed these values.
func running(t *testing.T, version string, stored any) *host.State {
	t.Helper()
	return &host.State{
		History: []*helmrelease.Revision{{
			Number: 1, Status: helmrelease.StatusDeployed, Chart: "vcluster", ChartVersion: version,
			Values: parse[tree](t, canonical(stored)), HasWorkload: true, HasConfig: true,
		}},
		Workload:  &host.Workload{Kind: "StatefulSet", IsControlPlane: true, GenerationObserved: true, DesiredReplicas: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1},
		HasConfig: true,
	}
}

// wantValues leaves out what every release gets.
func wantValues(t *testing.T, d *release, want string) {
	t.Helper()
	got := d.values.clone()
	if got.text(markPath) != owner.String() || got.get(telemetryPath) != false {
		t.Errorf("the mark is missing or telemetry is on: %v", got)
	}
	for _, p := range []path{markPath, stampPath, telemetryPath} {
		got.remove(p)
	}
	if diff := cmp.Diff(parse[tree](t, want), parse[tree](t, canonical(got))); diff != "" {
		t.Errorf("values (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || (err != nil && !strings.Contains(err.Error(), part)) {
		t.Errorf("got error %v, want %q", err, part)
	}
}

func TestFieldsBecomeValues(t *testing.T) {
	const (
		balanced = "controlPlane: {service: {spec: {type: LoadBalancer}}}"
		nodePort = "controlPlane: {service: {spec: {type: NodePort}}}"
		limits   = "limitRange: {enabled: true}, networkPolicy: {enabled: true}"
	)
	for _, tc := range []struct{ fields, layer, want string }{
		{"{}", "", "{}"},
		{"expose: true", nodePort, balanced},
		{"exposeLocal: true", "", nodePort},
		{"expose: false", balanced, "{}"},
		{"expose: false", nodePort, nodePort},
		{"kubernetesVersion: 1.34.1", "", "controlPlane: {distro: {k8s: {version: v1.34.1}}}"},
		{"{distro: k3s, kubernetesVersion: v1.31.1}", "", "controlPlane: {distro: {k8s: {enabled: false}, k3s: {enabled: true, image: {tag: v1.31.1-k3s1}}}}"},
		{"disableIngressSync: false", "", "sync: {toHost: {ingresses: {enabled: true}}}"},
		{"disableIngressSync: true", "sync: {toHost: {ingresses: {enabled: true}}}", "sync: {toHost: {ingresses: {enabled: false}}}"},
		{"isolate: true", "", "policies: {podSecurityStandard: baseline, resourceQuota: {enabled: true}, " + limits + "}"},
		{"isolate: true", "policies: {podSecurityStandard: restricted}", "policies: {podSecurityStandard: restricted, resourceQuota: {enabled: true}, " + limits + "}"},
		{"{isolate: true, exposeLocal: true}", "", nodePort + "\npolicies: {podSecurityStandard: baseline, resourceQuota: {enabled: true, quota: {services.nodeports: 2}}, " + limits + "}"},
		{"server: 'https://[2001:db8::1]:8443'", "controlPlane: {proxy: {extraSANs: [a]}}", "controlPlane: {proxy: {extraSANs: [a, '2001:db8::1']}}"},
		{"{}", "controlPlane: {statefulSet: {annotations: {clusters.m.crossplane.io/owner: someone}}}", "{}"},
		{
			"onDelete: {keepPVC: true}", "controlPlane: {statefulSet: {persistence: {volumeClaim: {retentionPolicy: Delete}}}}",
			"controlPlane: {statefulSet: {persistence: {volumeClaim: {retentionPolicy: Retain}}}}",
		},
	} {
		t.Run(tc.fields, func(t *testing.T) { wantValues(t, mustDesire(t, ask(t, tc.fields, tc.layer), &host.State{}), tc.want) })
	}
}

func TestWhatWasInstalledIsUpToDate(t *testing.T) {
	fields := []string{"expose: true", "isolate: true", "kubernetesVersion: v1.34.1", "server: https://dev.example.com", "disableIngressSync: false", "paused: false"}
	layers := []string{"a: {}", "b: [1, {c: null}]", "d: 9007199254740993", "e: 1.0", "f: {g: {h: ''}}", "telemetry: {enabled: true}", "policies: {podSecurityStandard: restricted}"}
	random := rand.New(rand.NewPCG(1, 2))
	some := func(all []string) (text string) {
		for _, line := range all {
			if random.IntN(2) == 0 {
				text += line + "\n"
			}
		}
		return text
	}
	for range 300 {
		r, state := ask(t, some(fields), some(layers)), &host.State{}
		if r.adopting = random.IntN(2) == 0; r.adopting {
			state = running(t, "0.36.1", parse[tree](t, some(layers)+"z: null"))
		}
		state = running(t, "0.36.1", mustDesire(t, r, state).values)
		r.adopting = false
		if p := planFor(mustDesire(t, r, state), state); p != (plan{}) {
			t.Fatalf("%+v with %s: still plans %+v", r.VClusterParameters, r.layers[0].Data, p)
		}
	}
}

func TestUnpinnedChartStaysAtItsVersion(t *testing.T) {
	state := running(t, "0.35.3", tree{})
	failed := &helmrelease.Revision{Number: 2, Status: helmrelease.StatusFailed, Chart: "vcluster", ChartVersion: "0.36.1"}
	state.History = append([]*helmrelease.Revision{failed}, state.History...)
	for fields, want := range map[string]string{"{}": "0.35.3", "chart: {repository: 'https://charts.invalid'}": "0.35.3", "chart: {version: 0.36.0}": "0.36.0"} {
		if got := mustDesire(t, ask(t, fields, ""), state).chart.Version; got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestImportKeepsWhatWasNeverNamed(t *testing.T) {
	r := ask(t, "expose: true", "ours: 1")
	r.adopting = true
	d := mustDesire(t, r, running(t, "0.35.3", tree{"theirs": 1, "off": nil}))
	wantValues(t, d, "{theirs: 1, 'off': null, ours: 1, controlPlane: {service: {spec: {type: LoadBalancer}}}}")
	if d.paused != nil {
		t.Error("an omitted paused is enforced")
	}
	wantValues(t, mustDesire(t, ask(t, "{}", ""), running(t, "0.35.3", d.values)), "{theirs: 1, 'off': null}")
}

func TestNewerStampIsNotOverwritten(t *testing.T) {
	stored := tree{}
	stored.set(stampPath, `{"v":2}`)
	_, err := desire(ask(t, "{}", ""), running(t, "0.36.1", stored))
	wantError(t, err, "if a newer provider wrote it")
}

func TestDefaultNamespacesAreValidAndNeverShared(t *testing.T) {
	long := strings.Repeat("a", 63)
	seen := map[string]bool{}
	for _, m := range [][3]string{{"x", "a-b", "c"}, {"x", "a", "b-c"}, {"x", "a", "b.c"}, {"y", "a", "b.c"}, {"x", long, "a"}, {"x", long, "b"}} {
		name := hostNamespace(v1alpha1.VClusterParameters{}, ownership.Mark{ControlPlane: m[0], Kind: "VCluster", Namespace: m[1], Name: m[2]})
		if seen[name] || len(validation.IsDNS1123Label(name)) > 0 {
			t.Errorf("%v gives %q", m, name)
		}
		seen[name] = true
	}
	// Existing clusters are found by this name, so it must never change.
	if got, want := hostNamespace(v1alpha1.VClusterParameters{}, owner), "vcluster-team-dev-7bc7c75195"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLostRelease(t *testing.T) {
	state := &host.State{Workload: &host.Workload{Chart: "vcluster-0.35.3"}}
	if got := mustDesire(t, ask(t, "{}", ""), state).chart.Version; got != "0.35.3" {
		t.Errorf("got chart %s", got)
	}
	state.Workload.Annotations = map[string]string{annotationStamp: stamp{Version: stampVersion, Imported: true}.String()}
	_, err := desire(ask(t, "{}", ""), state)
	wantError(t, err, "an upgrade would reset them")
}
