package vcluster

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// A request is all that a resource asks for.
type request struct {
	v1alpha1.VClusterParameters

	owner      ownership.Mark
	layers     []values.Layer
	localChart cli.Chart
	adopting   bool
}

// A release is the whole desired state of a virtual cluster.
type release struct {
	chart  cli.Chart
	values tree
	distro v1alpha1.VClusterDistro
	// paused is nil where an imported cluster is left as it is.
	paused   *bool
	imported bool
}

// hostNamespace returns the namespace to install in. The default ends in a
// digest of the owner, since a-b/c and a/b-c would otherwise share one.
func hostNamespace(p v1alpha1.VClusterParameters, owner ownership.Mark) string {
	if p.Namespace != "" {
		return p.Namespace
	}
	suffix := "-" + owner.ID()[:10]
	readable := "vcluster-" + owner.Namespace + "-" + strings.ReplaceAll(owner.Name, ".", "-")
	readable = readable[:min(len(readable), validation.DNS1123LabelMaxLength-len(suffix))]
	return strings.TrimRight(readable, "-") + suffix
}

// desire works out the release that a request asks for, given what is installed.
func desire(r request, state *host.State) (*release, error) {
	last, err := lastStamp(state)
	if err != nil {
		return nil, err
	}
	installed := state.Installed()
	if installed == nil && state.Workload != nil && (r.adopting || last.Imported) {
		return nil, errors.New("the control plane has no Helm release, so its values are unknown and an upgrade would reset them; restore the release's Secret, or set managementPolicies to [Observe]")
	}
	next := stamp{Version: stampVersion, Imported: (r.adopting || last.Imported) && installed != nil}
	own, err := values.Merge(r.layers, values.Replace)
	if err != nil {
		return nil, err
	}
	o := options{values: own, managed: tree(own).leaves()}
	d := &release{
		chart:  chartOf(r, state, next.Imported),
		distro: cmp.Or(r.Distro, enabledDistro(own), distroOf(installed)),
		paused: new(ptr.Deref(r.Paused, false)),
	}
	if next.Imported {
		d.paused, d.imported = r.Paused, true
		if o.values, err = inherit(installed, r.layers); err != nil {
			return nil, err
		}
	}
	o.apply(r.VClusterParameters, d.distro)
	d.values = o.values
	d.values.remove(stampPath)
	d.values.set(markPath, r.owner.String())

	if next.Imported {
		slices.SortFunc(o.managed, slices.Compare)
		next.Managed = slices.CompactFunc(o.managed, slices.Equal)
	}
	next.Digest = digest(d.values, d.chart.Repository, d.chart.Digest)
	d.values.set(stampPath, next.String())
	return d, nil
}

// inherit lays the resource's values over those of an imported release, less
// the ones that the resource itself put there.
func inherit(installed *helmrelease.Revision, layers []values.Layer) (tree, error) {
	theirs := tree(installed.Values).clone()
	was, err := stampOf(theirs)
	if err != nil {
		return nil, err
	}
	for _, p := range was.Managed {
		if len(p) > 0 {
			theirs.remove(p)
		}
	}
	data, err := json.Marshal(theirs)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the values of the imported release")
	}
	merged, err := values.Merge(append([]values.Layer{{Name: "the imported release", Data: data, Secret: true}}, layers...), values.Replace)
	if err != nil {
		return nil, err
	}
	restoreNulls(merged, theirs)
	return merged, nil
}

// restoreNulls puts back what Merge drops: in a release, a null turns off one
// of the chart's defaults.
func restoreNulls(merged, theirs tree) {
	for _, p := range theirs.leaves() {
		if _, isMap := merged.get(p[:len(p)-1]).(map[string]any); isMap && theirs.get(p) == nil && merged.get(p) == nil {
			merged.set(p, nil)
		}
	}
}

func chartOf(r request, state *host.State, imported bool) cli.Chart {
	installed := state.Installed()
	asked := ptr.Deref(r.Chart, v1alpha1.VClusterChart{})
	if asked.LocalDir != "" {
		return r.localChart
	}
	chart := cli.Chart{Name: asked.Name, Version: asked.Version, Repository: asked.Repository}
	if imported {
		chart.Name = cmp.Or(chart.Name, installed.Chart)
	}
	chart.Name = cmp.Or(chart.Name, cli.DefaultChart)
	// Left to itself the CLI would move the release to its own version.
	if installed != nil {
		chart.Version = cmp.Or(chart.Version, installed.ChartVersion)
	} else if state.Workload != nil {
		chart.Version = cmp.Or(chart.Version, strings.TrimPrefix(state.Workload.Chart, chart.Name+"-"))
	}
	return chart
}

// lastStamp looks back through the history, because an upgrade by hand drops the stamp.
func lastStamp(state *host.State) (stamp, error) {
	for _, revision := range state.History {
		if s, err := stampOf(revision.Values); err != nil || s.Version != 0 {
			return s, err
		}
	}
	lost := tree{}
	if state.Workload != nil {
		lost.set(stampPath, state.Workload.Annotations[annotationStamp])
	}
	return stampOf(lost)
}

// markOf returns the newest owner mark in the history, else the workload's.
func markOf(state *host.State) string {
	for _, revision := range state.History {
		if mark := tree(revision.Values).text(markPath); mark != "" {
			return mark
		}
	}
	if state.Workload != nil {
		return state.Workload.Annotations[ownership.AnnotationOwner]
	}
	return ""
}

// matches reports whether a revision is the desired one.
func (d *release) matches(revision *helmrelease.Revision) bool {
	sameVersion := strings.TrimPrefix(revision.ChartVersion, "v") == strings.TrimPrefix(d.chart.Version, "v")
	if revision.Chart != d.chart.Name || !sameVersion {
		return false
	}
	live := tree(revision.Values)
	for _, p := range d.values.leaves() {
		if canonical(d.values.get(p)) != canonical(live.get(p)) {
			return false
		}
	}
	return !slices.ContainsFunc(live.leaves(), func(p path) bool { return live.get(p) != nil && d.values.get(p) == nil && !addedByCLI(p) })
}

// addedByCLI covers what CLIs since 0.20 add to the values that they are given.
func addedByCLI(p path) bool {
	return p[0] == "telemetry" || (len(p) > 2 && slices.Equal(p[:2], distroPath))
}
