package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// A release is one chart during a job.
type release struct {
	Release

	// index is its Object.Release.
	index int
	// previous is its record, if it has one. repeats means that it renders that revision again.
	previous *inventory.Release
	repeats  bool
	// helm holds the revisions of the Helm release that it takes over, latest first.
	helm      []HelmRevision
	recording generated.Recording
	// files and crds are digests of its files and of what crds/ holds. Another chart may have brought the same CRDs.
	files, crds    string
	generatedNames int
}

// beginRelease decides whether a chart is an install, an upgrade or the same revision again. files is a digest of its files.
func (j *job) beginRelease(options *ChartOptions, chart Chart, files []byte, values map[string]any) (*release, error) {
	history := j.in.History
	r := &release{index: len(j.releases) + 1, files: shortDigest(files)}
	r.Name, r.Namespace, r.Chart, r.Time = options.ReleaseName, j.namespace, chart.Name(), history.Now.Unix()
	if slices.ContainsFunc(j.releases, func(other *release) bool { return other.Key() == r.Key() }) {
		return nil, errors.Errorf("the bundle has the chart %s twice as the release %s; give one another helm.releaseName", r.Chart, r.Name)
	}
	if i := slices.IndexFunc(history.Releases, func(p inventory.Release) bool { return p.Key() == r.Key() }); i >= 0 {
		r.previous = &history.Releases[i]
		r.TakeOver, r.Trim = r.previous.TakeOver, r.previous.Trim
	}
	if err := j.findHelmRelease(r); err != nil {
		return nil, err
	}
	if p := r.previous; p != nil && r.helm != nil && p.TakeOver != inventory.Retiring && (p.Phase != inventory.Done || r.helm[0].isDeployedWith(chart.Version(), values)) {
		// What the bundle did before it was told to take the release over does not count.
		r.previous = nil
	}
	version := j.query(askVersion, Ref{}).Version
	encoded, _ := json.Marshal(values) //nolint:errchkjson // They came from YAML.
	r.Input = shortDigest(files, encoded, fmt.Appendf(nil, "%t %q %q", options.SkipSchema, minorOf(version), history.UpgradeToken))
	if err := j.number(r, chart, values); err != nil {
		return nil, err
	}
	j.beginRecording(r, version)
	j.releases = append(j.releases, r)
	return r, nil
}

func (j *job) number(r *release, chart Chart, values map[string]any) error {
	upgrade, latest := j.upgrades[r.Key()], 0
	if r.helm != nil {
		latest = r.helm[0].Number
	}
	switch p := r.previous; {
	case j.probing:
		r.Number, r.Install = 1, true
	case p != nil && p.Input == r.Input && !upgrade:
		r.Number, r.Latest, r.Install, r.Time, r.repeats = p.Number, p.Latest, p.Install, p.Time, true
	case p != nil && p.Installing():
		r.Number, r.Latest, r.Install = p.Number, p.Latest, true
	case p != nil:
		r.Number = max(p.Number, p.Latest, latest) + 1
	case r.helm != nil && r.helm[0].isDeployedWith(chart.Version(), values):
		rendered, err := j.renderedRevision(r)
		if r.Number, r.Install, r.Time, r.Continued = rendered.Number, rendered.Number == 1, rendered.Time.Unix(), true; latest != r.Number {
			r.Latest = latest
		}
		return err
	case r.helm != nil:
		r.Number = latest + 1
	case upgrade:
		r.Number = j.numberAfterLoss(r)
	default:
		r.Number, r.Install = 1, true
	}
	return nil
}

// numberAfterLoss numbers the upgrade of a release whose record is lost. The generated Secret may still know its last number.
func (j *job) numberAfterLoss(r *release) int {
	text, _, _ := strings.Cut(j.storedRecording(r).Revision, "/")
	last, _ := strconv.Atoi(text) // It is empty if there is no recording.
	return max(last, 1) + 1
}

func (j *job) storedRecording(r *release) generated.Recording {
	if i := slices.IndexFunc(j.stored.Recordings, func(stored generated.Recording) bool { return stored.Release == r.Key() }); i >= 0 {
		return j.stored.Recordings[i]
	}
	return generated.Recording{}
}

// beginRecording replays what this revision has read from the cluster before. A new revision reads it again.
func (j *job) beginRecording(r *release, version string) {
	earlier, revision := j.storedRecording(r), fmt.Sprintf("%d/%s", r.Number, r.Input)
	if r.repeats && earlier.Revision == revision {
		r.recording = earlier
		return
	}
	apis := j.query(askAPIs, Ref{}).APIs
	r.recording = generated.Recording{Release: r.Key(), Revision: revision, KubeVersion: version, APIVersions: slices.Clone(apis.Served), FailedAPIs: apis.Failed}
	// An API that does not answer is taken to have the kinds that it had, so that nothing is pruned for that.
	for _, failed := range apis.Failed {
		for _, known := range earlier.APIVersions {
			if strings.HasPrefix(known, failed+"/") {
				r.recording.APIVersions = append(r.recording.APIVersions, known)
			}
		}
	}
}

// findChanged makes an upgrade of each release whose objects differ from those of the revision that it repeats, as after a new patch.
func (s *session) findChanged(j *job) (found bool) {
	for _, r := range j.releases {
		if r.repeats && j.outputOf(r) != r.previous.Output {
			s.upgrades[r.Key()], found = true, true
		}
	}
	return found
}

// findInstalled makes an upgrade of each release that has no record but exists. Install hooks must not run on what is installed.
func (s *session) findInstalled(j *job) (found bool) {
	for _, r := range j.releases {
		switch {
		case r.previous != nil:
		case r.helm != nil:
			s.foundLive = true
		case r.Install && j.isInstalled(r):
			s.upgrades[r.Key()], found = true, true
		}
	}
	return found
}

// isInstalled looks up one of a release's objects, which is a workload if it has any.
func (j *job) isInstalled(r *release) bool {
	var sample *Object
	for i, o := range j.objects {
		if o.Release == r.index && o.Hook == nil && !isCRD(o) && o.Kind != "Namespace" && (sample == nil || groupOf(o.APIVersion) == "apps" && groupOf(sample.APIVersion) != "apps") {
			sample = &j.objects[i]
		}
	}
	if sample == nil {
		return false
	}
	live := j.live(j.generatedObject(*sample, nil))
	marks := jsontree.GetAs[jsontree.Object](live, "metadata", "annotations")
	history := j.in.History
	owner, _ := marks[ownership.AnnotationOwner].(string)
	owned := owner != "" && owner == history.OwnerMark || history.SiblingMarks != "" && strings.HasPrefix(owner, history.SiblingMarks)
	return live != nil && (history.TakeOver || owned || marks[AnnotationHelmRelease] == r.Name)
}

// outputOf computes Release.Output. Hooks run again when it changes, so it must not change between releases.
func (j *job) outputOf(r *release) string {
	parts := [][]byte{[]byte(r.crds)}
	for _, o := range j.objects {
		if o.Release == r.index && !o.FromCRDs && (o.Hook == nil || slices.ContainsFunc(o.Hook.Events, func(e HookEvent) bool { return !e.isForDeletion() })) {
			parts = append(parts, o.JSON)
		}
	}
	return shortDigest(parts...)
}

// describe completes a release from the job's objects.
func (j *job) describe(r *release) Release {
	r.Output = j.outputOf(r)
	rendered := map[objectKey]bool{}
	for _, o := range j.objects {
		rendered[j.keyOf(o.ref())] = true
		r.DeleteHooks = r.DeleteHooks || o.Release == r.index && o.Hook != nil && slices.ContainsFunc(o.Hook.Events, HookEvent.isForDeletion)
	}
	for _, revision := range r.helm {
		for _, ref := range revision.Objects {
			if key := j.keyOf(ref); !rendered[key] && ref.isValid() {
				ref.Namespace, rendered[key] = key.namespace, true
				r.Leftovers = append(r.Leftovers, ref)
			}
		}
	}
	return r.Release
}

func (r Ref) isValid() bool {
	return apiVersionSyntax.accepts(r.APIVersion) && kindSyntax.accepts(r.Kind) && nameSyntax.accepts(r.Name) && (r.Namespace == "" || namespaceSyntax.accepts(r.Namespace))
}

// minorOf cuts a version such as v1.34.3-gke.1 down to v1.34.
func minorOf(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

func shortDigest(parts ...[]byte) string {
	digest := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(digest, "%d\n", len(part))
		digest.Write(part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
}
