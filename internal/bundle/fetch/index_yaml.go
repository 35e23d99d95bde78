package fetch

import (
	"bufio"
	"bytes"
	"io"
)

// maxLineBytes is where a line is cut, and the most that is kept of an entry.
const maxLineBytes = 64 << 10

var errIndexStyle = problemf("an index of more than %s must be JSON, or YAML in block style whose versions, URLs and digests "+
	"are short and no aliases; write it with helm repo index", sizeText(smallIndexBytes))

// A yamlIndex follows the block structure of an index by indentation. YAML indents every line of a value deeper than
// its key, so that needs no knowledge of scalars. Only three fields of a wanted chart's entries go to the parser.
type yamlIndex struct {
	search *search

	started, hasEntries, inEntries bool
	// These are the columns of the top-level keys, the charts' names, an entry's dash and its keys. They are -1 until known.
	rootAt, nameAt, dashAt, keyAt int

	// chart is nil within one that is not wanted.
	chart *chartSearch
	// entry holds the kept lines of the current entry, and keep says whether the current field is kept.
	entry []byte
	keep  bool
	// keepAll is for an entry that does not start with a key.
	keepAll bool
}

func streamYAMLIndex(from io.Reader, s *search) error {
	x := &yamlIndex{search: s, rootAt: -1}
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 2*maxLineBytes), 2*maxLineBytes)
	lines.Split((&lineSplitter{}).split)
	for lines.Scan() {
		if isDocumentMarker(lines.Bytes()) {
			if x.started {
				break
			}
		} else if err := x.line(lines.Bytes()); err != nil {
			return err
		}
	}
	if x.endEntry(); lines.Err() != nil || !x.hasEntries {
		return orNoIndex(lines.Err())
	}
	return nil
}

func (x *yamlIndex) line(line []byte) error {
	text := bytes.TrimLeft(line, " ")
	column := len(line) - len(text)
	// Helm does not indent the quote that ends a text whose last character is a line separator.
	if isBlank(text) || string(line) == "'" || !x.started && text[0] == '%' {
		// It may be part of a scalar, though of none that is too long to keep.
		if len(x.entry)+len(line) < maxReleaseBytes {
			x.add(line)
		}
		return nil
	}
	if !x.started {
		x.started, x.rootAt = true, column
	}
	switch {
	case column <= x.rootAt:
		return x.rootLine(text)
	case !x.inEntries:
	case x.nameAt < 0 || column <= x.nameAt && !isItem(text):
		return x.nameLine(text, column)
	case x.chart != nil:
		x.entryLine(line, column)
	}
	return nil
}

func (x *yamlIndex) rootLine(text []byte) error {
	x.endEntry()
	key, value, _ := splitKey(text)
	x.inEntries, x.nameAt, x.chart = key == "entries", -1, nil
	if x.hasEntries = x.hasEntries || x.inEntries; x.inEntries && !isEmptyValue(value) {
		return errIndexStyle
	}
	return nil
}

func (x *yamlIndex) nameLine(text []byte, column int) error {
	x.endEntry()
	name, value, ok := splitKey(text)
	if !ok && x.nameAt < 0 && text[0] != '?' {
		return errIndexStyle
	}
	if x.nameAt, x.dashAt, x.chart = column, -1, nil; ok {
		x.chart = x.search.visit(name)
	}
	if x.chart != nil && !isEmptyValue(value) {
		x.failChart()
	}
	return nil
}

func (x *yamlIndex) entryLine(line []byte, column int) {
	text := line[column:]
	if x.dashAt < 0 || column <= x.dashAt {
		if x.endEntry(); x.chart == nil || !isItem(text) {
			x.failChart()
			return
		}
		// Without its dash, the entry is a document of its own.
		x.dashAt, x.keyAt, line[column] = column, -1, ' '
		if text = bytes.TrimLeft(line, " "); isBlank(text) {
			return
		}
		column = len(line) - len(text)
	}
	if x.keyAt < 0 || column <= x.keyAt && !isItem(text) {
		key, _, ok := splitKey(text)
		if x.keyAt < 0 {
			x.keyAt, x.keepAll = column, !ok
		}
		x.keep = x.keepAll || key == "version" || key == "urls" || key == "digest" || key == "<<"
	}
	x.add(line)
}

func (x *yamlIndex) add(line []byte) {
	if !x.keep {
		return
	}
	if x.entry = append(append(x.entry, line...), '\n'); len(x.entry) > maxLineBytes {
		x.failChart()
	}
}

func (x *yamlIndex) endEntry() {
	if len(x.entry) > 0 {
		if node := parseNode(x.entry); node != nil {
			x.chart.offer(releaseOf(node))
		} else {
			x.failChart()
		}
	}
	x.entry, x.keep = x.entry[:0], false
}

// failChart gives up on the current chart. Skipping only the entry could select an older version unnoticed.
func (x *yamlIndex) failChart() {
	if x.chart != nil {
		x.chart.err = errIndexStyle
	}
	x.chart, x.entry, x.keep = nil, x.entry[:0], false
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' }

func isBlank(text []byte) bool {
	for _, b := range text {
		if !isSpace(b) {
			return b == '#'
		}
	}
	return true
}

func startsWithWord(text []byte, word string) bool {
	return len(text) >= len(word) && string(text[:len(word)]) == word && (len(text) == len(word) || isSpace(text[len(word)]))
}

func isItem(text []byte) bool { return startsWithWord(text, "-") }

func isDocumentMarker(line []byte) bool {
	return startsWithWord(line, "---") || startsWithWord(line, "...")
}

// isEmptyValue reports whether the rest of a key's line holds no entries.
func isEmptyValue(value []byte) bool {
	value = bytes.TrimLeft(value, " \t")
	word, rest, _ := bytes.Cut(value, []byte(" "))
	switch string(word) {
	case "[]", "{}", "null", "~":
		return isBlank(rest)
	}
	return isBlank(value) || value[0] == '&' && isBlank(rest)
}

// splitKey splits a line of a block mapping.
func splitKey(text []byte) (key string, value []byte, ok bool) {
	if bytes.IndexByte([]byte("{[&*!|>"), text[0]) >= 0 || isItem(text) || startsWithWord(text, "?") || startsWithWord(text, ":") {
		return "", nil, false
	}
	quoted := text[0] == '"' || text[0] == '\''
	for i := endOfQuote(text); i < len(text); i++ {
		if !startsWithWord(text[i:], ":") {
			continue
		}
		if quoted {
			return scalar(parseNode(text[:i])), text[i+1:], true
		}
		return string(bytes.TrimRight(text[:i], " \t")), text[i+1:], true
	}
	return "", nil, false
}

// endOfQuote returns the length of the quoted scalar that a text starts with, or 0.
func endOfQuote(text []byte) int {
	quote := text[0]
	if quote != '"' && quote != '\'' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		switch {
		case quote == '"' && text[i] == '\\', quote == '\'' && bytes.HasPrefix(text[i:], []byte("''")):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// A lineSplitter splits at the line breaks of YAML 1.1, and drops what a line has beyond maxLineBytes.
type lineSplitter struct {
	dropping bool
	// searched is the length that is known to hold no line break, so that small reads do not take quadratic time.
	searched int
}

func (l *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end, width := lineBreak(data[l.searched:])
	end, l.searched = end+l.searched, 0
	dropping := l.dropping
	switch {
	case width > 0 || atEOF && len(data) > 0:
		l.dropping = false
	case len(data) > maxLineBytes+2:
		// The last two bytes may start a line break.
		end, l.dropping = len(data)-2, true
	default:
		l.searched = max(len(data)-2, 0)
		return 0, nil, nil
	}
	if dropping {
		// A nil line would end the scan if the reader has already ended.
		return end + width, data[:0], nil
	}
	return end + width, data[:end], nil
}

// lineBreak finds the first line break. Helm writes NEL, LS and PS as they are, and indents after them.
func lineBreak(data []byte) (at, width int) {
	for i, b := range data {
		if b > '\r' && b < 0xc2 {
			continue
		}
		switch rest := data[i:]; {
		case b == '\n':
			return i, 1
		case bytes.HasPrefix(rest, []byte("\r\n")), bytes.HasPrefix(rest, []byte("\u0085")):
			return i, 2
		case b == '\r' && len(rest) > 1:
			return i, 1
		case bytes.HasPrefix(rest, []byte("\u2028")), bytes.HasPrefix(rest, []byte("\u2029")):
			return i, 3
		}
	}
	return len(data), 0
}
