package render

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
	"github.com/providerclusters/provider-clusters/internal/values"
)

var errTooLarge = errors.Errorf("the render is larger than the limit of %d MiB; split the bundle", MaxBytes>>20)

// progress is what the watchdog and the parent learn while a job runs.
type progress struct {
	trail          io.Writer
	objects, bytes atomic.Int64
}

// enter names a source beforehand, as a child that runs out of memory has no last words.
func (p *progress) enter(source string) {
	_, _ = io.WriteString(p.trail, trailMark+source+trailMark) // A refusal stands without it.
}

// A job is one render, inside the child.
type job struct {
	progress  *progress
	namespace string
	secrets   gotemplate.Secrets
	sensitive bool // whether any input is secret

	unpacked, printed int
	objects           []Object
	seen              map[identity]int // index into objects
}

// run renders in the calling process, with no bound on time or memory.
func run(in Input, p *progress) (Result, error) {
	j := &job{progress: p, namespace: cmp.Or(in.Namespace, "default"), seen: map[identity]int{}}
	err := j.render(in)
	if err := cmp.Or(errors.Wrap(j.secrets.Err(), "cannot render"), err); err != nil {
		return Result{}, err
	}
	return Result{Objects: j.objects, Revision: revisionOf(j.namespace, j.objects), Secrets: j.secrets.Values()}, nil
}

func (j *job) render(in Input) error {
	data, err := j.values(in)
	if err != nil {
		return err
	}
	// All are parsed first, so that a define block can follow its use.
	set := gotemplate.NewSet(&j.secrets)
	templates := make([]*gotemplate.Template, len(in.Sources))
	for i, source := range in.Sources {
		j.sensitive = j.sensitive || source.Secret
		if templates[i], err = j.parse(set, source); err != nil {
			return inSource(source, err)
		}
	}
	for i, source := range in.Sources {
		if err := j.print(source, templates[i], data); err != nil {
			return inSource(source, err)
		}
	}
	return nil
}

func inSource(source Source, err error) error {
	if fault := (*gotemplate.Error)(nil); errors.As(err, &fault) {
		return errors.Errorf("cannot render %s", fault) // It names the source of its define block.
	}
	return errors.Wrapf(err, "cannot render %s", source.Name)
}

func (j *job) values(in Input) (map[string]any, error) {
	j.progress.enter("the values")
	data, err := values.Merge(in.Values, in.Lists)
	if err != nil {
		return nil, err
	}
	for _, layer := range in.Values {
		if !layer.Secret {
			continue
		}
		own, err := values.Merge([]values.Layer{layer}, in.Lists)
		if err != nil {
			return nil, err
		}
		j.sensitive = true
		j.secrets.AddValues(own)
	}
	data["namespace"] = j.namespace
	return data, nil
}

// parse returns nil for a raw source.
func (j *job) parse(set *gotemplate.Set, source Source) (*gotemplate.Template, error) {
	if source.Raw {
		return nil, nil
	}
	text, err := j.read(source)
	if err != nil {
		return nil, err
	}
	return set.Parse(gotemplate.Source{Name: source.Name, Text: string(text), Secret: source.Secret})
}

func (j *job) print(source Source, template *gotemplate.Template, data map[string]any) error {
	j.progress.enter(source.Name)
	out := newOutput(j, source)
	if template != nil {
		if err := template.Execute(out, data); err != nil {
			return err
		}
		return out.close()
	}
	text, err := j.read(source)
	if err != nil {
		return err
	}
	if err := out.Print(text, 1, true); err != nil {
		return err
	}
	return out.close()
}

func (j *job) read(source Source) ([]byte, error) {
	j.progress.enter(source.Name)
	data := source.Data
	if strings.HasSuffix(source.Name, ".gz") {
		var err error
		if data, err = unpack(data, MaxBytes-j.unpacked); err != nil {
			return nil, err
		}
		j.unpacked += len(data)
	} else if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, errors.New("it is compressed with gzip; give its key the ending .gz")
	}
	return textenc.Decode(data)
}

// unpack measures first, so that a bomb takes no memory.
func unpack(packed []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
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
	if err = reader.Reset(bytes.NewReader(packed)); err == nil {
		_, err = io.ReadFull(reader, data)
	}
	return data, errors.Wrap(err, "cannot unpack it")
}
