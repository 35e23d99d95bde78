package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Tree is a bundle with its objects, or a set with its stages.
type Tree struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision  string `json:"revision,omitempty"`
	// Ready, Reason and Message come from the resource's conditions.
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`

	Cluster string         `json:"cluster,omitempty"`
	Objects []ObjectHealth `json:"objects,omitzero"`

	Phase   string          `json:"phase,omitempty"`
	Stages  []Stage         `json:"stages,omitzero"`
	Leaving []ClusterHealth `json:"leaving,omitempty"`

	// Error says why the rest is incomplete.
	Error string `json:"error,omitempty"`
}

// An ObjectHealth is one object of a bundle.
type ObjectHealth struct {
	Object

	Wave    int    `json:"wave"`
	Health  string `json:"health"`
	Message string `json:"message,omitempty"`
}

// A Stage is one stage of a set's rollout.
type Stage struct {
	Name     string          `json:"name"`
	State    string          `json:"state"`
	Clusters []ClusterHealth `json:"clusters"`
}

// A ClusterHealth is one cluster of a set. Revision is the set's revision that it has.
type ClusterHealth struct {
	Cluster  string `json:"cluster"`
	Bundle   string `json:"bundle,omitempty"`
	Revision string `json:"revision,omitempty"`
	Health   string `json:"health"`
	Held     bool   `json:"held,omitempty"`
	Message  string `json:"message,omitempty"`
}

// A row is one line of a tree.
type row struct {
	name, state, detail string
	children            []row
}

// Text prints the tree, with the states in one column.
func (t Tree) Text(colour bool) string {
	out := &printer{colour: colour}
	heading, state := t.Kind+" "+t.Namespace+"/"+t.Name, "Ready"
	if t.Cluster != "" {
		heading += " on " + t.Cluster
	}
	if !t.Ready {
		state = "NotReady"
	}
	reason := t.Reason
	if t.Ready && t.Message == "" && reason == "Available" {
		reason = ""
	}
	fmt.Fprintln(out, out.paint(bold, heading+":"), strings.TrimSpace(out.paint(styleOf(state), state)+" "+Plain(details(labelled("revision", t.Revision), reason))))
	if t.Message != "" {
		out.line(plain, t.Message)
	}
	rows := flatten(slices.Concat(objectRows(t.Objects), t.stageRows()), "")
	var nameWidth, stateWidth int
	for _, r := range rows {
		nameWidth, stateWidth = max(nameWidth, utf8.RuneCountInString(r.name)), max(stateWidth, len(r.state))
	}
	for _, r := range rows {
		padding := strings.Repeat(" ", stateWidth-len(r.state))
		line := fmt.Sprintf("%-*s  %s%s  %s", nameWidth, Plain(r.name), out.paint(styleOf(r.state), r.state), padding, Plain(r.detail))
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	return out.String()
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func details(parts ...string) string {
	if text := joined(parts...); text != "" {
		return "(" + text + ")"
	}
	return ""
}

// objectRows groups the objects by wave, if there are several.
func objectRows(objects []ObjectHealth) (rows []row) {
	objects = slices.SortedStableFunc(slices.Values(objects), func(a, b ObjectHealth) int { return cmp.Compare(a.Wave, b.Wave) })
	for i, o := range objects {
		if i == 0 || o.Wave != objects[i-1].Wave {
			rows = append(rows, row{name: fmt.Sprintf("wave %d", o.Wave)})
		}
		wave := &rows[len(rows)-1]
		wave.children = append(wave.children, row{name: o.ID().String(), state: o.Health, detail: o.Message})
	}
	if len(rows) == 1 {
		return rows[0].children
	}
	return rows
}

func (t Tree) stageRows() (rows []row) {
	for _, stage := range t.Stages {
		rows = append(rows, row{name: "stage " + stage.Name, state: stage.State, children: clusterRows(stage.Clusters)})
	}
	if len(t.Leaving) > 0 {
		rows = append(rows, row{name: "leaving", children: clusterRows(t.Leaving)})
	}
	return rows
}

func clusterRows(clusters []ClusterHealth) (rows []row) {
	for _, c := range clusters {
		held := map[bool]string{true: "held"}[c.Held]
		rows = append(rows, row{name: c.Cluster, state: c.Health, detail: joined(labelled("revision", c.Revision), labelled("bundle", c.Bundle), held, c.Message)})
	}
	return rows
}

// flatten puts each row's branch in front of its name.
func flatten(rows []row, indent string) (flat []row) {
	for i, r := range rows {
		branch, below := "├── ", "│   "
		if i == len(rows)-1 {
			branch, below = "└── ", "    "
		}
		r.name = indent + branch + r.name
		flat = append(append(flat, r), flatten(r.children, indent+below)...)
	}
	return flat
}

func styleOf(state string) style {
	switch state {
	case "":
		return plain
	case "Ready", "Healthy", "Passed":
		return green
	case "NotReady", "Failed", "Failing", "Conflict", "Missing":
		return red
	}
	return yellow
}
