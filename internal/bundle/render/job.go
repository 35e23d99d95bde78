package render

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
	"github.com/providerclusters/provider-clusters/internal/values"
)

var (
	errTooLarge         = errors.Errorf("the render is larger than the limit of %d MiB; split the bundle", MaxBytes>>20)
	errOtherCompression = errors.New("it is compressed with xz, bzip2 or zstd; use gzip")
)

// progress lets the watchdog and the parent follow a running job.
type progress struct {
	stderr         io.Writer
	objects, bytes atomic.Int64
	// keys counts the private keys that were generated.
	keys atomic.Int64
}

// reportSource tells the parent which source the child is about to work on. A child that is
// killed or runs out of memory cannot say afterwards which source caused it.
func (p *progress) reportSource(source string) {
	_, _ = io.WriteString(p.stderr, sourceDelimiter+source+sourceDelimiter) // It only improves an error message.
}

// A job is one pass over the sources of a session.
type job struct {
	*session

	namespace      string
	secrets        gotemplate.Secrets
	hasSecretInput bool

	decompressedBytes, printedBytes int // bytes so far, each limited to MaxBytes
	objects                         []Object
	seen                            map[objectKey]int // index into objects
	releases                        []*release
	// foundSecrets are those that charts have looked up, and that exist.
	foundSecrets map[Ref]bool
	// filled names the entries of templates that have more than comments.
	filled map[string]bool

	patcher patcher
	// These name what the notices are about.
	skippedHooks, unknownHooks, invalidWaits, otherReleases, unrecorded, placeholders []string
}

func newJob(s *session) *job {
	namespace := cmp.Or(s.in.Namespace, "default")
	return &job{session: s, namespace: namespace, seen: map[objectKey]int{}, foundSecrets: map[Ref]bool{}, filled: map[string]bool{}, patcher: patcher{namespace: namespace, scopes: s.scopes}}
}

func (j *job) render(in Input) error {
	data, err := j.mergeValues(in)
	if err != nil {
		return err
	}
	sources, err := j.expandArchives(in.Sources)
	if err != nil {
		return err
	}
	// Parse every source before executing any, so that a template can use a define block from a later one.
	set := gotemplate.NewSet(&j.secrets)
	if set.Host = j; in.Placeholders {
		set.OnPlaceholder = func(key string) {
			if key = j.secrets.Redact(key); !slices.Contains(j.placeholders, key) {
				j.placeholders = append(j.placeholders, key)
			}
		}
	}
	templates := make([]*gotemplate.Template, len(sources))
	for i, source := range sources {
		j.hasSecretInput = j.hasSecretInput || source.Secret
		if templates[i], err = j.parse(set, source); err != nil {
			return sourceError(source, err)
		}
	}
	if err := j.renderPatches(set, in.Patches, data); err != nil {
		return err
	}
	for i, source := range sources {
		if err := j.renderSource(source, templates[i], data); err != nil {
			return sourceError(source, err)
		}
	}
	for _, source := range in.Sources {
		// It would prune all that the entry had.
		if source.Download.Digest != "" && source.Chart == nil && !source.Kustomize && !j.filled[entryOf(source)] {
			return sourceError(source, errors.New("the download is empty, or has only comments"))
		}
	}
	return nil
}

func entryOf(source Source) string {
	entry, _, _ := strings.Cut(source.Name, " ")
	return entry
}

var (
	// contentLine matches a line that is neither a comment nor a separator of documents.
	contentLine      = regexp.MustCompile(`(?m)^(---)?[ \t]*([^\s#.-]|-[^-])`)
	otherCompression = regexp.MustCompile(`^(.7zXZ\x00|BZh\d1AY&SY|\(\x{fffd}/\x{fffd})`)
)

// sourceError adds the source's name to err.
func sourceError(source Source, err error) error {
	if docErr := (*gotemplate.Error)(nil); errors.As(err, &docErr) {
		return errors.Errorf("cannot render %s", docErr) // It already names a source, which for a define block may be another one.
	}
	return errors.Wrapf(err, "cannot render %s", source.Name)
}

// mergeValues returns the templates' data, and records the values of secret layers as secrets.
func (j *job) mergeValues(in Input) (map[string]any, error) {
	j.progress.reportSource("the values")
	data, err := values.Merge(in.Values, in.Lists)
	if err != nil {
		return nil, err
	}
	for _, layer := range in.Values {
		if !layer.Secret {
			continue
		}
		layerValues, err := values.Merge([]values.Layer{layer}, in.Lists)
		if err != nil {
			return nil, err
		}
		j.hasSecretInput = true
		j.secrets.AddValues(layerValues)
	}
	data["namespace"] = j.namespace
	return data, nil
}

// parse adds a source to set, or for a chart its values. It returns nil for what is not a template.
func (j *job) parse(set *gotemplate.Set, source Source) (*gotemplate.Template, error) {
	if source.Chart != nil && source.Chart.HasValues {
		source = source.valuesSource()
	}
	if source.Raw || source.Kustomize || source.Chart != nil {
		return nil, nil
	}
	text, err := j.sourceText(source)
	if err != nil {
		return nil, err
	}
	return set.Parse(gotemplate.Source{Name: source.Name, Text: string(text), Secret: source.Secret})
}

// renderSource executes template, or takes the source as it is if template is nil, and collects the objects.
func (j *job) renderSource(source Source, template *gotemplate.Template, data map[string]any) error {
	j.progress.reportSource(source.Name)
	out := newOutput(j, source, (*output).collectDocument)
	switch {
	case source.Chart != nil:
		return j.renderChart(source, template, data)
	case source.Kustomize:
		return j.renderKustomization(source)
	case template != nil:
		return out.execute(template, data)
	}
	text, err := j.sourceText(source)
	if err != nil {
		return err
	}
	if err := out.Print(text, 1, true); err != nil {
		return err
	}
	return out.close()
}

// sourceText returns a source's content as UTF-8, decompressed if its name ends in .gz or it is a compressed download.
func (j *job) sourceText(source Source) ([]byte, error) {
	j.progress.reportSource(source.Name)
	data, compressed := source.Data, bytes.HasPrefix(source.Data, []byte("\x1f\x8b"))
	switch {
	case strings.HasSuffix(source.Name, ".gz"), compressed && source.Download.Digest != "":
		var err error
		if data, err = gunzip(data, MaxBytes-j.decompressedBytes); err != nil {
			return nil, err
		}
		j.decompressedBytes += len(data)
	case compressed:
		return nil, errors.New("it is compressed with gzip; give its key the ending .gz")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, errors.New("it is a zip file; use a .tar.gz")
	case otherCompression.Match(data):
		return nil, errOtherCompression
	}
	text, err := textenc.Decode(data)
	if source.Download.Digest != "" && contentLine.Match(text) {
		j.filled[entryOf(source)] = true
	}
	return text, err
}

// gunzip decompresses at most limit bytes. It measures the size before it allocates, so that
// a decompression bomb takes no memory.
func gunzip(compressed []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, errors.Wrap(err, "cannot unpack it (in a ConfigMap, a .gz key belongs in binaryData)")
	}
	size, err := io.Copy(io.Discard, io.LimitReader(reader, int64(limit)+1))
	if err != nil {
		return nil, errors.Wrap(err, "cannot unpack it")
	}
	if size > int64(limit) {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	if err = reader.Reset(bytes.NewReader(compressed)); err == nil {
		_, err = io.ReadFull(reader, data)
	}
	return data, errors.Wrap(err, "cannot unpack it")
}
