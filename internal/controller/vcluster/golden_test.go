package vcluster

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/endpoint"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
	"github.com/providerclusters/provider-clusters/internal/vcluster/plan"
)

var owner = ownership.Mark{ControlPlane: "default", Kind: "VCluster", Namespace: "team", Name: "dev"}

const exportedKubeconfig = `{clusters: [{name: c, cluster: {server: "https://localhost:8443", certificate-authority-data: Y2E=}}],
users: [{name: u, user: {token: t}}], contexts: [{name: x, context: {cluster: c, user: u}}]}`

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
			spec := parse[v1alpha1.VClusterParameters](t, tc.fields)
			r, state := newRequest(spec, owner), &host.State{}
			r.Layers = []values.Layer{{Name: "test", Data: []byte(tc.layer)}}
			if spec.Chart != nil && spec.Chart.LocalDir != "" {
				r.Chart = cli.Chart{Name: "vcluster", Version: "0.36.1", Dir: "/charts/fork", Digest: "c0ffee"}
			}
			if r.Adopting = tc.imported != ""; r.Adopting {
				state = deployedState(t, tc.imported)
			}
			d, err := plan.NewDesired(r, state)
			check(t, err)
			written, err := values.ToYAML(d.Values)
			check(t, err)
			state = deployedState(t, goldentest.Check(t, "values-"+name+".v1.yaml", string(written)))

			r.Adopting = false
			d, err = plan.NewDesired(r, state)
			check(t, err)
			if p := plan.For(d, state); p != (plan.Plan{}) || state.OwnerMark() != owner.String() {
				t.Errorf("the stored values have the mark %q and need %+v", state.OwnerMark(), p)
			}
		})
	}
}

func TestGoldenBinding(t *testing.T) {
	config, err := kubeconfig.Load([]byte(exportedKubeconfig), kubeconfig.Options{})
	check(t, err)
	for name, l := range map[string]releaseLocation{
		"named-host":    {host: clusterref.Target{ID: clusterref.ID{Kind: "Shoot", Name: "prod"}}},
		"config-host":   {host: clusterref.Target{Kubeconfig: config}, config: &credentials.Config{}},
		"control-plane": {config: &credentials.Config{}},
	} {
		l.namespace, l.name = "team", "dev"
		stored, err := ownership.ParseBinding(goldentest.Check(t, "binding-"+name+".v1.json", l.binding().String()))
		if err != nil || stored != l.binding() {
			t.Errorf("%s: got %+v, %v", name, stored, err)
		}
	}
}

func TestGoldenPublishedKubeconfig(t *testing.T) {
	config, err := endpoint.Kubeconfig([]byte(exportedKubeconfig), "dev", endpoint.Address{Server: "https://lb.example.com:443", TLSServerName: "dev.team"})
	check(t, err)
	goldentest.Check(t, "kubeconfig.v1.yaml", string(config.Bytes()))
}

// deployedState returns the state of a host on which helm has deployed these values.
func deployedState(t *testing.T, stored string) *host.State {
	t.Helper()
	return &host.State{History: []*helmrelease.Revision{{
		Status: helmrelease.StatusDeployed, Chart: "vcluster", ChartVersion: "0.36.1", Values: parse[map[string]any](t, stored),
	}}}
}

func parse[T any](t *testing.T, text string) (v T) {
	t.Helper()
	check(t, yaml.UnmarshalStrict([]byte(text), &v))
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
