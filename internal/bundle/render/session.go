package render

import (
	"cmp"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// maxPasses is far above the passes that can follow from one another.
const maxPasses = 16

// A session is one render, inside the child. It usually takes one job. It runs another if a job
// shows that it began on a wrong assumption: about a kind's scope, a generated value or an upgrade.
type session struct {
	in       Input
	progress *progress
	// ask returns the parent's answer. If there is none, the child is killed.
	ask     func(query) reply
	replies map[query]reply

	scopes    patch.Scopes
	budget    *archive.Budget
	trees     map[string]archive.Tree
	built     map[string][][]byte
	stored    generated.State
	generator *generated.Generator
	// upgrades holds the keys of the releases that are upgrades although their record does not say so.
	upgrades map[string]bool
	// foundLive means that the cluster has objects which were made without the stored values.
	foundLive, checksumsAdopted bool
	// probing means that the charts are rendered as first installs, which do not find ownSecrets.
	probing    bool
	ownSecrets map[Ref]bool
}

// runSession renders in the calling process, with no limit on time or memory.
func runSession(in Input, p *progress, ask func(query) reply) (Result, error) {
	s := &session{
		in: in, progress: p, ask: ask, replies: map[query]reply{},
		budget: archive.NewBudget(), trees: map[string]archive.Tree{}, built: map[string][][]byte{}, upgrades: map[string]bool{},
	}
	var err error
	if s.stored, err = generated.Decode(in.History.Generated); err != nil {
		return Result{}, errors.Wrap(err, "cannot read the generated values")
	}
	unsaved, _ := generated.DecodeValues(in.History.Unsaved) // A render has written it.
	s.generator = generated.New(s.stored, unsaved)
	s.generator.OnKey = func() { p.keys.Add(1) }
	for range maxPasses {
		j, err := s.runJob()
		switch {
		case j.patcher.assumedWrongly():
			s.scopes = j.patcher.scopes
		case s.generator.Void():
		case err != nil:
			return Result{}, err
		case !s.reconsider(j):
			return s.finish(j)
		}
	}
	return Result{}, errors.New("cannot render: the generated values do not settle; pass them in as values")
}

// runJob executes all sources once. The objects of earlier jobs still count towards the CPU time.
func (s *session) runJob() (*job, error) {
	s.progress.bytes.Store(0)
	s.generator.Begin()
	j := newJob(s)
	s.generator.OnSecret = j.hideGenerated
	err := j.render(s.in)
	j.hidePrintedPieces()
	return j, cmp.Or(errors.Wrap(j.secrets.Err(), "cannot render"), err)
}

func (s *session) query(topic topic, ref Ref) reply {
	q := query{topic, ref}
	if _, known := s.replies[q]; !known {
		s.replies[q] = s.ask(q)
	}
	return s.replies[q]
}

// live returns an object as it is on the cluster, or nil.
func (s *session) live(o *generated.Object) map[string]any {
	var fields map[string]any
	if json.Unmarshal(s.query(askLookup, Ref{o.APIVersion, o.Kind, o.Namespace, o.Name}).Data[0], &fields) != nil {
		return nil
	}
	s.foundLive = s.foundLive || fields != nil
	return fields
}

// reconsider reports whether a job that succeeded must be repeated. Changes are looked for last, as each step before may undo one.
func (s *session) reconsider(j *job) bool {
	if !s.generator.Used() {
		return s.findInstalled(j) || s.findChanged(j)
	}
	objects := j.decodedObjects()
	return s.generator.Realign(objects) || j.mayAdopt() && s.adopt(j, objects) || s.findChanged(j)
}

// decodedObjects returns the objects that may hold a generated value. CRDs are large and hardly ever do.
func (j *job) decodedObjects() []*generated.Object {
	var objects []*generated.Object
	for _, o := range j.objects {
		if fields, err := decodeUnlessCRD(o); err == nil && fields != nil {
			objects = append(objects, j.generatedObject(o, fields))
		}
	}
	return objects
}

func decodeUnlessCRD(o Object) (jsontree.Object, error) {
	if isCRD(o) {
		return nil, nil
	}
	return jsontree.Decode(o.JSON)
}

func (j *job) generatedObject(o Object, fields map[string]any) *generated.Object {
	return &generated.Object{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: cmp.Or(o.Namespace, j.namespace), Name: o.Name, Fields: fields}
}

func (s *session) finish(j *job) (Result, error) {
	result := Result{Objects: j.objects, Revision: revisionOf(j.namespace, j.objects), Secrets: j.secrets.Values()}
	if len(j.releases) == 0 && !s.generator.Used() {
		result.Notices = j.notices()
		return result, nil
	}
	state, outcome := s.generator.State(), &Outcome{}
	if j.mayAdopt() {
		state = s.addLookedUpValues(j, state)
	}
	for _, r := range j.releases {
		outcome.Releases, state.Recordings = append(outcome.Releases, j.describe(r)), append(state.Recordings, r.recording)
	}
	var complete bool
	if outcome.Generated, complete = state.Encode(); !complete {
		j.unrecorded = []string{"the charts"}
	}
	outcome.Serial, outcome.Expiries, result.Outcome, result.Notices = state.Serial, s.generator.Expiries(), outcome, j.notices()
	var err error
	if j.mayAdopt() && (s.foundLive || s.in.History.Recover && len(s.in.History.Releases) > 0) {
		outcome.Unrecovered, err = s.findUnrecovered(j)
	}
	return result, err
}

// Cluster implements gotemplate.Host.
func (j *job) Cluster() map[string]any {
	facts := j.query(askFacts, Ref{}).Facts
	untyped := func(entries map[string]string) map[string]any {
		converted := make(map[string]any, len(entries))
		for key, value := range entries {
			converted[key] = value
		}
		return converted
	}
	known := untyped(map[string]string{"name": facts.Name, "kind": facts.Kind, "endpoint": facts.Endpoint, "kubernetesVersion": j.query(askVersion, Ref{}).Version})
	for key, value := range known {
		if value == "" {
			delete(known, key)
		}
	}
	known["labels"], known["annotations"] = untyped(facts.Labels), untyped(facts.Annotations)
	return known
}

// Password implements gotemplate.Host.
func (j *job) Password(name string, length int) (string, error) {
	return j.generator.Password(name, length)
}
