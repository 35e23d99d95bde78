package plan

import (
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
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
		want   Plan
	}{
		"up to date":           {"{}", func(*host.State) {}, Plan{}},
		"new field":            {"expose: true", func(*host.State) {}, Plan{Apply: true}},
		"value set by hand":    {"{}", func(s *host.State) { s.Latest().Values["extra"] = 1 }, Plan{Apply: true}},
		"failed":               {"{}", func(s *host.State) { s.Latest().Status = helmrelease.StatusFailed }, Plan{Apply: true}},
		"helm killed":          {"{}", func(s *host.State) { s.Latest().Status = "pending-install" }, Plan{Unlock: true, Apply: true}},
		"workload deleted":     {"{}", func(s *host.State) { s.Workload = nil }, Plan{Apply: true, Drift: true}},
		"config deleted":       {"{}", func(s *host.State) { s.HasConfig = false }, Plan{RestoreConfig: true, Apply: true, Drift: true}},
		"scaled to zero":       {"{}", func(s *host.State) { s.Workload.DesiredReplicas = 0 }, Plan{ScaleUp: true, Drift: true}},
		"to pause":             {"paused: true", func(*host.State) {}, Plan{Pause: true}},
		"paused":               {"paused: true", pause, Plan{}},
		"pause interrupted":    {"paused: true", func(s *host.State) { pause(s); s.HasSyncedPods = true }, Plan{Pause: true}},
		"to resume":            {"{}", pause, Plan{Resume: true}},
		"paused but scaled up": {"paused: true", func(s *host.State) { pause(s); s.Workload.DesiredReplicas = 1 }, Plan{Resume: true, Pause: true}},
		"change while paused":  {"{paused: true, expose: true}", pause, Plan{Resume: true, Apply: true, Pause: true}},
	} {
		state := deployedState(t, "0.36.1", mustDesired(t, newRequest(t, "{}", ""), &host.State{}).Values)
		tc.change(state)
		got := For(mustDesired(t, newRequest(t, tc.fields, ""), state), state)
		if tc.want.Reason = got.Reason; got != tc.want || (got.Reason == "") != (got == Plan{}) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestAnotherHelmGetsALongerGracePeriod(t *testing.T) {
	ours := mustDesired(t, newRequest(t, "{}", ""), &host.State{}).Values
	for want, stored := range map[time.Duration]jsontree.Object{0: ours, 5 * time.Minute: {}} {
		state := deployedState(t, "0.36.1", stored)
		state.Latest().Status, state.Latest().CreatedAt = "pending-upgrade", time.Unix(0, 0)
		if got := BusyFor(state, time.Unix(60, 0)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
