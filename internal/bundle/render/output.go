package render

import (
	"bytes"
	"sort"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

// An output receives the text that one source or patch prints and parses it into documents as it arrives.
// It maps printed lines back to source lines, so that errors name a line that the user wrote.
type output struct {
	job    *job
	source Source
	stream *document.Stream
	// release is set for a file of a chart, and crds if that is in a crds folder.
	release *release
	crds    bool

	line     int  // the current line of the printed text
	midLine  bool // whether text has been printed on that line
	mappings []lineMapping
}

// A lineMapping maps printed lines to source lines, from the line printed until the next mapping.
type lineMapping struct {
	printed, source int
	literal         bool // true for literal text, whose lines map one to one; an action's lines all map to the action
}

func newOutput(j *job, source Source, handle func(*output, document.Document) error) *output {
	o := &output{job: j, source: source, line: 1}
	o.stream = document.NewStream(func(d document.Document) error { return handle(o, d) })
	// Every value of a secret source is recorded in any case.
	if !source.Secret {
		o.stream.OnText = j.secrets.AddAltered
	}
	return o
}

// Print implements gotemplate.Output.
func (o *output) Print(text []byte, line int, literal bool) error {
	if o.job.printedBytes += len(text); o.job.printedBytes > MaxBytes {
		return errTooLarge
	}
	newlines := bytes.Count(text, []byte("\n"))
	if newlines > 0 || !o.midLine {
		m := lineMapping{printed: o.line, source: line, literal: literal}
		if o.midLine {
			m = lineMapping{printed: o.line + 1, source: m.sourceLine(o.line + 1), literal: literal}
		}
		if last := len(o.mappings) - 1; last < 0 || !o.mappings[last].covers(m, newlines) {
			o.mappings = append(o.mappings, m)
		}
	}
	o.line, o.midLine = o.line+newlines, !bytes.HasSuffix(text, []byte("\n"))
	_, err := o.stream.Write(text)
	return o.withSourceLine(err)
}

func (o *output) execute(template *gotemplate.Template, data map[string]any) error {
	if err := template.Execute(o, data); err != nil {
		return err
	}
	return o.close()
}

func (o *output) close() error { return o.withSourceLine(o.stream.Close()) }

// sourceLine returns the source line of a printed line.
func (m lineMapping) sourceLine(printed int) int {
	if m.literal {
		return m.source + printed - m.printed
	}
	return m.source
}

// covers reports whether m already maps the lines that next would. newlines is their count in next's text.
func (m lineMapping) covers(next lineMapping, newlines int) bool {
	return m.sourceLine(next.printed) == next.source && (newlines == 0 || m.literal == next.literal)
}

// mappingIndex returns the index of the mapping that applies to a printed line.
func (o *output) mappingIndex(printed int) int {
	return max(0, sort.Search(len(o.mappings), func(i int) bool { return o.mappings[i].printed > printed })-1)
}

// sourceLine is 0 for documents that were not printed.
func (o *output) sourceLine(printed int) int {
	if len(o.mappings) == 0 {
		return 0
	}
	return o.mappings[o.mappingIndex(printed)].sourceLine(printed)
}

// withSourceLine calls locate if err is a document error.
func (o *output) withSourceLine(err error) error {
	if docErr := (*document.Error)(nil); errors.As(err, &docErr) {
		o.locate(docErr)
	}
	return err
}

// locate changes a document error's line from the printed line to the source line.
// If any input is secret it also drops the quoted text, because a secret that a template printed
// without quotes can be parsed as a key, tag or anchor.
func (o *output) locate(docErr *document.Error) {
	docErr.Line = o.sourceLine(docErr.Line)
	if o.job.hasSecretInput {
		docErr.Quote = ""
	}
}

// collectDocument collects a complete document's objects, and forgets the mappings of earlier lines.
func (o *output) collectDocument(d document.Document) error {
	o.mappings = o.mappings[o.mappingIndex(d.Line()):]
	return o.collect(position{document: d}, d.Value, nil)
}
