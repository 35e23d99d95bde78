package kustomize

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

// isRemote reports whether a reference is a URL, or one of the short forms that Kustomize hands to git.
func isRemote(reference string) bool {
	return remotePattern().MatchString(reference)
}

var remotePattern = lazyRegexp(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// A checker follows the references of kustomizations before Kustomize does. It stops those to git
// before they are tried, and names the file with the mistake, which Kustomize's errors do not.
type checker struct {
	*fileSystem
	visited map[string]bool
}

func checkReferences(files *fileSystem, folder string) error {
	if files.isFile(folder) {
		return errors.Errorf("%q is a file; set path to the folder of the kustomization", folder)
	}
	return checker{files, map[string]bool{}}.checkFolder(folder)
}

func (c checker) checkFolder(folder string) error {
	if c.visited[folder] {
		return nil // Kustomize reports cycles.
	}
	c.visited[folder] = true
	file, err := c.kustomizationIn(folder)
	if err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(c.files[file]); err != nil {
		return errors.Errorf("%s: %s", file, shorten(err.Error()))
	}
	k.FixKustomization() // It moves the deprecated fields into their successors.
	bases, err := c.checkKustomization(folder, &k)
	if err != nil {
		return errors.Wrap(err, file)
	}
	for _, base := range bases {
		if err := c.checkFolder(base); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) kustomizationIn(folder string) (string, error) {
	names := konfig.RecognizedKustomizationFileNames()
	for _, name := range names {
		if file := path.Join(folder, name); c.isFile(file) {
			return file, nil
		}
	}
	var others []string
	for file := range c.files {
		if slices.Contains(names, path.Base(file)) {
			others = append(others, path.Dir(file))
		}
	}
	if len(others) == 0 {
		return "", errors.Errorf("cannot find kustomization.yaml in %q, or anywhere else in the archive", folder)
	}
	// Those below the folder are the likeliest to be meant.
	if below := slices.DeleteFunc(slices.Clone(others), func(o string) bool { return !strings.HasPrefix(o, folder+"/") }); len(below) > 0 {
		others = below
	}
	slices.Sort(others)
	return "", errors.Errorf("cannot find kustomization.yaml in %q; there is one in %s", folder, archive.Examples(slices.Compact(others)))
}

// checkKustomization returns the folders that k builds on.
func (c checker) checkKustomization(folder string, k *types.Kustomization) (bases []string, err error) {
	if len(k.HelmCharts) > 0 {
		return nil, errHelmCharts
	}
	for _, reference := range fileReferences(k) {
		if _, err := c.resolve(folder, reference, false); err != nil {
			return nil, err
		}
	}
	for i, reference := range slices.Concat(k.Components, k.Resources, withoutInline(k.Generators, k.Transformers, k.Validators)) {
		// Kustomize tries a component as a git URL first, and anything else as a file first.
		if i < len(k.Components) && isRemote(reference) {
			return nil, remoteError(reference)
		}
		name, err := c.resolve(folder, reference, true)
		if err != nil {
			return nil, err
		}
		if c.folders[name] {
			bases = append(bases, name)
		}
	}
	return bases, nil
}

// resolve returns the path in the Tree that a reference names.
func (c checker) resolve(folder, reference string, mayBeFolder bool) (string, error) {
	name := path.Join(folder, reference)
	switch {
	case c.isFile(name) && !path.IsAbs(reference):
		return name, nil
	case isRemote(reference) && (mayBeFolder || strings.Contains(reference, "://")):
		return "", remoteError(reference)
	case path.IsAbs(reference), name == "..", strings.HasPrefix(name, "../"):
		return "", errors.Errorf("%q is outside the archive; use an archive or folder that holds it too, and choose the kustomization with path", shorten(reference))
	case !c.folders[name]:
		return "", errors.Errorf("cannot find %q in the archive", shorten(name))
	}
	return name, nil
}

// fileReferences returns the references of k that can only be files.
func fileReferences(k *types.Kustomization) []string {
	references := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads it.
		references = append(references, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Kustomize still reads it.
		references = append(references, withoutInline([]string{string(patch)})...)
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = append(references, generatorFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		references = append(references, generatorFiles(generator.KvPairSources)...)
	}
	return slices.DeleteFunc(references, func(r string) bool { return r == "" })
}

func generatorFiles(sources types.KvPairSources) []string {
	files := slices.Clone(sources.EnvSources)
	for _, source := range sources.FileSources {
		if _, file, hasKey := strings.Cut(source, "="); hasKey {
			source = file
		}
		files = append(files, source)
	}
	return files
}

// withoutInline drops the entries that hold YAML in place of a path.
func withoutInline(lists ...[]string) []string {
	return slices.DeleteFunc(slices.Concat(lists...), func(entry string) bool {
		return strings.TrimSpace(entry) == "" || strings.ContainsAny(entry, "\n{") || strings.Contains(entry, ": ")
	})
}

// lazyRegexp spares the compilation to a child that builds no kustomization.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
