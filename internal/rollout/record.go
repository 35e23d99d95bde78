package rollout

import (
	"maps"
	"slices"
	"time"
)

// A Record holds what the bundles cannot show: times, gates that were opened, and decisions that are not taken twice.
type Record struct {
	// Version is the one that is being rolled out.
	Version

	// LastGood is the latest that has passed every stage.
	LastGood Version `json:"lastGood,omitzero"`
	// Stages has an entry for each stage that has been opened for this version.
	Stages map[string]StageRecord `json:"stages,omitempty"`
	// Occupied names the stages that have had a cluster since the first rollout after LastGood began.
	Occupied []string `json:"occupied,omitempty"`
	// Waived names the empty stages that a user has let this version skip.
	Waived []string `json:"waived,omitempty"`
	Halt   Halt     `json:"halt,omitzero"`
	// Retry is the last Input.Retry that was seen.
	Retry   string        `json:"retry,omitempty"`
	Removal RemovalRecord `json:"removal,omitzero"`
}

// A StageRecord says how far an open stage has come.
type StageRecord struct {
	// HealthySince is when its soak began.
	HealthySince time.Time `json:"healthySince,omitzero"`
	Passed       bool      `json:"passed,omitempty"`
}

// A Halt says why a rollout has stopped. It is zero while it has not.
type Halt struct {
	Since time.Time `json:"since,omitzero"`
	// Clusters are those that have failed.
	Clusters   []string `json:"clusters,omitempty"`
	RolledBack bool     `json:"rolledBack,omitempty"`
	// Causes outlast the rollback, which makes the bundles stop reporting them.
	Causes []Note `json:"causes,omitempty"`
}

// A Note says something about one cluster.
type Note struct {
	Cluster  string `json:"cluster"`
	Revision string `json:"revision,omitempty"`
	Message  string `json:"message,omitempty"`
}

// A RemovalRecord lets removals that follow each other closely count against one budget.
type RemovalRecord struct {
	// Fleet is how many bundles there were before the first of them.
	Fleet int `json:"fleet,omitempty"`
	// EndedAt and Generation are from when the last of them was carried out. They are zero while one is pending.
	EndedAt    time.Time `json:"endedAt,omitzero"`
	Generation int64     `json:"generation,omitempty"`
}

// Proven reports whether the version that is being rolled out has passed every stage.
func (r Record) Proven() bool { return r.Revision != "" && r.Revision == r.LastGood.Revision }

// next returns the record to plan with, which is a fresh one for a new revision or a retry. It shares nothing that a plan changes.
func (r Record) next(in Input) Record {
	if r.Revision != in.Revision || r.Halt.RolledBack && r.Retry != in.Retry {
		// An edit or a retry must not lift the gate of a stage that has lost its clusters.
		occupied := slices.DeleteFunc(slices.Clone(r.Occupied), func(name string) bool { return slices.Contains(r.Waived, name) })
		r = Record{Version: Version{in.Revision, r.Serial + 1}, LastGood: r.LastGood, Occupied: occupied, Removal: r.Removal}
	}
	if r.Proven() {
		r.LastGood, r.Occupied, r.Waived = r.Version, nil, nil
	}
	stages := map[string]StageRecord{}
	maps.Copy(stages, r.Stages)
	maps.DeleteFunc(stages, func(name string, _ StageRecord) bool { return indexOfStage(in.Policy.Stages, name) < 0 })
	r.Stages, r.Retry = stages, in.Retry
	return r
}

func indexOfStage(stages []Stage, name string) int {
	return slices.IndexFunc(stages, func(s Stage) bool { return s.Name == name })
}

// Recover rebuilds a lost Record from the bundles. It opens no gate that no cluster has come through, so at worst one soak is repeated.
// The bundles do not know that their own rollout has ended, so pass the last good revision if anything else still names it.
func Recover(clusters []Cluster, stages []Stage, lastGood string) Record {
	r := Record{Stages: map[string]StageRecord{}}
	var bundles []*Bundle
	for _, c := range clusters {
		if c.Bundle != nil {
			bundles = append(bundles, c.Bundle)
		}
	}
	for _, b := range bundles {
		r.Version, r.LastGood = later(later(r.Version, b.Version), b.RolledBackFrom), later(r.LastGood, b.LastGood)
		if b.Revision == lastGood {
			r.LastGood = later(r.LastGood, b.Version)
		}
	}
	reached, entered := -1, map[string]bool{}
	for _, b := range bundles {
		r.Halt.RolledBack = r.Halt.RolledBack || b.RolledBackFrom == r.Version
		if b.Version == r.Version {
			reached, entered[b.Stage] = max(reached, indexOfStage(stages, b.Stage)), true
		}
	}
	for i, stage := range stages[:reached+1] {
		// One that nobody has entered may have been skipped, and not approved.
		if entered[stage.Name] || !stage.Approval {
			r.Stages[stage.Name] = StageRecord{Passed: i < reached}
		}
	}
	return r
}

func later(a, b Version) Version {
	if b.Serial > a.Serial {
		return b
	}
	return a
}
