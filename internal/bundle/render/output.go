package render

import (
	"bytes"
	"sort"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

// An output reads the text of one source into objects as it is printed, and
// traces its lines back to the source's.
type output struct {
	job    *job
	source Source
	stream *document.Stream

	line    int // of the printed text
	midLine bool
	origins []origin
}

// An origin says where the printed lines from one on come from.
type origin struct {
	printed, written int
	literal          bool // whether both advance together
}

func newOutput(j *job, source Source) *output {
	o := &output{job: j, source: source, line: 1}
	o.stream = document.NewStream(o.document)
	return o
}

// Print implements gotemplate.Output.
func (o *output) Print(text []byte, line int, literal bool) error {
	if o.job.printed += len(text); o.job.printed > MaxBytes {
		return errTooLarge
	}
	breaks := bytes.Count(text, []byte("\n"))
	if breaks > 0 || !o.midLine {
		from := origin{printed: o.line, written: line, literal: literal}
		if o.midLine {
			from = origin{printed: o.line + 1, written: from.at(o.line + 1), literal: literal}
		}
		if last := len(o.origins) - 1; last < 0 || !o.origins[last].covers(from, breaks) {
			o.origins = append(o.origins, from)
		}
	}
	o.line, o.midLine = o.line+breaks, !bytes.HasSuffix(text, []byte("\n"))
	_, err := o.stream.Write(text)
	return o.traced(err)
}

func (o *output) close() error { return o.traced(o.stream.Close()) }

func (from origin) at(printed int) int {
	if from.literal {
		return from.written + printed - from.printed
	}
	return from.written
}

func (from origin) covers(next origin, breaks int) bool {
	return from.at(next.printed) == next.written && (breaks == 0 || from.literal == next.literal)
}

func (o *output) originOf(printed int) int {
	return max(0, sort.Search(len(o.origins), func(i int) bool { return o.origins[i].printed > printed })-1)
}

func (o *output) sourceLine(printed int) int {
	return o.origins[o.originOf(printed)].at(printed)
}

// traced gives a fault the line of the source. A secret that was printed
// without quotes can end up in any key, tag or anchor, so none is quoted then.
func (o *output) traced(err error) error {
	var fault *document.Error
	if errors.As(err, &fault) {
		fault.Line = o.sourceLine(fault.Line)
		if o.job.sensitive {
			fault.Quote = ""
		}
	}
	return err
}

func (o *output) document(d document.Document) error {
	o.origins = o.origins[o.originOf(d.Line()):]
	return o.collect(place{document: d}, d.Value, nil)
}
