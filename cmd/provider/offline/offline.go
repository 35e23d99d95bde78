// Package offline implements provider render: it renders ManifestBundles from files as the
// controller would from a control plane. It asks no cluster, and uses the network only for a bundle's origins.
// It returns every object or none, and redacts secret values unless Options.ShowSecrets is set.
package offline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/cmd/provider/mask"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/engines"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// Options say what to render and how to print it.
type Options struct {
	// Bundle is a name, or namespace/name. Default: all.
	Bundle      string
	Format      Format
	ShowSecrets bool
	// PlaceholderSecrets lets a bundle render without the Secrets that the files lack.
	PlaceholderSecrets bool

	// Sources replace entries of templates. They need a single bundle.
	Sources Sources
	Cluster Cluster
	// Upgrade renders each chart as the revision that follows its install.
	Upgrade bool
	Fetch   fetch.Options
}

// Output is what to print.
type Output struct {
	Objects []byte
	// Notes are remarks for the user, to print separately from the objects.
	Notes []string
}

// A renderedBundle is one bundle's render, ready to print.
type renderedBundle struct {
	render.Result

	name, namespace string
	fields          []map[string]any // each of Objects, decoded and, unless secrets are shown, redacted
	notes           []string
	secrets         redact.Set
}

func (r *renderedBundle) notef(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// A session is one run of the command.
type session struct {
	Options

	renderer *render.Renderer
	catalog  *manifests.Catalog
}

// Render renders the bundles in files. With an error it returns only the notes on the bundle that failed, which may explain it.
func Render(ctx context.Context, files []manifests.File, o Options) (Output, error) {
	s := session{Options: o, renderer: engines.NewRenderer()}
	var err error
	if s.catalog, err = manifests.Parse(ctx, s.renderer, files); err != nil {
		return Output{}, err
	}
	bundles, notes, err := s.bundles()
	if err != nil {
		return Output{}, err
	}
	if err := o.Sources.check(bundles); err != nil {
		return Output{}, err
	}
	out := Output{Notes: notes}
	results := make([]*renderedBundle, len(bundles))
	for i, bundle := range bundles {
		r := &renderedBundle{name: manifests.NamespacedName(bundle.Namespace, bundle.Name), namespace: bundle.Spec.ForProvider.Namespace}
		name, err := v1alpha1.ManifestBundleKind+" "+r.name, s.render(ctx, bundle, r)
		for j, note := range r.notes {
			r.notes[j] = name + ": " + note
		}
		if err != nil {
			return Output{Notes: r.notes}, errors.Wrap(err, name)
		}
		results[i], out.Notes = r, append(out.Notes, r.notes...)
	}
	out.Objects, err = o.Format.print(results)
	return out, err
}

// bundles returns the ManifestBundles that Options.Bundle names. Without that option it validates the sets too, and notes each.
func (s session) bundles() (bundles []*v1alpha1.ManifestBundle, notes []string, _ error) {
	for _, o := range s.catalog.Objects {
		var err error
		switch {
		case o.Kind == v1alpha1.ManifestBundleSetKind && s.Bundle == "":
			err = s.catalog.Admit(o, nil, &v1alpha1.ManifestBundleSet{})
			notes = append(notes, o.Kind+" "+manifests.NamespacedName(o.Namespace, o.Name)+" is valid; a set is not rendered")
		case o.Kind == v1alpha1.ManifestBundleKind && slices.Contains([]string{"", o.Name, manifests.NamespacedName(o.Namespace, o.Name)}, s.Bundle):
			bundles = append(bundles, &v1alpha1.ManifestBundle{})
			err = s.catalog.Admit(o, nil, bundles[len(bundles)-1])
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if len(bundles) == 0 && (len(notes) == 0 || len(s.Sources) > 0) {
		return nil, nil, errors.Errorf("cannot find %s in the files", strings.TrimSpace(v1alpha1.ManifestBundleKind+" "+s.Bundle))
	}
	return bundles, notes, nil
}

func (s session) render(ctx context.Context, bundle *v1alpha1.ManifestBundle, r *renderedBundle) error {
	in, err := s.readInputs(ctx, bundle, r)
	if err != nil {
		return err
	}
	for _, source := range in.Absent {
		r.notef("the optional %s is not in the files, and is left out", source)
	}
	cluster := newTarget(s.Cluster, bundle.Spec.ForProvider.Cluster)
	in.Cluster, in.History = cluster, render.History{Now: time.Now()}
	r.Result, err = s.renderRevision(ctx, in.Input)
	if r.notes = append(r.notes, cluster.assumptions()...); err != nil {
		return err
	}
	for _, notice := range r.Notices {
		r.notes = append(r.notes, notice.Message)
	}
	r.noteOutcome()
	return r.decode(s.ShowSecrets, s.Format)
}

// renderRevision renders an install. For an upgrade it renders again, with the history that this install would leave.
func (s session) renderRevision(ctx context.Context, in render.Input) (render.Result, error) {
	result, err := s.renderer.Render(ctx, in)
	if err != nil || !s.Upgrade || result.Outcome == nil || len(result.Outcome.Releases) == 0 {
		return result, err
	}
	for _, release := range result.Outcome.Releases {
		in.History.Releases = append(in.History.Releases, release.Release)
	}
	in.History.Generated, in.History.UpgradeToken = result.Outcome.Generated, "upgrade"
	in.Epoch++
	return s.renderer.Render(ctx, in)
}

// noteOutcome says where the controller, with its Secret and its cluster, would render something else.
func (r *renderedBundle) noteOutcome() {
	if r.Outcome == nil {
		return
	}
	state, _ := generated.Decode(r.Outcome.Generated) // The render has just encoded it.
	if len(state.Values) > 0 {
		r.notef("generated values are new on each run, and so is the revision; the controller makes them once and keeps them")
	}
	if slices.ContainsFunc(state.Recordings, func(recording generated.Recording) bool { return len(recording.Lookups) > 0 }) {
		r.notef("lookup finds nothing here; the controller reads the cluster")
	}
}

// decode fills in the fields to print.
func (r *renderedBundle) decode(showSecrets bool, format Format) error {
	r.secrets.Add(r.Secrets...)
	masker := mask.Masker{Secrets: &r.secrets}
	for _, object := range r.Objects {
		// Of what a list of names prints, only this can be hidden.
		fields := jsontree.Object{"apiVersion": object.APIVersion}
		if format != Names {
			var err error
			if fields, err = jsontree.Decode(object.JSON); err != nil {
				return errors.Wrapf(err, "cannot decode %s", manifests.Describe(object))
			}
		}
		if !showSecrets {
			masker.Parts = object.Release != 0 && object.Kind != "CustomResourceDefinition"
			fields = masker.Rendered(fields)
		}
		r.fields = append(r.fields, fields)
	}
	if masker.Changed {
		r.notef("secret values are %s, so do not apply this output; --show-secrets prints them", redact.Mask)
	}
	return nil
}
