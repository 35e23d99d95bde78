package render

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// adopt makes the render agree with the objects that exist already. It reports whether it has changed anything.
func (s *session) adopt(j *job, objects []*generated.Object) bool {
	if recovered := s.generator.Recover(objects, s.live, j.distrustsStored()); s.findInstalled(j) || recovered {
		return true
	}
	if s.checksumsAdopted || !s.foundLive && !slices.ContainsFunc(j.releases, func(r *release) bool { return r.previous != nil }) {
		return false
	}
	s.checksumsAdopted = true
	return s.generator.AdoptChecksums(slices.DeleteFunc(objects, func(o *generated.Object) bool { return readHook(o.Fields) != nil }), s.live)
}

// mayAdopt reports whether the cluster may have objects that were made with other generated values.
func (j *job) mayAdopt() bool {
	return j.in.History.Recover || slices.ContainsFunc(j.releases, func(r *release) bool { return r.previous == nil })
}

// distrustsStored reports whether the live values count for more than the stored ones.
func (j *job) distrustsStored() bool {
	return j.in.History.Recover || slices.ContainsFunc(j.releases, func(r *release) bool { return r.previous == nil && r.helm != nil })
}

// addLookedUpValues stores the passwords that a chart reads from its own Secrets, and so never generates while those exist.
// It finds their calls in a render that does not see the Secrets. If that fails, there is nothing to add.
func (s *session) addLookedUpValues(j *job, state generated.State) generated.State {
	s.ownSecrets = map[Ref]bool{}
	for _, o := range j.objects {
		if ref := (Ref{o.APIVersion, o.Kind, cmp.Or(o.Namespace, j.namespace), o.Name}); j.foundSecrets[ref] {
			s.ownSecrets[ref] = true
		}
	}
	if len(s.ownSecrets) == 0 {
		return state
	}
	applied, foundLive := s.generator, s.foundLive
	defer func() { s.generator, s.foundLive, s.probing = applied, foundLive, false }()
	s.generator, s.probing = generated.New(state, generated.State{}), true
	s.generator.OnKey = applied.OnKey
	for range maxPasses {
		probe, err := s.runJob()
		if s.generator.Void() {
			continue
		}
		if err != nil {
			break
		}
		if objects := probe.decodedObjects(); !s.generator.Realign(objects) && !s.generator.Recover(objects, s.live, j.distrustsStored()) {
			return s.generator.StateWithRecovered(applied)
		}
	}
	return state
}

// findUnrecovered renders with other new values. The live objects that then differ depend on one that was not recovered.
func (s *session) findUnrecovered(j *job) ([]string, error) {
	if !s.generator.Perturb(j.distrustsStored(), slices.ContainsFunc(j.releases, func(r *release) bool { return r.Continued })) {
		return nil, nil
	}
	other, err := s.runJob()
	if err != nil {
		return nil, err
	}
	perturbed := map[objectKey][]byte{}
	for _, o := range other.objects {
		if isWrittenAtUpgrades(o) {
			perturbed[j.upgradeKeyOf(o)] = o.JSON
		}
	}
	var names []string
	for _, o := range j.objects {
		changed := perturbed[j.upgradeKeyOf(o)]
		if !isWrittenAtUpgrades(o) || changed == nil || bytes.Equal(changed, o.JSON) {
			continue
		}
		// Both came from canonicalJSON.
		first, _ := jsontree.Decode(o.JSON)
		second, _ := jsontree.Decode(changed)
		if live := s.live(j.generatedObject(o, nil)); live != nil && generated.Overwrites(first, second, live) {
			names = append(names, o.Kind+" "+o.Name)
		}
	}
	return names, nil
}

// isWrittenAtUpgrades leaves out the hooks that no upgrade runs, and those whose objects are only there to run.
func isWrittenAtUpgrades(o Object) bool {
	return o.Hook == nil || o.Kind != "Job" && o.Kind != "Pod" && (slices.Contains(o.Hook.Events, PreUpgrade) || slices.Contains(o.Hook.Events, PostUpgrade))
}

func (j *job) upgradeKeyOf(o Object) objectKey {
	key := j.keyOf(o.ref())
	if o.Hook != nil {
		key.event = o.Hook.Events[0]
	}
	return key
}
