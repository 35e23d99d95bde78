package fetch

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	chartLayerType    = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	oldChartLayerType = "application/tar+gzip"
	fluxLayerType     = "application/vnd.cncf.flux.content.v1.tar+gzip"

	maxLayers     = 256
	maxTitleBytes = 1024
)

// A manifest has arrays and not slices, so that a long list cannot take many times its size to decode.
type manifest struct {
	Manifests [1]*struct{}          `json:"manifests"`
	Layers    [maxLayers + 1]*layer `json:"layers"`

	digest string
}

type layer struct {
	MediaType   string `json:"mediaType"`
	Digest      string `json:"digest"`
	Size        int64  `json:"size"`
	Annotations struct {
		Title string `json:"org.opencontainers.image.title"`
		// Unpack marks a folder that oras pushed as an archive.
		Unpack string `json:"io.deis.oras.content.unpack"`
	} `json:"annotations"`
}

func (l *layer) name() string { return path.Clean(l.Annotations.Title) }

// isManifestFile reports whether a layer is kept under its name even if it is the only one, so that a path can name it.
func (l *layer) isManifestFile() bool {
	return l.Annotations.Unpack != "true" && l.hasValidName() && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(l.name())) && !strings.Contains("/"+l.name(), "/.")
}

func (l *layer) hasValidName() bool {
	name := l.name()
	return fs.ValidPath(name) && name != "." && len(name) <= maxTitleBytes && !strings.ContainsAny(name, "\\\x00")
}

func (m *manifest) layers() ([]*layer, error) {
	layers := slices.DeleteFunc(slices.Clone(m.Layers[:]), func(l *layer) bool { return l == nil })
	switch {
	case m.Manifests[0] != nil:
		return nil, problem("it is an index of several manifests, such as an image for several platforms; name one artifact by its digest")
	case len(layers) == 0:
		return nil, problem("the manifest has no layers")
	case m.Layers[maxLayers] != nil:
		return nil, problemf("the manifest has more than %d layers; push the files as one archive", maxLayers)
	}
	return layers, nil
}

// firstOfType returns one layer or nil. Earlier types are preferred.
func firstOfType(layers []*layer, types ...string) []*layer {
	for _, mediaType := range types {
		if i := slices.IndexFunc(layers, func(l *layer) bool { return l.MediaType == mediaType }); i >= 0 {
			return layers[i : i+1]
		}
	}
	return nil
}

func (m *manifest) chartLayers() ([]*layer, error) {
	layers, err := m.layers()
	if chart := firstOfType(layers, chartLayerType, oldChartLayerType); chart != nil || err != nil {
		return chart, err
	}
	return nil, problem("it is not a Helm chart; push it with helm push, or use an oci origin")
}

// contentLayers returns the layer with the content, or the files to pack, sorted by name.
func (m *manifest) contentLayers() ([]*layer, error) {
	layers, err := m.layers()
	if err != nil || len(layers) == 1 {
		return layers, err
	}
	if known := firstOfType(layers, chartLayerType, oldChartLayerType, fluxLayerType); known != nil {
		return known, nil
	}
	slices.SortFunc(layers, func(a, b *layer) int { return cmp.Compare(a.name(), b.name()) })
	for i, l := range layers {
		switch name := l.name(); {
		case l.Annotations.Title == "":
			return nil, problemf("it has %d layers that are not all named files, like a container image; push the manifests as files or as one archive", len(layers))
		case l.Annotations.Unpack == "true":
			return nil, problemf("the layer %q is a folder beside other layers; push one folder, or only files", printable(name))
		case !l.hasValidName():
			return nil, problemf("the layer %q is not named by a relative path within the artifact", printable(name))
		case i > 0 && name == layers[i-1].name():
			return nil, problemf("two layers are named %q", printable(name))
		}
	}
	return layers, nil
}

// packLayers writes a .tar.gz that depends only on names and contents. It does not compress, since that may change with Go's version.
func packLayers(to io.Writer, layers []*layer, copyLayer func(io.Writer, *layer) error) error {
	compressed, err := gzip.NewWriterLevel(to, gzip.NoCompression)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	for _, l := range layers {
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: l.name(), Size: l.Size, Mode: 0o644}); err != nil {
			return err
		}
		if err := copyLayer(archive, l); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressed.Close()
}
