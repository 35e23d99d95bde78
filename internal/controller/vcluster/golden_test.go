package vcluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

const exportedKubeconfig = `{clusters: [{name: c, cluster: {server: "https://localhost:8443", certificate-authority-data: Y2E=}}],
users: [{name: u, user: {token: t}}], contexts: [{name: x, context: {cluster: c, user: u}}]}`

func TestGoldenReleaseAnnotation(t *testing.T) {
	want := stamp{Version: stampVersion, Digest: "0123456789abcdef0123456789abcdef", Imported: true, Managed: []path{{"a", "b.c"}, {"d"}}}
	stored := tree{}
	stored.set(stampPath, string(wantGolden(t, "release-annotation.v1.json", want.String())))
	got, err := stampOf(stored)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("got error %v and (-want +got):\n%s", err, diff)
	}
}

// The files hold the owner mark, the release annotation and its digest. A change to any byte
// of them would upgrade, and so restart, every virtual cluster.
func TestGoldenValues(t *testing.T) {
	const layer = `{big: 9007199254740993, float: 1.0, empty: {}, list: [1, {a: null}], text: "<é>", dotted.key: {a: b},
controlPlane: {statefulSet: {persistence: {volumeClaim: {retentionPolicy: Delete}}}}}`
	for name, tc := range map[string]struct {
		fields, layer string
		// imported holds the values of the release that is being imported, if any.
		imported string
	}{
		"default": {fields: "{}"},
		"all-fields": {layer: layer, fields: `{distro: k8s, kubernetesVersion: 1.34.1, expose: true, isolate: true, disableIngressSync: false,
paused: false, server: "https://dev.example.com", onDelete: {keepPVC: true}, chart: {name: vcluster, version: 0.36.1, repository: "https://charts.invalid"}}`},
		"local-chart": {fields: "{distro: k3s, kubernetesVersion: v1.31.1, exposeLocal: true, isolate: false, chart: {localDir: fork}}"},
		"imported":    {fields: "expose: true", layer: layer, imported: "{theirs: 1, 'off': null, none: {}, controlPlane: {distro: {k0s: {enabled: true}}}}"},
	} {
		t.Run(name, func(t *testing.T) {
			r, state := ask(t, tc.fields, tc.layer), &host.State{}
			r.localChart = cli.Chart{Name: "vcluster", Version: "0.36.1", Dir: "/charts/fork", Digest: "c0ffee"}
			if r.adopting = tc.imported != ""; r.adopting {
				state = running(t, "0.36.1", parse[tree](t, tc.imported))
			}
			written, err := values.ToYAML(map[string]any(mustDesire(t, r, state).values))
			wantError(t, err, "")
			state = running(t, "0.36.1", parse[tree](t, string(wantGolden(t, "values-"+name+".v1.yaml", string(written)))))

			r.adopting = false
			if p := planFor(mustDesire(t, r, state), state); p != (plan{}) || markOf(state) != owner.String() {
				t.Errorf("the stored values have the mark %q and need %+v", markOf(state), p)
			}
		})
	}
}

// A release is found by its namespace, so another default would lose every existing one.
func TestGoldenDefaultNamespace(t *testing.T) {
	var got string
	for _, m := range [][2]string{{"team", "dev"}, {"team", "a.b"}, {strings.Repeat("a", 63), "dev"}, {strings.Repeat("a", 42), "dev"}} {
		got += hostNamespace(v1alpha1.VClusterParameters{}, ownership.Mark{ControlPlane: "default", Kind: "VCluster", Namespace: m[0], Name: m[1]}) + "\n"
	}
	wantGolden(t, "default-namespace.v1.txt", got)
}

func TestGoldenBinding(t *testing.T) {
	config, err := kubeconfig.Load([]byte(exportedKubeconfig), kubeconfig.Options{})
	wantError(t, err, "")
	for name, p := range map[string]place{
		"named-host":    {host: clusterref.Target{ID: clusterref.ID{Kind: "Shoot", Name: "prod"}}},
		"config-host":   {host: clusterref.Target{Kubeconfig: config}, config: &credentials.Config{}},
		"control-plane": {config: &credentials.Config{}},
	} {
		p.namespace, p.name = "team", "dev"
		stored, err := ownership.ParseBinding(string(wantGolden(t, "binding-"+name+".v1.json", p.binding().String())))
		if err != nil || stored != p.binding() {
			t.Errorf("%s: got %+v, %v", name, stored, err)
		}
	}
}

func TestGoldenPublishedKubeconfig(t *testing.T) {
	config, err := readdress([]byte(exportedKubeconfig), "dev", address{"https://lb.example.com:443", "dev.team"})
	if err != nil {
		t.Fatal(err)
	}
	wantGolden(t, "kubeconfig.v1.yaml", string(config.Bytes()))
}

// wantGolden compares got with a file that the first release wrote, and returns the file.
func wantGolden(t *testing.T, name, got string) []byte {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join("testdata", "golden", name))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), got); diff != "" {
		t.Errorf("%s (-stored +got):\n%s", name, diff)
	}
	return stored
}
