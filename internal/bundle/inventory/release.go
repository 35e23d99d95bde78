package inventory

// A Release is what a Record holds of one chart: what Helm would keep in a release, without any content.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Chart     string `json:"chart"`

	// Number, Install and Time are the chart's .Release.Revision, .Release.IsInstall and now, in seconds since the epoch.
	Number  int   `json:"number"`
	Install bool  `json:"install,omitempty"`
	Time    int64 `json:"time"`
	// Latest is the number of Helm's last revision, if that was a rollback to this one.
	Latest int `json:"latest,omitempty"`
	// Input is a digest of the chart and its values, and Output one of its objects and of its install and upgrade hooks.
	Input  string `json:"input"`
	Output string `json:"output"`
	// DeleteHooks means that the chart has hooks for its deletion.
	DeleteHooks bool     `json:"deleteHooks,omitempty"`
	TakeOver    TakeOver `json:"takeOver,omitempty"`
	Trim        Trim     `json:"trim,omitempty"`

	Progress
}

// Key identifies a Release within its bundle. Hook objects carry it, so it must not change.
func (r Release) Key() string { return r.Namespace + "/" + r.Name + "/" + r.Chart }

// Installing reports whether the first install has not ended, so that an edit is still part of it.
func (r Release) Installing() bool { return r.Install && r.Phase != Done }

// Progress says how far the hooks of a Release have come.
type Progress struct {
	Phase Phase `json:"phase,omitempty"`
	// Run counts the times that hooks were started. It tells the objects of one run from those of an earlier one.
	Run int `json:"run,omitempty"`
	// Cleared means that nothing stood in the way of this run, so its first hook may have started.
	Cleared bool `json:"cleared,omitempty"`
	// Step is the number of the phase's hooks that have succeeded.
	Step int `json:"step,omitempty"`
	// Failure says why the next hook has failed. FailedRequest is a digest of the request to retry that it has used up.
	Failure       string `json:"failure,omitempty"`
	FailedRequest string `json:"failedRequest,omitempty"`
}

// A Phase is a part of an install, an upgrade or a deletion.
type Phase string

// The phases. An install or upgrade ends with Done, and a deletion with Deleted.
const (
	PreHooks  Phase = "pre"
	Applying  Phase = "apply"
	PostHooks Phase = "post"
	Done      Phase = ""

	PreDeleteHooks  Phase = "preDelete"
	Deleting        Phase = "delete"
	PostDeleteHooks Phase = "postDelete"
	Deleted         Phase = "deleted"
)

// A TakeOver says what has become of a release that Helm made under the same name.
type TakeOver string

// The states of a take-over. The empty one means that no release was looked for.
const (
	NoHelmRelease TakeOver = "none"
	// Retiring means that Helm's record is still there, and Retired that it has been deleted.
	Retiring TakeOver = "retiring"
	Retired  TakeOver = "retired"
)

// A Trim says which documents of a chart lose the white space at their end, which changes a block scalar there.
// Versions of Helm differ in that, so a release that is taken over keeps the way of the one that made it.
type Trim string

// The ways of Helm 4.2, which a new release gets, of Helm 3 and of Helm 4.3.
const (
	TrimAtSeparators Trim = ""
	TrimAll          Trim = "all"
	TrimNothing      Trim = "none"
)
