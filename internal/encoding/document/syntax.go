package document

import (
	"bytes"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// maxSearched bounds the text that is parsed again and again to place a fault.
const maxSearched = 256 << 10

// parseNodes parses the text between two markers. It holds several documents
// where JSON values follow one another.
func parseNodes(text []byte) ([]*yaml.Node, *Error) {
	var jsonFault *Error
	if opening := bytes.TrimLeft(text, " \t"); len(opening) > 0 && (opening[0] == '{' || opening[0] == '[') {
		roots, fault := parseJSON(text)
		if fault == nil {
			return roots, nil
		}
		if len(roots) > 0 {
			jsonFault = fault
		}
	}
	roots, err := parseYAML(text)
	switch {
	case err == nil:
		return roots, nil
	case jsonFault != nil:
		return nil, jsonFault
	default:
		return nil, describe(text, err)
	}
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var n yaml.Node
		if err := decoder.Decode(&n); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, n.Content[0])
	}
}

// describe relies on the parser's messages being fixed phrases, apart from the
// one about anchors, which an unquoted password such as *abc provokes.
func describe(text []byte, err error) *Error {
	parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`).FindStringSubmatch(err.Error())
	fault := &Error{Reason: "invalid YAML: " + parts[2]}
	if anchor, ok := strings.CutPrefix(parts[2], "unknown anchor '"); ok {
		fault.Reason, fault.Quote = "an alias has no anchor (quote text that starts with *)", strings.TrimSuffix(anchor, "' referenced")
	}
	if strings.HasPrefix(parts[2], "exceeded max depth") {
		fault = tooDeep(0)
	}
	if len(text) <= maxSearched {
		fault.Line = firstLineFailing(text, err)
	} else {
		reported, _ := strconv.Atoi(parts[1]) // There is none for the first line.
		fault.Line = max(reported, 1)
	}
	if hint := hintAt(text, fault.Line); hint != "" {
		fault.Reason += " (" + hint + ")"
	}
	return fault
}

const wideSpaceHint = "there is a no-break or wide space, as in text copied from a web page; type a plain one"

// hintAt names what the eye misses in a line, or in the one before it.
func hintAt(text []byte, number int) string {
	hint, at := "", 0
	for line := range bytes.Lines(text) {
		if at++; at > number {
			break
		}
		switch content := bytes.TrimLeft(line, " "); {
		case (at == 1 || at >= number-1) && bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")):
			hint = "a comment starts with #, not //"
		case at < number-1:
		case bytes.HasPrefix(content, []byte("```")):
			hint = "remove the Markdown fence"
		case bytes.HasPrefix(content, []byte("\t")):
			hint = "indent with spaces, not tabs"
		case bytes.ContainsFunc(line, isWideSpace):
			hint = wideSpaceHint
		}
	}
	return hint
}

func isWideSpace(r rune) bool { return r != ' ' && unicode.Is(unicode.Zs, r) }

// firstLineFailing finds the line at which the text starts to fail as it does.
// The parser itself often names the start of the enclosing map, or no line.
func firstLineFailing(text []byte, want error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := parseYAML(text[:ends[i]])
		return err != nil && err.Error() == want.Error()
	})
}
