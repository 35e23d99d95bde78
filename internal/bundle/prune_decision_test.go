package bundle

import (
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func TestPruneDecision(t *testing.T) {
	type change func(*pruneCandidate, *pruneRules)
	is := func(id inventory.ID) change { return func(c *pruneCandidate, _ *pruneRules) { c.id = id } }
	namespaceID := func(name string) inventory.ID { return inventory.ID{Kind: "Namespace", Name: name} }
	crdID := func(name string) inventory.ID {
		return inventory.ID{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: name}
	}
	widget := &object{
		Object: apply.Object{ID: inventory.ID{Group: "example.org", Kind: "Widget", Namespace: "used", Name: "w"}},
		kind:   &Kind{Resource: remote.Resource{GroupVersionResource: schema.GroupVersionResource{Group: "example.org", Resource: "widgets"}}},
	}
	// Each case changes a ConfigMap that the bundle created and that has left the render.
	for name, tc := range map[string]struct {
		change change
		want   pruneAction
	}{
		"Ours":                {func(*pruneCandidate, *pruneRules) {}, deleteObject},
		"LabelRemoved":        {func(c *pruneCandidate, _ *pruneRules) { c.live.Labels = nil }, deleteObject},
		"RestoredWithNewUID":  {func(c *pruneCandidate, _ *pruneRules) { c.live.UID = "new" }, deleteObject},
		"CopiedMarkOnly":      {func(c *pruneCandidate, _ *pruneRules) { c.live.UID, c.live.Labels = "new", nil }, releaseObject},
		"FailedTakeOver":      {func(c *pruneCandidate, _ *pruneRules) { c.entry.Owned, c.live.Labels = false, nil }, releaseObject},
		"SharedFieldsCleared": {func(c *pruneCandidate, _ *pruneRules) { c.live.OwnerMark, c.live.Managers = "", nil }, releaseObject},
		"Gone":                {func(c *pruneCandidate, _ *pruneRules) { c.live = nil }, dropEntry},
		"Terminating":         {func(c *pruneCandidate, _ *pruneRules) { c.live.Terminating = true }, awaitDeletion},
		"TakenOver":           {func(c *pruneCandidate, _ *pruneRules) { c.live.OwnerMark = them }, dropEntry},
		"Shared":              {func(c *pruneCandidate, _ *pruneRules) { c.live.OwnerMark = "" }, releaseObject},
		"SharedTerminating":   {func(c *pruneCandidate, _ *pruneRules) { c.live.OwnerMark, c.live.Terminating = "", true }, dropEntry},
		"ReplacedByAStranger": {func(c *pruneCandidate, _ *pruneRules) {
			c.live = &apply.Live{State: apply.State{UID: "new"}}
		}, dropEntry},
		"KeptInTheRender":  {func(c *pruneCandidate, _ *pruneRules) { c.entry.Keep = true }, releaseObject},
		"KeptOnTheCluster": {func(c *pruneCandidate, _ *pruneRules) { c.live.Keep = true }, releaseObject},
		"PruneDisabled":    {func(_ *pruneCandidate, r *pruneRules) { r.spec.Prune.Disabled = true }, retainObject},
		"BundleDeleted":    {func(_ *pruneCandidate, r *pruneRules) { r.spec.Prune.Disabled, r.deletingBundle = true, true }, deleteObject},
		"UnusedNamespace":  {is(namespaceID("unused")), deleteObject},
		"UsedNamespace":    {is(namespaceID("used")), retainObject},
		"SystemNamespace":  {is(namespaceID("kube-system")), releaseObject},
		"CreatedNamespace": {is(namespaceID("created")), releaseObject},
		"UnusedCRD":        {is(crdID("gadgets.example.org")), deleteObject},
		"UsedCRD":          {is(crdID("widgets.example.org")), retainObject},
	} {
		o := appliedObject()
		c := &pruneCandidate{id: o.ID, entry: o.entry, live: o.live}
		rules := pruneRules{
			spec: Spec{Namespace: "created", CreateNamespace: true}, owner: us, rendered: []*object{widget}, messages: &messages{redactor: &redact.Set{}},
		}
		tc.change(c, &rules)
		if rules.decide(c); c.action != tc.want {
			t.Errorf("%s: got the action %d (%s), want %d", name, c.action, c.why, tc.want)
		}
	}
}

func TestPrunePermissions(t *testing.T) {
	for name, tc := range map[string]struct {
		rules        pruneRules
		action, want pruneAction
		held         bool
	}{
		"Delete":               {pruneRules{spec: Spec{Allow: Permissions{Delete: true}}}, deleteObject, deleteObject, false},
		"DeleteForbidden":      {pruneRules{spec: Spec{Allow: Permissions{Update: true}}}, deleteObject, deleteObject, true},
		"Release":              {pruneRules{spec: Spec{Allow: Permissions{Update: true}}}, releaseObject, releaseObject, false},
		"ReleaseForbidden":     {pruneRules{spec: Spec{Allow: Permissions{Delete: true}}}, releaseObject, retainObject, false},
		"ReleaseWhileDeleting": {pruneRules{spec: Spec{Allow: Permissions{Delete: true}}, deletingBundle: true}, releaseObject, dropEntry, false},
	} {
		c := &pruneCandidate{action: tc.action}
		if tc.rules.enforcePermissions(c); c.action != tc.want || (c.problem != nil) != tc.held {
			t.Errorf("%s: got %+v", name, c)
		}
	}
}

func TestOnlyOurOwnUnkeptObjectIsEverDeleted(t *testing.T) {
	r, deletes := rand.New(rand.NewPCG(5, 6)), 0
	for range 5000 {
		c := &pruneCandidate{}
		c.live, c.entry = randomState(r)
		if (pruneRules{owner: us}).decide(c); c.action == deleteObject {
			deletes++
		}
		switch {
		case c.action == deleteObject && (c.live.OwnerMark != us.Mark || c.live.Keep || c.entry.Keep):
			t.Fatalf("deletes %+v", c.live)
		case c.action == deleteObject && len(c.live.Labels) == 0 && c.live.UIDDigest() != c.entry.UIDDigest:
			t.Fatalf("deletes a copy: %+v", c.live)
		case c.action != dropEntry && c.live.OwnerMark == them:
			t.Fatalf("touches another bundle's %+v", c.live)
		}
	}
	if deletes == 0 {
		t.Error("nothing was ever deleted")
	}
}
