package render

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
)

// History is what earlier renders of a bundle have left. Once an Outcome is stored, the same input renders the same again.
type History struct {
	// Releases are those of the bundle's record.
	Releases []inventory.Release
	// Generated is the data of the bundle's Secret. Unsaved is the Outcome.Generated of a render that was not stored.
	Generated, Unsaved map[string][]byte
	// Recover means that objects may exist which were made with other values than those of Generated.
	Recover bool
	// TakeOver makes a chart continue the Helm release of its name.
	TakeOver bool
	// OwnerMark is that of the bundle's objects. SiblingMarks, unless it is empty, is how those begin that it may inherit.
	OwnerMark, SiblingMarks string
	// UpgradeToken counts as part of every chart's values.
	UpgradeToken string
	// Now is the time of a new revision of a chart.
	Now time.Time
}

// An Outcome is what a render with charts or generated values gives besides its objects.
type Outcome struct {
	Releases []Release
	// Generated is the new data of the bundle's Secret, and Serial that of its values. Store it before any object is applied.
	Generated map[string][]byte
	Serial    int
	Expiries  []generated.Expiry
	// Unrecovered names the live objects that would change because they were made with values that cannot be read back.
	Unrecovered []string
}

// A Release is one chart of a render. Its Progress is zero.
type Release struct {
	inventory.Release

	// Continued means that it is the very revision that Helm has installed, whose hooks have therefore run.
	Continued bool
	// Leftovers are the objects that Helm's release has and the render lacks.
	Leftovers []Ref
}

// A Hook is the part of a chart's object that says when it runs.
type Hook struct {
	Events []HookEvent
	Weight int
	// These are the delete policies.
	DeleteBefore, DeleteIfSucceeded, DeleteIfFailed bool
}

// A HookEvent is one of Helm's events.
type HookEvent string

// The events at which a bundle runs hooks.
const (
	PreInstall  HookEvent = "pre-install"
	PostInstall HookEvent = "post-install"
	PreUpgrade  HookEvent = "pre-upgrade"
	PostUpgrade HookEvent = "post-upgrade"
	PreDelete   HookEvent = "pre-delete"
	PostDelete  HookEvent = "post-delete"
)

func (e HookEvent) isForDeletion() bool { return e == PreDelete || e == PostDelete }
