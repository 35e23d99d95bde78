package host

import "testing"

func TestRolledOut(t *testing.T) {
	for name, tc := range map[string]struct {
		Workload

		want bool
	}{
		"done":                {Workload{GenerationObserved: true, DesiredReplicas: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}, true},
		"one of three ready":  {Workload{GenerationObserved: true, DesiredReplicas: 3, Replicas: 3, UpdatedReplicas: 3, ReadyReplicas: 1}, true},
		"status is stale":     {Workload{DesiredReplicas: 1, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1}, false},
		"only the old ready":  {Workload{GenerationObserved: true, DesiredReplicas: 1, Replicas: 2, UpdatedReplicas: 1, ReadyReplicas: 1}, false},
		"not yet replaced":    {Workload{GenerationObserved: true, DesiredReplicas: 1, Replicas: 1, ReadyReplicas: 1}, false},
		"running but unready": {Workload{GenerationObserved: true, DesiredReplicas: 1, Replicas: 1, UpdatedReplicas: 1}, false},
		"scaled to zero":      {Workload{GenerationObserved: true}, false},
	} {
		if got := tc.RolledOut(); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
