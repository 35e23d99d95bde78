package render

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// An archiveError quotes no file's content, so it can be shown even for an archive from a Secret.
type archiveError struct{ error }

// locate returns the files of a source, and the folder or file among them that its path names.
func (j *job) locate(source Source) (archive.Tree, string, error) {
	tree, known := j.trees[source.Name]
	var err error
	switch {
	case known:
	case source.Files != nil:
		tree = source.Files
	case archive.IsArchive(source.Data):
		if tree, err = archive.Unpack(source.Data, j.budget); err != nil {
			return nil, "", archiveError{err}
		}
	case source.Kustomize:
		var text []byte
		if text, err = j.sourceText(source); err != nil {
			return nil, "", err
		}
		tree = archive.Tree{"kustomization.yaml": text}
	default:
		return nil, "", archiveError{errors.New("it is not a .tar.gz archive")}
	}
	j.trees[source.Name] = tree
	folder, err := tree.Locate(source.Path)
	if err != nil {
		return nil, "", archiveError{err}
	}
	return tree, folder, nil
}

// expandArchives replaces each archive of manifests or templates with its files, in sorted order.
func (j *job) expandArchives(sources []Source) ([]Source, error) {
	expanded := make([]Source, 0, len(sources))
	for _, source := range sources {
		if source.Chart != nil || source.Kustomize || source.Path == "" && !archive.IsArchive(source.Data) {
			expanded = append(expanded, source)
			continue
		}
		j.progress.reportSource(source.Name)
		files, err := j.filesOf(source)
		if err != nil {
			return nil, sourceError(source, err)
		}
		expanded = append(expanded, files...)
	}
	return expanded, nil
}

func (j *job) filesOf(source Source) ([]Source, error) {
	tree, at, err := j.locate(source)
	if err != nil {
		return nil, err
	}
	var files []Source
	for _, name := range tree.Paths() {
		within, isWithin := strings.CutPrefix(name, strings.TrimPrefix(at+"/", "./"))
		if name != at && (!isWithin || !isManifestFile(within, source.Raw)) {
			continue
		}
		switch path.Base(name) {
		case "Chart.yaml":
			return nil, errors.Errorf("%s shows that it holds a chart; set helm, or another path", name)
		case "kustomization.yaml", "kustomization.yml":
			return nil, errors.Errorf("%s shows that it holds a kustomization; set kustomize: true, or another path", name)
		}
		file := source
		file.Name, file.Data, file.Path = source.Name+" "+name, tree[name], ""
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, errors.New("it has no .yaml, .yml or .json file; check its path")
	}
	return files, nil
}

// isManifestFile leaves out hidden files and folders, such as .github.
func isManifestFile(name string, raw bool) bool {
	extension := strings.ToLower(path.Ext(strings.TrimSuffix(name, ".gz")))
	return !strings.Contains("/"+name, "/.") && (slices.Contains([]string{".yaml", ".yml", ".json"}, extension) || !raw && extension == ".tpl")
}

// renderKustomization collects the objects of a build, which no later job of the session repeats.
func (j *job) renderKustomization(source Source) error {
	key := source.Name + "\x00" + source.Path
	objects, built := j.built[key]
	if !built {
		tree, folder, err := j.locate(source)
		if err == nil {
			objects, err = engines.Kustomize(tree, folder)
		}
		if err != nil {
			return j.chartError(source, err)
		}
		j.built[key] = objects
	}
	out := &output{job: j, source: source}
	for _, object := range objects {
		fields, err := jsontree.Decode(object)
		if err == nil {
			err = out.collect(position{}, fields, nil)
		}
		if err != nil {
			return out.withSourceLine(err)
		}
	}
	return nil
}
