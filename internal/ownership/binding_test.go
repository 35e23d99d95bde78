package ownership

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Live resources carry these texts, so they must never change.
func TestStoredBinding(t *testing.T) {
	for stored, binding := range map[string]Binding{
		`{"v":1,"backend":"https://garden.example.com garden-dev","externalName":"prod"}`: {Backend: "https://garden.example.com garden-dev", ExternalName: "prod"},
		`{"v":1,"cluster":"Shoot/prod"}`: {Cluster: "Shoot/prod"},
	} {
		if got, err := ParseBinding(stored); err != nil || got != binding || binding.String() != stored {
			t.Errorf("%s was read as %v (%v), and is written as %s", stored, got, err, binding)
		}
	}
}

func TestAnUnreadableBindingIsNotAnEmptyOne(t *testing.T) {
	for _, stored := range []string{"prod", "null", "{}", `{"v":1`, `{"v":2,"cluster":"Shoot/prod"}`, `{"v":1,"cluster":7}`} {
		if got, err := ParseBinding(stored); err == nil || !strings.Contains(err.Error(), AnnotationBoundTo) {
			t.Errorf("%s gave %v, %v; want an error that names the annotation", stored, got, err)
		}
	}
}

func TestABoundFieldNeverChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	value := func() string { return []string{"", "", "a", "b"}[random.IntN(4)] }
	fields := func(b Binding) [3]string { return [3]string{b.Backend, b.ExternalName, b.Cluster} }
	for range 2000 {
		bound, now := Binding{value(), value(), value()}, Binding{value(), value(), value()}
		got, err := bound.Extend(now)
		moved := false
		for i, was := range fields(bound) {
			is, kept := fields(now)[i], fields(got)[i]
			moved = moved || was != "" && is != "" && was != is
			if was != "" && kept != was || was == "" && err == nil && kept != is {
				t.Fatalf("%v extended by %v is %v", bound, now, got)
			}
		}
		if moved != (err != nil) {
			t.Fatalf("%v extended by %v gave the error %v", bound, now, err)
		}
	}
}

func FuzzParseBinding(f *testing.F) {
	for _, stored := range []string{"", `{"v":1}`, `{"v":1,"backend":"é<","later":[]}`, "[]"} {
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		binding, err := ParseBinding(stored)
		if err != nil {
			return
		}
		if again, err := ParseBinding(binding.String()); err != nil || again != binding {
			t.Errorf("%v came back as %v, %v", binding, again, err)
		}
	})
}
