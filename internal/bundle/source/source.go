// Package source gathers a bundle's templates into the input of a render. A template is left out only
// if it is optional and known not to exist, so an error in reading never looks like a smaller bundle.
package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

const (
	// MaxFiles limits the keys that a bundle's templates give together. Each takes memory even if it is empty.
	MaxFiles = 2 * render.MaxObjects
	// fileOverhead is what a file takes apart from its content and the names of its object and key.
	fileOverhead = 192
)

var (
	// ErrTooLarge is wrapped by the error for inputs that are above a limit.
	ErrTooLarge = errors.New("split the bundle")

	errTooManyBytes = fmt.Errorf("cannot render: the sources and values are larger than the limit of %d MiB; %w", render.MaxBytes>>20, ErrTooLarge)
	errTooManyFiles = fmt.Errorf("cannot render: the templates have more than the limit of %d keys; %w", MaxFiles, ErrTooLarge)
)

// A Template is one entry of a bundle's templates: inline text, a download, or else a Ref.
type Template struct {
	Inline *string
	// Remote means that it is downloaded. The caller does that, with SetDownload.
	Remote bool
	Ref    Ref
	// Settings are those of its sources, which get their name and content from here.
	Settings render.Source
}

// EntryName returns the name of an entry of templates.
func EntryName(index int) string { return fmt.Sprintf("templates[%d]", index) }

// A Ref names a ConfigMap or a Secret, and optionally one of its keys.
type Ref struct {
	Secret    bool
	Name, Key string
	Optional  bool
}

// String returns a name such as "Secret prod key app.yaml". Bundles store it, so it must not change.
func (r Ref) String() string {
	name := "ConfigMap " + r.Name
	if r.Secret {
		name = "Secret " + r.Name
	}
	if r.Key != "" {
		name += " key " + r.Key
	}
	return name
}

// A Reader reads ConfigMaps and Secrets.
type Reader interface {
	// Read returns the key that ref names, or all keys if it names none. found is false only
	// for an optional ref whose object or key does not exist. For any other ref that is an error.
	Read(ctx context.Context, ref Ref) (data map[string][]byte, found bool, err error)
	// Reserve sets aside memory beyond that of the content.
	Reserve(ctx context.Context, bytes int) error
}

// Optional names the optional sources, of templates or of values, that exist and that do not.
// The prune budget uses it to notice one that has vanished.
type Optional struct {
	Present, Absent []string
}

// Inputs are a bundle's templates and values, with all that they refer to read in.
type Inputs struct {
	render.Input
	Optional

	// bytes is the size of the content so far.
	bytes int
}

// AddTemplates reads the templates, in order. The keys of one ConfigMap or Secret are sorted by name.
// It stops at the first that takes them past a limit, together with the values and patches.
func (in *Inputs) AddTemplates(ctx context.Context, r Reader, templates []Template) error {
	for _, layer := range in.Values {
		in.bytes += len(layer.Data)
	}
	for _, patch := range in.Patches {
		in.bytes += len(patch.Data)
	}
	for i, template := range templates {
		switch name := EntryName(i); {
		case template.Inline != nil:
			in.add(template, name, []byte(*template.Inline))
		case template.Remote:
			in.add(template, name, nil)
		default:
			if err := in.addRef(ctx, r, template); err != nil {
				return errors.Wrap(err, name)
			}
		}
		if in.bytes > render.MaxBytes {
			return errTooManyBytes
		}
	}
	return nil
}

func (in *Inputs) addRef(ctx context.Context, r Reader, template Template) error {
	ref := template.Ref
	data, found, err := r.Read(ctx, ref)
	switch {
	case err != nil:
		return err
	case !found:
		in.Absent = append(in.Absent, ref.String())
		return nil
	case ref.Optional:
		in.Present = append(in.Present, ref.String())
	}
	if len(in.Sources)+len(data) > MaxFiles {
		return errTooManyFiles
	}
	overhead := 0
	for key := range data {
		overhead += fileOverhead + len(ref.Name) + len(key)
	}
	if err := r.Reserve(ctx, overhead); err != nil {
		return err
	}
	switch settings := template.Settings; {
	case settings.Chart != nil && len(data) != 1:
		return errors.Errorf("%s has %d keys, and a chart is one archive; name its key", ref, len(data))
	case settings.Kustomize && (len(data) != 1 || data["kustomization.yaml"] != nil):
		in.add(template, ref.String(), nil)
		folder := &in.Sources[len(in.Sources)-1]
		folder.Files = data
		in.bytes += folder.Bytes()
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		ref.Key = key
		in.add(template, ref.String(), data[key])
	}
	return nil
}

func (in *Inputs) add(t Template, name string, data []byte) {
	source := t.Settings
	source.Name, source.Data, source.Secret = name, data, t.Ref.Secret
	in.Sources, in.bytes = append(in.Sources, source), in.bytes+len(data)
}

// SetDownload gives a Remote entry of the templates its content.
func (in *Inputs) SetDownload(index int, download render.Download) {
	if i := slices.IndexFunc(in.Sources, func(s render.Source) bool { return s.Name == EntryName(index) }); i >= 0 {
		in.Sources[i].Download = download
	}
}
