// Package report holds the results of provider diff and provider tree, and prints them. The JSON form of its
// types is the commands' output. Text has no control character of a server's, and has colour only if that is asked for.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// A Diff is what applying some files would change.
type Diff struct {
	Bundles []Bundle `json:"bundles"`
	Notes   []string `json:"notes,omitempty"`
}

// A Membership says how a cluster's place in a set changes.
type Membership string

// The changes of membership.
const (
	Joins  Membership = "Joins"
	Leaves Membership = "Leaves"
)

// A Bundle is what would change on one cluster. For a set that fails as a whole, it has only Namespace, Set and Error.
type Bundle struct {
	Namespace  string     `json:"namespace"`
	Name       string     `json:"name,omitempty"`
	Set        string     `json:"set,omitempty"`
	Cluster    string     `json:"cluster,omitempty"`
	Stage      string     `json:"stage,omitempty"`
	Membership Membership `json:"membership,omitempty"`
	Revision   string     `json:"revision,omitempty"`
	Changes    []Change   `json:"changes"`
	Notes      []string   `json:"notes,omitempty"`
	// Error says why the bundle could not be compared.
	Error string `json:"error,omitempty"`
}

// An Object names an object on a target cluster.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// ObjectOf converts an ID.
func ObjectOf(id inventory.ID) Object { return Object(id) }

// ID converts an Object.
func (o Object) ID() inventory.ID { return inventory.ID(o) }

// A Change is what would happen to one object.
type Change struct {
	Object

	Action bundle.Action `json:"action"`
	// Held means that the action would wait for a user, and Failed that it would be refused.
	Held    bool   `json:"held,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Message string `json:"message,omitempty"`
	// Diff holds the hunks of a unified diff of the object's YAML.
	Diff string `json:"diff,omitempty"`
	// OldValuesHidden means that Diff hides every live value that the bundle does not render.
	OldValuesHidden bool `json:"oldValuesHidden,omitempty"`
}

// UnifiedDiff returns the hunks that turn one object's YAML into another's. Either may be nil.
func UnifiedDiff(before, after jsontree.Object) (string, error) {
	const contextLines = 3
	var texts [2]string
	for i, object := range []jsontree.Object{before, after} {
		if object == nil {
			continue
		}
		text, err := values.ToYAML(object)
		if err != nil {
			return "", errors.New("cannot write the object as YAML") // The cause may quote it.
		}
		texts[i] = string(text)
	}
	unified, err := udiff.ToUnified("live", "merged", texts[0], udiff.Lines(texts[0], texts[1]), contextLines)
	return strings.TrimPrefix(unified, "--- live\n+++ merged\n"), errors.Wrap(err, "cannot compare the object")
}

func (b Bundle) hasChanges() bool { return len(b.Changes) > 0 || b.Membership != "" }

// HasChanges reports whether anything would change.
func (d Diff) HasChanges() bool { return slices.ContainsFunc(d.Bundles, Bundle.hasChanges) }

// Errors returns a line for each bundle that could not be compared, or that would fail to apply.
func (d Diff) Errors() (lines []string) {
	for _, b := range d.Bundles {
		if i := slices.IndexFunc(b.Changes, func(c Change) bool { return c.Failed }); i >= 0 {
			lines = append(lines, Plain(fmt.Sprintf("%s: %s would be refused: %s", b.title(), b.Changes[i].ID(), b.Changes[i].Message)))
		}
		if b.Error != "" {
			lines = append(lines, Plain(b.title()+": "+b.Error))
		}
	}
	return lines
}

// AllNotes returns a line for each note, with its bundle.
func (d Diff) AllNotes() []string {
	lines := slices.Clone(d.Notes)
	for _, b := range d.Bundles {
		for _, note := range b.Notes {
			lines = append(lines, Plain(b.title()+": "+note))
		}
	}
	return lines
}

func (b Bundle) title() string {
	title := v1alpha1.ManifestBundleKind + " " + b.Namespace + "/" + b.Name
	if b.Set != "" {
		title = v1alpha1.ManifestBundleSetKind + " " + b.Namespace + "/" + b.Set
	}
	if b.Cluster != "" {
		title += " on " + b.Cluster
	}
	return title
}

// Text prints the bundles that have changes. A cluster whose changes are those of an earlier one of its set only refers to that.
func (d Diff) Text(colour bool) string {
	out, firstWith := &printer{colour: colour}, map[[3]string]string{}
	for _, b := range d.Bundles {
		if !b.hasChanges() {
			continue
		}
		if out.Len() > 0 {
			out.line(plain, "")
		}
		out.line(bold, b.heading())
		body := &printer{colour: colour}
		for i, change := range b.Changes {
			// A hold has one long message for all its objects.
			if i > 0 && change.Held && b.Changes[i-1].Held && change.Message == b.Changes[i-1].Message {
				change.Message = ""
			}
			change.print(body)
		}
		if key := [3]string{b.Namespace, b.Set, body.String()}; b.Set == "" || body.Len() == 0 || firstWith[key] == "" {
			firstWith[key] = b.Cluster
			out.WriteString(body.String())
		} else {
			out.line(plain, "The same changes as on "+firstWith[key])
		}
	}
	return out.String()
}

func (b Bundle) heading() string {
	var details, counts []string
	if b.Stage != "" {
		details = append(details, "stage "+b.Stage)
	}
	if b.Membership != "" {
		details = append(details, strings.ToLower(string(b.Membership))+" the set")
	}
	heading, countOf := b.title(), map[string]int{}
	if len(details) > 0 {
		heading += " (" + strings.Join(details, ", ") + ")"
	}
	for _, change := range b.Changes {
		countOf[change.outcome()]++
	}
	for _, outcome := range []string{"to create", "to update", "to take over", "to recreate", "to prune", "to keep", "to run", "held", "refused"} {
		if countOf[outcome] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", countOf[outcome], outcome))
		}
	}
	return strings.TrimSuffix(heading+": "+strings.Join(counts, ", "), ": ")
}

func (c Change) outcome() string {
	switch {
	case c.Failed:
		return "refused"
	case c.Held:
		return "held"
	}
	return "to " + cmp.Or(map[bundle.Action]string{bundle.ActionTakeOver: "take over", bundle.ActionRunHook: "run"}[c.Action], strings.ToLower(string(c.Action)))
}

func (c Change) print(out *printer) {
	heading := string(c.Action) + " " + c.ID().String()
	tone := cmp.Or(map[bundle.Action]style{bundle.ActionCreate: green, bundle.ActionPrune: red, bundle.ActionRecreate: red}[c.Action], yellow)
	if c.Failed || c.Held {
		heading += " (" + c.outcome() + ")"
	}
	if c.Failed {
		tone = red
	}
	out.line(bold+";"+tone, strings.TrimSuffix(heading+": "+strings.Join(strings.Fields(c.Message), " "), ": "))
	if c.OldValuesHidden {
		out.line(plain, "Live values that the bundle does not render are hidden, as they may have come from a Secret.")
	}
	for line := range strings.Lines(c.Diff) {
		out.line(map[byte]style{'+': green, '-': red, '@': cyan}[line[0]], strings.TrimSuffix(line, "\n"))
	}
}
