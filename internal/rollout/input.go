// Package rollout decides which revision each cluster of a fleet gets next. Next is a pure function of what
// the clusters' bundles report and of a small Record. It guarantees that no cluster gets a revision before its stage
// is open, that a stage passes only on reports about this very revision, and that a mass removal waits for an approval.
//
// Save the Plan's Record before acting on the Plan. A crash at any point then neither skips a gate nor repeats a stage.
package rollout

import "time"

// An Amount is a number of clusters, or a percentage of some total.
type Amount struct {
	Value   int
	Percent bool
}

// Of rounds down.
func (a Amount) Of(total int) int {
	if a.Percent {
		return total * a.Value / 100
	}
	return a.Value
}

// A Stage is a group of clusters that get a revision together.
type Stage struct {
	Name string
	// ByLabel means that it takes only the clusters that list it in Cluster.Matches.
	ByLabel bool
	// Share limits its size, unless it is zero.
	Share         Amount
	MaxConcurrent Amount
	Soak          time.Duration
	Approval      bool
}

// A Policy holds the user's choices. The last of its stages must take any cluster.
type Policy struct {
	Stages            []Stage
	MaxFailures       Amount
	Rollback, Paused  bool
	MaxRemovalPercent int
}

// A Version is a revision, with its place among those that the fleet has had.
type Version struct {
	Revision string `json:"revision"`
	Serial   int    `json:"serial"`
}

// An Assignment is what a bundle was given. The bundle stores it, so that a lost Record can be recovered.
type Assignment struct {
	Version

	// Stage is the one whose open gate let the cluster have it, if any.
	Stage    string  `json:"stage,omitempty"`
	LastGood Version `json:"lastGood,omitzero"`
	// RolledBackFrom is set if a rollback gave it.
	RolledBackFrom Version `json:"rolledBackFrom,omitzero"`
}

// A State is what a bundle reports about its assignment.
type State int

const (
	// Unreported means that the bundle has said nothing about it yet.
	Unreported State = iota
	// Applying means that it is on its way.
	Applying
	// Unhealthy means that it is applied, and not or no longer healthy.
	Unhealthy
	// Healthy means that it is in effect.
	Healthy
	// Failing means that something goes wrong which a retry may overcome.
	Failing
	// Duplicate means that the bundle of another resource for the same cluster has its objects.
	Duplicate
	// Failed means that no retry will help.
	Failed
	// Deleting means that the bundle is being deleted.
	Deleting
)

func (s State) isFailure() bool { return s == Failing || s == Failed }

// A Bundle keeps one revision applied on one cluster.
type Bundle struct {
	Assignment

	State   State
	Message string
	// Removed means that its removal has been decided.
	Removed bool
}

// A Cluster is one that is selected, or that still has a bundle.
type Cluster struct {
	ID string
	// Address tells two resources for the same cluster from two clusters. It may be empty.
	Address string
	// Matches holds the positions of the stages whose labels it has.
	Matches []int
	// Leaving means that it is no longer selected, and Deleted that its resource is gone or about to be.
	Leaving, Deleted bool
	// Absent and Held say why it cannot be reached, and why it must keep its revision. Each is empty if that is not so.
	Absent, Held string
	// Dependency says what it lacks before it may get a new revision. DependencyDown means that no revision could work now.
	Dependency     string
	DependencyDown bool
	// Refusal is set if the last attempt to write its bundle was refused.
	Refusal *Refusal
	// Bundle is nil if it has none.
	Bundle *Bundle
	// Former is what a held cluster had before it lost its bundle, if that is known.
	Former *Assignment
}

// A Refusal says why a cluster's bundle could not be given a revision.
type Refusal struct{ Revision, Message string }

// SkipSuffix makes an approval one to skip a stage that all clusters have left.
const SkipSuffix = "/skip"

// Input is all that a Plan depends on.
type Input struct {
	Now      time.Time
	Revision string
	Policy   Policy
	Record   Record
	Clusters []Cluster

	// LastGoodLost means that the inputs of the last good revision are gone, so no cluster can be given it.
	LastGoodLost bool
	// Frozen means that Revision may be out of date. It is given to no further cluster, and passes no gate.
	Frozen bool
	// Approved names the stages that are approved for Revision. A name may end in SkipSuffix.
	Approved []string
	// Retry is any text. When it changes, a revision that was rolled back starts again.
	Retry string

	// RemovalApproved lifts the removal budget. RemovalSettled means that the leaving clusters have stayed the same for a moment.
	RemovalApproved, RemovalSettled bool
	// Generation changes with each edit of the spec.
	Generation int64
}
