package framework

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// Canary returns a new secret value. NoLeak checks it when the test ends.
func (e *Env) Canary() string {
	canary := "canary" + Random(20)
	e.Protect(canary)
	return canary
}

// Protect adds values to those that NoLeak checks when the test ends.
func (e *Env) Protect(values ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.secrets = append(e.secrets, values...)
}

// NoLeak fails the test if Leaks finds any.
func (e *Env) NoLeak(values ...string) {
	e.tb.Helper()
	for _, leak := range e.Leaks(values...) {
		e.tb.Errorf("A secret value is in %s", leak)
	}
}

// Leaks returns the places that contain one of the values, plain, quoted or in base64. It searches the
// providers' logs, the namespace's events, and the metadata and status of its resources.
func (e *Env) Leaks(values ...string) []string {
	e.tb.Helper()
	if len(values) == 0 {
		e.tb.Fatal("A search for leaks needs at least one value")
	}
	places := map[string]string{}
	for i, p := range e.allProviders() {
		places[fmt.Sprintf("the log of provider %d", i+1)] = p.Log()
	}
	for _, o := range slices.Concat(e.resources(), e.List("Event")) {
		delete(o.Object, "spec")
		text, err := json.Marshal(o.Object)
		Check(e.tb, err)
		places[o.GetKind()+" "+o.GetName()] = string(text)
	}
	var leaks []string
	for place, text := range places {
		for _, value := range values {
			if i := IndexOfAnyForm(text, value); i >= 0 {
				leaks = append(leaks, fmt.Sprintf("%s: ...%s...", place, text[max(0, i-200):min(len(text), i+100)]))
			}
		}
	}
	slices.Sort(leaks)
	return leaks
}

// IndexOfAnyForm returns the index of the value in text, plain, quoted or in base64, or -1.
func IndexOfAnyForm(text, value string) int {
	quoted := strconv.Quote(value)
	asJSON, _ := json.Marshal(value) //nolint:errchkjson // A string always encodes.
	forms := []string{value, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1])}
	// Inside a longer base64 text, the value starts at any of three offsets.
	for skip := range min(3, len(value)) {
		whole := value[skip:]
		if whole = whole[:len(whole)/3*3]; len(whole) >= 6 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
		}
	}
	for _, form := range forms {
		if i := strings.Index(text, form); i >= 0 {
			return i
		}
	}
	return -1
}

func (e *Env) allProviders() []*stack.Provider {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.providers)
}

// describe returns the end of each provider's log, and the status and events of the test's resources.
func (e *Env) describe() string {
	var b strings.Builder
	for i, p := range e.allProviders() {
		var lines strings.Builder
		for line := range strings.Lines(p.Log()) {
			if strings.Contains(line, e.Namespace) || !strings.Contains(line, `"namespace"`) {
				fmt.Fprintf(&lines, "%.600s\n", strings.TrimSpace(line))
			}
		}
		fmt.Fprintf(&b, "\nThe log of provider %d ends:\n%s\n", i+1, process.Tail(lines.String(), 15))
	}
	resources := e.managedResources()
	for _, o := range resources[:min(len(resources), 8)] {
		observed, _ := yaml.Marshal(o.Field("status.atProvider"))
		fmt.Fprintf(&b, "\n%s\n%.1000s\n%s\n", o.Summary(), observed, process.Tail(e.Events(o.GetKind(), o.GetName()), 6))
	}
	return b.String()
}
