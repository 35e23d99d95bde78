package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

func TestKubernetesVersion(t *testing.T) {
	cases := map[string]struct{ previous, desired, live, want, wantErr string }{
		"new":                            {desired: "1.34", want: "1.34"},
		"short is not resolved again":    {previous: "1.34", desired: "1.34", live: "1.34.1", want: "1.34.1"},
		"raised by maintenance":          {previous: "1.33.1", desired: "1.33.1", live: "1.34.0", want: "1.34.0"},
		"raised by the user, but behind": {previous: "1.33.1", desired: "1.33.2", live: "1.33.5", want: "1.33.5"},
		"upgrade":                        {previous: "1.34", desired: "1.35", live: "1.34.1", want: "1.35"},
		"numbers, not text":              {previous: "1.34.9", desired: "1.34.10", live: "1.34.9", want: "1.34.10"},
		"shortened":                      {previous: "1.34.2", desired: "1.34", live: "1.35.0", want: "1.35.0"},
		"behind on adoption":             {desired: "1.33", live: "1.34.1", want: "1.34.1"},
		"downgrade":                      {previous: "1.34", desired: "1.33", live: "1.34.1", wantErr: "cannot downgrade Kubernetes from 1.34.1 to 1.33"},
		"patch downgrade":                {previous: "1.34.2", desired: "1.34.1", live: "1.34.2", wantErr: "cannot downgrade"},
	}
	spec := func(version string) Object { return Object{"kubernetes": Object{"version": version}} }
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got := spec(tc.desired)
			if checkError(t, resolveKubernetesVersion(got, spec(tc.previous), spec(tc.live)), tc.wantErr) {
				if diff := cmp.Diff(spec(tc.want), got); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestImageVersion(t *testing.T) {
	cases := map[string]struct{ previous, desired, live, want string }{
		"raised by maintenance": {`{name: a, version: 1.0.0}`, `{name: a, version: 1.0.0}`, `{name: a, version: 2.0.0}`, `{name: a, version: 2.0.0}`},
		"short":                 {`{name: a, version: "1"}`, `{name: a, version: "1"}`, `{name: a, version: 1.1.0}`, `{name: a, version: 1.1.0}`},
		"rolled back":           {`{name: a, version: 2.0.0}`, `{name: a, version: 1.0.0}`, `{name: a, version: 2.0.0}`, `{name: a, version: 1.0.0}`},
		"another image":         {`{name: a}`, `{name: b}`, `{name: a, version: 2.0.0}`, `{name: b, version: ""}`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			pool := func(image string) Object { return parse(t, `machine: {image: `+image+`}`) }
			got := pool(tc.desired)
			resolveImageVersion(got, pool(tc.previous), pool(tc.live))
			if diff := cmp.Diff(pool(tc.want), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestGeneratedConfigs(t *testing.T) {
	const zoneA = `{name: a, workers: 10.0.0.0/20, public: 10.0.16.0/21, internal: 10.0.24.0/21}`
	cases := map[string]struct {
		cloud, nodes, network, zones string
		// live is the infrastructure of a Shoot whose nodes are 10.0.0.0/16.
		live                             string
		infrastructure, control, wantErr string
	}{
		"aws": {cloud: "aws", nodes: "10.0.0.0/16", zones: "a", infrastructure: `networks: {vpc: {cidr: 10.0.0.0/16}, zones: [` + zoneA + `]}`},
		"aws, nodes from the network": {
			cloud: "aws", network: "10.0.0.0/16", zones: "a", infrastructure: `networks: {vpc: {cidr: 10.0.0.0/16}, zones: [` + zoneA + `]}`,
		},
		"aws, a zone listed first is appended": {
			cloud: "aws", nodes: "10.0.0.0/16", zones: "b, a",
			live: `{enableMTUCustomizer: false, networks: {vpc: {cidr: 10.0.0.0/16}, zones: [` + zoneA + `]}}`,
			infrastructure: `{enableMTUCustomizer: false, networks: {vpc: {cidr: 10.0.0.0/16}, zones: [` + zoneA +
				`, {name: b, workers: 10.0.32.0/20, public: 10.0.48.0/21, internal: 10.0.56.0/21}]}}`,
		},
		"aws, another VPC": {
			cloud: "aws", nodes: "10.0.0.0/16", network: "10.0.0.0/15", zones: "a",
			live: `networks: {vpc: {cidr: 10.0.0.0/16}, zones: [` + zoneA + `]}`, wantErr: "networkCIDR is immutable",
		},
		"aws, too small":     {cloud: "aws", nodes: "10.0.0.0/26", zones: "a, b", wantErr: "too small"},
		"aws, no zone":       {cloud: "aws", nodes: "10.0.0.0/16", wantErr: "no worker pool names a zone"},
		"aws, no nodes":      {cloud: "aws", zones: "a", wantErr: "networking.nodes is not set"},
		"aws, nodes outside": {cloud: "aws", nodes: "10.1.0.0/16", network: "10.0.0.0/16", zones: "a", wantErr: "not inside"},
		"azure, zoned": {
			cloud: "azure", nodes: "10.0.0.0/19", network: "10.0.0.0/16", zones: `"1"`,
			infrastructure: `{zoned: true, networks: {vnet: {cidr: 10.0.0.0/16}, workers: 10.0.0.0/19}}`,
		},
		"azure, not zoned": {cloud: "azure", nodes: "10.0.0.0/16", infrastructure: `{zoned: false, networks: {vnet: {cidr: 10.0.0.0/16}, workers: 10.0.0.0/16}}`},
		"azure, the VNet grows": {
			cloud: "azure", nodes: "10.0.0.0/16", network: "10.0.0.0/15", live: `{zoned: false, networks: {vnet: {cidr: 10.0.0.0/16}, workers: 10.0.0.0/16}}`,
			infrastructure: `{zoned: false, networks: {vnet: {cidr: 10.0.0.0/15}, workers: 10.0.0.0/16}}`,
		},
		"gcp": {cloud: "gcp", nodes: "10.0.0.0/16", zones: "b, a", infrastructure: `networks: {workers: 10.0.0.0/16}`, control: `zone: b`},
		"gcp, the subnet shrinks": {
			cloud: "gcp", nodes: "10.0.0.0/17", zones: "a", live: `networks: {workers: 10.0.0.0/16}`, wantErr: "can only grow",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			desired := DesiredSpec{NetworkCIDR: tc.network, Spec: parse(t, fmt.Sprintf(`provider: {type: %s, workers: [{name: a, zones: [%s]}]}`, tc.cloud, tc.zones))}
			if tc.nodes != "" {
				setAt(desired.Spec, "networking.nodes", tc.nodes)
			}
			var live Object
			if tc.live != "" {
				live = Object{"networking": Object{"nodes": "10.0.0.0/16"}, "provider": Object{InfrastructureConfig: parse(t, tc.live)}}
			}
			spec, err := buildSpec(desired, Record{}, live)
			if !checkError(t, err, tc.wantErr) {
				return
			}
			for field, want := range map[string]string{InfrastructureConfig: tc.infrastructure, ControlPlaneConfig: tc.control} {
				header := Object{"apiVersion": tc.cloud + ".provider.extensions.gardener.cloud/v1alpha1", "kind": configKinds[field]}
				if diff := cmp.Diff(Merge(header, parse(t, want)), objectAt(spec, "provider."+field)); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestAGivenConfigKeepsOnlyWhatOthersAdded(t *testing.T) {
	specWith := func(config string) DesiredSpec {
		return DesiredSpec{Verbatim: []string{InfrastructureConfig}, Spec: parse(t, `provider: {type: aws, workers: [{name: a}], infrastructureConfig: `+config+`}`)}
	}
	live := specWith(`{ours: 1, gone: 1, hook: 1, zones: [{name: a, hook: 1}]}`).Spec
	spec, err := buildSpec(specWith(`{ours: 2, zones: [{name: b}, {name: a}]}`), Record{Desired: Desired{DesiredSpec: specWith(`{ours: 1, gone: 1, zones: [{name: a}]}`)}}, live)
	checkError(t, err, "")
	if diff := cmp.Diff(parse(t, `{ours: 2, hook: 1, zones: [{name: a, hook: 1}, {name: b}]}`), objectAt(spec, "provider."+InfrastructureConfig)); diff != "" {
		t.Error(diff)
	}
}

func TestAnAdoptedConfigChangesOnlyForANewZone(t *testing.T) {
	const config = `{networks: {vpc: {id: theirs}}}`
	live := parse(t, `{networking: {nodes: 10.0.0.0/16}, provider: {type: aws, workers: [{name: a, zones: [a]}], infrastructureConfig: `+config+`}}`)
	for zones, want := range map[string]int{"a": 0, "a, b": 2} {
		spec, err := buildSpec(DesiredSpec{Spec: parse(t, `provider: {workers: [{name: a, zones: [`+zones+`]}]}`)}, Record{AdoptionID: "1"}, live)
		checkError(t, err, "")
		sent := objectAt(spec, "provider."+InfrastructureConfig)
		if len(listAt(sent, "networks.zones")) != want || (sent == nil) != (want == 0) || valueAt(sent, "networks.vpc.cidr") != nil {
			t.Errorf("zones %s: the config is %v", zones, sent)
		}
	}
}

func TestAWorkerlessShootGetsNothingThatNeedsWorkers(t *testing.T) {
	spec, err := buildSpec(DesiredSpec{Spec: parse(t, `provider: {type: aws}`), NetworkCIDR: "10.0.0.0/16"}, Record{}, nil)
	checkError(t, err, "")
	want := parse(t, `{provider: {type: aws}, maintenance: {timeWindow: {begin: 030000+0000, end: 040000+0000}, autoUpdate: {kubernetesVersion: true}}}`)
	if diff := cmp.Diff(want, spec); diff != "" {
		t.Error(diff)
	}
}

func TestMerge(t *testing.T) {
	got := Merge(parse(t, `{a: 1, gone: 1, zones: [a], workers: [{name: a, minimum: 1}, {name: b}]}`),
		parse(t, `{gone: null, zones: [b], workers: [{name: c}, {name: a, maximum: 2}]}`))
	if diff := cmp.Diff(parse(t, `{a: 1, zones: [b], workers: [{name: a, minimum: 1, maximum: 2}, {name: b}, {name: c}]}`), got); diff != "" {
		t.Error(diff)
	}
}

func randomSpec(random *rand.Rand, cloud string) DesiredSpec {
	var pools []any
	for _, pool := range random.Perm(4)[:1+random.IntN(3)] {
		var zones []any
		for _, zone := range random.Perm(6)[:1+random.IntN(3)] {
			zones = append(zones, fmt.Sprint("z", zone))
		}
		pools = append(pools, Object{"name": fmt.Sprint("p", pool), "maximum": random.Int64N(9), "zones": zones})
	}
	return DesiredSpec{Spec: Object{
		"kubernetes": Object{"version": "1.34"},
		"networking": Object{"nodes": "10.0.0.0/20"},
		"provider":   Object{"type": cloud, "workers": pools},
	}}
}

func TestRandomEditsConvergeAndKeepLiveValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 300 {
		cloud := []string{"aws", "azure", "gcp"}[i%3]
		var live Object
		var record Record
		for patch := range 6 {
			desired := randomSpec(random, cloud)
			spec, err := buildSpec(desired, record, live)
			checkError(t, err, "")
			after := Merge(live, spec)
			if live != nil {
				checkLiveValuesKept(t, live, after)
			}
			live, record.DesiredSpec = after, desired
			setAt(live, "kubernetes.version", fmt.Sprint("1.34.", patch))
			setAt(live, "provider.infrastructureConfig.fromWebhook", true)

			spec, err = buildSpec(desired, record, live)
			checkError(t, err, "")
			if left := diffFields("spec", spec, live); len(left) > 0 {
				t.Fatalf("%v does not converge: %+v", desired, left)
			}
		}
	}
}

func checkLiveValuesKept(t *testing.T, before, after Object) {
	t.Helper()
	const zones = "provider.infrastructureConfig.networks.zones"
	after = jsontree.Clone(after)
	if n := len(listAt(before, zones)); n > 0 {
		setAt(after, zones, listAt(after, zones)[:n])
	}
	for _, path := range []string{"kubernetes", "provider." + InfrastructureConfig, "provider." + ControlPlaneConfig} {
		if diff := cmp.Diff(valueAt(before, path), valueAt(after, path)); diff != "" {
			t.Fatalf("%s: %s", path, diff)
		}
	}
}
