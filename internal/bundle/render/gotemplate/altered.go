package gotemplate

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

// The YAML parser may alter a secret that is printed without proper quotes. It cuts off a comment, splits
// a list, resolves escapes or reads a number, and redaction would not recognise the result.
const (
	yamlIndicators = `,:#'"\[]{}&!?`
	numberStarts   = "+-.0123456789"
	// Shorter secrets occur in any text by chance. It is also the length of the index's keys.
	minAlterable = 4
)

// alterableIndex finds the secrets that the parser might alter. It ignores white space, which indent and its like change.
type alterableIndex struct {
	lengths map[string][]int // by the first minAlterable bytes
	// isDocument has each secret, and says whether it is a whole document. The keys of such a one are public.
	isDocument map[string]bool
}

// An occurrence is a secret at an offset of a text. Both are without their white space.
type occurrence struct {
	start  int
	secret string
}

func withoutSpace(text string) string {
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if c := text[i]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			kept = append(kept, c)
		}
	}
	return string(kept)
}

func (x *alterableIndex) add(secret string) {
	secret = strings.TrimSpace(secret)
	if secret == "" || !strings.ContainsAny(secret, yamlIndicators) && !strings.ContainsAny(secret[:1], numberStarts) {
		return
	}
	key := withoutSpace(secret)
	if len(key) < minAlterable {
		return
	}
	if x.lengths == nil {
		x.lengths, x.isDocument = map[string][]int{}, map[string]bool{}
	}
	x.isDocument[key] = strings.Contains(secret, "\n") || strings.HasPrefix(key, `{"`) || strings.HasPrefix(key, `[{`)
	if prefix := key[:minAlterable]; !slices.Contains(x.lengths[prefix], len(key)) {
		x.lengths[prefix] = append(x.lengths[prefix], len(key))
	}
}

func (x *alterableIndex) find(text string) (found []occurrence) {
	for start := 0; start+minAlterable <= len(text); start++ {
		for _, length := range x.lengths[text[start:start+minAlterable]] {
			if start+length > len(text) {
				continue
			}
			if _, isSecret := x.isDocument[text[start:start+length]]; isSecret {
				found = append(found, occurrence{start, text[start : start+length]})
			}
		}
	}
	return found
}

// AddAltered records the scalars of printed YAML or JSON that were parsed from a secret, and do not hold it unchanged.
func (s *Secrets) AddAltered(printed []byte) {
	if s.alterable.lengths == nil {
		return
	}
	occurrences := s.alterable.find(withoutSpace(string(printed)))
	if len(occurrences) == 0 {
		return
	}
	spans := spansWithoutSpace(printed)
	for _, o := range occurrences {
		first := sort.Search(len(spans), func(i int) bool { return spans[i].End > o.start })
		for _, span := range spans[first:] {
			if span.Start >= o.start+len(o.secret) {
				break
			}
			if !strings.Contains(span.text, o.secret) && (!span.IsKey || !s.alterable.isDocument[o.secret]) {
				s.AddDerived(span.Value)
			}
		}
	}
}

// A compactSpan has offsets that do not count white space, and its value as text without any.
type compactSpan struct {
	document.Span

	text string
}

func spansWithoutSpace(printed []byte) (spans []compactSpan) {
	done, compact := 0, 0
	advance := func(offset int) int {
		if offset > done {
			done, compact = offset, compact+len(withoutSpace(string(printed[done:offset])))
		}
		return compact
	}
	for _, span := range document.Spans(printed) {
		span.Start = advance(span.Start)
		span.End = advance(span.End)
		spans = append(spans, compactSpan{span, withoutSpace(fmt.Sprint(span.Value))})
	}
	return spans
}
