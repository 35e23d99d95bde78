package vcluster

import (
	"testing"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

func TestPlan(t *testing.T) {
	pause := func(s *host.State) {
		s.Workload.Annotations, s.Workload.DesiredReplicas = map[string]string{"loft.sh/paused": "true"}, 0
	}
	for name, tc := range map[string]struct {
		fields string
		change func(*host.State)
		want   plan
	}{
		"at rest":           {"{}", func(*host.State) {}, plan{}},
		"new field":         {"expose: true", func(*host.State) {}, plan{apply: true}},
		"value set by hand": {"{}", func(s *host.State) { s.Latest().Values["extra"] = 1 }, plan{apply: true}},
		"failed":            {"{}", func(s *host.State) { s.Latest().Status = helmrelease.StatusFailed }, plan{apply: true}},
		"helm killed":       {"{}", func(s *host.State) { s.Latest().Status = "pending-install" }, plan{unlock: true, apply: true}},
		"workload deleted":  {"{}", func(s *host.State) { s.Workload = nil }, plan{apply: true, drift: true}},
		"config deleted":    {"{}", func(s *host.State) { s.HasConfig = false }, plan{restoreConfig: true, apply: true, drift: true}},
		"scaled to zero":    {"{}", func(s *host.State) { s.Workload.DesiredReplicas = 0 }, plan{scaleUp: true, drift: true}},
		"to pause":          {"paused: true", func(*host.State) {}, plan{pause: true}},
		"paused":            {"paused: true", pause, plan{}},
		"pause cut short":   {"paused: true", func(s *host.State) { pause(s); s.HasSyncedPods = true }, plan{pause: true}},
		"to resume":         {"{}", pause, plan{resume: true}},
		"change in a pause": {"{paused: true, expose: true}", pause, plan{resume: true, apply: true, pause: true}},
	} {
		state := running(t, "0.36.1", mustDesire(t, ask(t, "{}", ""), &host.State{}).values)
		tc.change(state)
		got := planFor(mustDesire(t, ask(t, tc.fields, ""), state), state)
		if tc.want.why = got.why; got != tc.want || (got.why == "") != (got == plan{}) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestAnotherHelmIsGivenLonger(t *testing.T) {
	ours := mustDesire(t, ask(t, "{}", ""), &host.State{}).values
	for want, stored := range map[time.Duration]tree{0: ours, 5 * time.Minute: {}} {
		state := running(t, "0.36.1", stored)
		state.Latest().Status, state.Latest().CreatedAt = "pending-upgrade", time.Unix(0, 0)
		if got := busyFor(state, time.Unix(60, 0)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPace(t *testing.T) {
	var p pace
	now := time.Unix(1000, 0)
	for _, seconds := range []int{2, 4, 8, 16, 32, 64, 120, 120} {
		want := time.Duration(seconds) * time.Second
		p.record("a", nil, now)
		if got := p.wait("a", now); got != want {
			t.Fatalf("got %s, want %d s", got, seconds)
		}
		now = now.Add(want)
	}
	if p.record("a", nil, now); p.wait("b", now) != 0 {
		t.Error("a corrected change has to wait")
	}
}

func TestCheckSupported(t *testing.T) {
	for _, tc := range []struct{ program, fields, want string }{
		{"0.36.1", "{}", ""},
		{"0.19.10", "{}", "too old"},
		{"0.36.1", "chart: {version: 0.19.10}", "set chart.version to 0.20.0 or later"},
		{"0.36.1", "chart: {name: fork, version: 0.1.0}", ""},
		{"0.36.1", "{distro: k3s, chart: {version: 0.32.3}}", "removed in vcluster 0.33, and the CLI in use is 0.36.1: use distro k8s"},
		{"0.32.3", "distro: k3s", ""},
		{"0.32.3", "{distro: k3s, chart: {version: 0.33.0}}", "the chart is 0.33.0"},
		{"0.32.3", "{distro: k3s, chart: {repository: 'https://charts.invalid'}}", "set chart.version"},
		{"0.32.3", "distro: k0s", "removed in vcluster 0.26"},
	} {
		wantError(t, checkSupported(mustDesire(t, ask(t, tc.fields, ""), &host.State{}), semver.MustParse(tc.program)), tc.want)
	}
}

func TestCheckChange(t *testing.T) {
	const k3s, etcd = "controlPlane: {distro: {k3s: {enabled: true}}}", "controlPlane: {backingStore: {etcd: {deploy: {enabled: true}}}}"
	for _, tc := range []struct{ version, installed, fields, layer, want string }{
		{"0.32.3", k3s, "{}", "", ""},
		{"0.32.3", k3s, "distro: k8s", "", "never switched to k8s"},
		{"0.32.3", "{}", "{}", k3s, "never switched to k3s"},
		{"0.19.10", "{}", "chart: {version: 0.36.1}", "", "vcluster convert config"},
		{"0.36.1", "{}", "{}", etcd, ""},
		{"0.36.1", etcd, "{}", "", "would start empty"},
		{"0.36.1", "{}", "{}", "sync: {toHost: {namespaces: {enabled: true}}}", "cannot change once installed"},
	} {
		state := running(t, tc.version, parse[tree](t, tc.installed))
		wantError(t, checkChange(mustDesire(t, ask(t, tc.fields, tc.layer), state), state.Installed()), tc.want)
	}
}
