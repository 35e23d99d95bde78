package bundle

import (
	"slices"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

func TestNextBatch(t *testing.T) {
	const widgets = `{"spec":{"group":"example.org","names":{"kind":"Widget"},"versions":[{"name":"v1","served":true}]}}`
	desired := desiredOf(
		configMap("late", 1),
		render.Object{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: "webhook"},
		render.Object{APIVersion: "example.org/v1", Kind: "Widget", Name: "widget"},
		configMap("a", 0), configMap("b", 0),
		render.Object{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "crd", JSON: []byte(widgets)},
	)
	type objects = map[string]*object
	for name, tc := range map[string]struct {
		toCreate    []string
		change      func(objects)
		want        []string
		waitsForCRD bool
	}{
		"NothingToDo":         {},
		"DefinitionsFirst":    {toCreate: []string{"a", "crd", "widget"}, want: []string{"crd"}},
		"OneStageTogether":    {toCreate: []string{"a", "b", "widget"}, want: []string{"a", "b"}},
		"AttemptedOnlyOnce":   {toCreate: []string{"a", "b"}, change: func(o objects) { o["a"].attempted = true }, want: []string{"b"}},
		"FailureHoldsNoStage": {toCreate: []string{"a", "widget"}, change: func(o objects) { o["a"].problem = waiting("no") }, want: []string{"widget"}},
		"FailureHoldsWaves":   {toCreate: []string{"a", "late"}, change: func(o objects) { o["a"].problem = waiting("no") }},
		"HealthyWaveBelow":    {toCreate: []string{"late"}, want: []string{"late"}},
		"UnhealthyWaveBelow":  {toCreate: []string{"late"}, change: func(o objects) { o["a"].health.NotReadyReason = "no" }},
		"DriftIgnoresWaves": {toCreate: []string{"late"}, want: []string{"late"}, change: func(o objects) {
			o["a"].health.NotReadyReason, o["late"].entry.RenderDigest = "no", 1
		}},
		"NewCRDHoldsItsObjectsAndNewWebhooks": {toCreate: []string{"widget", "webhook"}, change: func(o objects) { o["crd"].written = true }, waitsForCRD: true},
		"NewCRDHoldsNoWebhookUpdate": {toCreate: []string{"widget"}, want: []string{"webhook"}, waitsForCRD: true, change: func(o objects) {
			o["crd"].written, o["webhook"].action = true, update
		}},
	} {
		var all []*object
		byName := objects{}
		for _, m := range desired.manifests {
			o := &object{Object: apply.Object{ID: m.id()}, manifest: m, digest: 1, kind: &Kind{}, live: &apply.Live{}}
			if apply.IsCRD(o.ID) {
				o.ID = m.clusterScopedID()
			}
			if slices.Contains(tc.toCreate, m.name) {
				o.action, o.live = create, nil
			}
			all, byName[m.name] = append(all, o), o
		}
		if tc.change != nil {
			tc.change(byName)
		}
		batch, waitsForCRD := nextBatch(all, desired.crds, false)
		var got []string
		for _, o := range batch {
			got = append(got, o.ID.Name)
		}
		if !slices.Equal(got, tc.want) || waitsForCRD != tc.waitsForCRD {
			t.Errorf("%s: got %v, %t; want %v, %t", name, got, waitsForCRD, tc.want, tc.waitsForCRD)
		}
	}
}
