package offline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/helm"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
)

var (
	entrySyntax = regexp.MustCompile(`^(?:(\d{1,9})|templates\[(\d{1,9})\])$`)
	plainName   = regexp.MustCompile(`^\w[-.\w]*$`)
)

// Sources hold local content for entries of templates, by index. Each is a file or an archive, as a download would be.
type Sources map[int][]byte

// ReadSources reads the folders, archives and files that the values of --source name.
func ReadSources(flags []string) (Sources, error) {
	sources := Sources{}
	for _, flag := range flags {
		entry, path, _ := strings.Cut(flag, "=")
		match := entrySyntax.FindStringSubmatch(entry)
		if match == nil || path == "" {
			return nil, errors.Errorf("cannot use --source %s: write INDEX=PATH, such as 0=./chart for the first entry of templates", flag)
		}
		index, _ := strconv.Atoi(cmp.Or(match[1], match[2])) // It has at most nine digits.
		if _, repeated := sources[index]; repeated {
			return nil, errors.Errorf("cannot use --source %s: %s has another --source already", flag, source.EntryName(index))
		}
		var err error
		if sources[index], err = readLocal(path); err != nil {
			return nil, errors.Wrapf(err, "cannot use --source %s", flag)
		}
	}
	return sources, nil
}

// readLocal returns a file's content, or a folder as an archive. It stops one byte past the size that a render accepts.
func readLocal(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return packFolder(path)
	}
	return io.ReadAll(io.LimitReader(file, render.MaxBytes+1))
}

// packFolder puts the files in a top folder. A render descends into an archive's only folder, which must not be a child of dir.
func packFolder(dir string) ([]byte, error) {
	var ignored func(string, bool) bool
	rules, err := os.ReadFile(filepath.Join(dir, ".helmignore")) //nolint:gosec // The user names the folder.
	if _, noChart := os.Stat(filepath.Join(dir, "Chart.yaml")); err == nil && noChart == nil {
		if ignored, err = helm.Ignored(rules); err != nil {
			return nil, err
		}
	}
	files, err := archive.ReadDir(dir, archive.NewBudget(), ignored)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("the folder has no files")
	}
	top := filepath.Base(dir)
	if !plainName.MatchString(top) {
		top = "source"
	}
	// An entry's path that names a child must not find the top folder instead.
	for files[top] != nil || len(files.Sub(top)) > 0 {
		top += "_"
	}
	wrapped := make(archive.Tree, len(files))
	for name, content := range files {
		wrapped[top+"/"+name] = content
	}
	return wrapped.Pack()
}

// check returns an error unless each source is for exactly one entry.
func (s Sources) check(bundles []*v1alpha1.ManifestBundle) error {
	const maxNamed = 5
	names := make([]string, len(bundles))
	for i, bundle := range bundles {
		names[i] = manifests.NamespacedName(bundle.Namespace, bundle.Name)
	}
	if len(s) > 0 && len(bundles) > 1 {
		return errors.Errorf("cannot tell which bundle --source is for; choose one of %s with --bundle", abbreviate.List(names, maxNamed))
	}
	for _, index := range slices.Sorted(maps.Keys(s)) {
		switch count := len(bundles[0].Spec.ForProvider.Templates); {
		case count == 0:
			return errors.Errorf("cannot use --source %d: %s %s has no templates", index, v1alpha1.ManifestBundleKind, names[0])
		case index >= count:
			return errors.Errorf("cannot use --source %d: entries count from 0, and the last of %s %s is %s", index, v1alpha1.ManifestBundleKind, names[0], source.EntryName(count-1))
		}
	}
	return nil
}

// blank returns a copy of a bundle whose replaced entries keep their settings, but have nothing to read or download.
func (s Sources) blank(bundle *v1alpha1.ManifestBundle) *v1alpha1.ManifestBundle {
	bundle = bundle.DeepCopy()
	for index := range s {
		t := &bundle.Spec.ForProvider.Templates[index]
		if t.Chart != nil && t.Helm == nil {
			t.Helm = &v1alpha1.HelmOptions{}
		}
		t.Inline, t.ConfigMapRef, t.SecretRef, t.HTTP, t.OCI, t.Chart = new(""), nil, nil, nil, nil, nil
	}
	return bundle
}

// fill gives the blank entries their content. What takes the place of a Secret is redacted like one.
func (s Sources) fill(in *source.Inputs, original *v1alpha1.ManifestBundle) {
	for index, data := range s {
		in.SetDownload(index, render.Download{
			Digest: fmt.Sprintf("%x", sha256.Sum256(data)), Size: len(data), Read: func() ([]byte, error) { return data, nil },
		})
		at := slices.IndexFunc(in.Sources, func(entry render.Source) bool { return entry.Name == source.EntryName(index) })
		in.Sources[at].Secret = original.Spec.ForProvider.Templates[index].SecretRef != nil
	}
}
