package generated

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

// mask stands for a generated value, so that no position depends on one.
const mask = "\x00"

var (
	// nameSetting finds what names an entry in YAML, JSON, INI or XML.
	nameSetting = regexp.MustCompile(`(?i)\b(?:(?:[\w.]+[_.])?(?:name|user|username|login)|id)["']?\s*[:=>]\s*["']?([^\s"',<}]+)`)
	lastKey     = regexp.MustCompile(`\w+\W*$`)
	// number finds what may count the entries of a list, and leaves the digits of a word such as user1.
	number  = regexp.MustCompile(`(^|[\W_])\d+`)
	digits  = regexp.MustCompile(`\d+`)
	section = regexp.MustCompile(`^\[.+\]$`)
)

// A textPosition tells the values of one text apart, whatever its format.
type textPosition struct {
	// prefix precedes the value on its line. entries are the headings and names of the blocks around it.
	prefix, entries string
	// unnumbered is both, without what changes when a numbered list gets another entry.
	unnumbered string
}

type line struct {
	text string
	// indent counts the dash of a list's item too, and is -1 for the heading of a section.
	indent     int
	startsItem bool
	// name is the value of a setting that the line begins with, if that names its block.
	name string
}

func positionsIn(text string, matches []match) []textPosition {
	var masked strings.Builder
	from := 0
	for _, m := range matches {
		masked.WriteString(strings.ReplaceAll(text[from:m.start], mask, "") + mask)
		from = m.end
	}
	masked.WriteString(strings.ReplaceAll(text[from:], mask, ""))
	var positions []textPosition
	lines := splitLines(masked.String())
	for i, l := range lines {
		if !strings.Contains(l.text, mask) {
			continue
		}
		around := strings.Split(l.text, mask)
		entries, unnumbered := entriesAround(lines, i)
		for n, before := range around[:len(around)-1] {
			prefix, name := describeValue(before, around[n+1])
			positions = append(positions, textPosition{prefix, entries + name, number.ReplaceAllString(prefix, "$1") + "\n" + unnumbered + name})
		}
	}
	return positions
}

// describeValue reads the text around a value on its line. If that names the entry, its other settings do not count.
func describeValue(before, after string) (prefix, name string) {
	// What comes before a brace or a comma differs between the first item of a list and the others.
	prefix = strings.TrimLeftFunc(before[strings.LastIndexByte(before, '{')+1:], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if end := strings.IndexAny(after, "}>"); end >= 0 {
		name = nameIn(after[:end])
	}
	if name = cmp.Or(nameIn(prefix), name); name != "" {
		prefix = lastKey.FindString(prefix)
	}
	return strings.TrimSpace(prefix), name
}

func nameIn(text string) string {
	if found := nameSetting.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

func splitLines(text string) (lines []line) {
	for whole := range strings.Lines(text) {
		content, startsItem := strings.CutPrefix(strings.TrimLeft(whole, " \t"), "- ")
		l := line{text: strings.TrimSpace(content), indent: len(whole) - len(content), startsItem: startsItem}
		if section.MatchString(l.text) && !strings.Contains(l.text, mask) {
			l.indent = -1
		}
		if at := nameSetting.FindStringIndex(l.text); at != nil && at[0] <= len(`"`) {
			l.name = nameIn(l.text)
		}
		if l.text != "" {
			lines = append(lines, l)
		}
	}
	return lines
}

// entriesAround returns the name and the heading of each block that a line is in, from the inside out.
func entriesAround(lines []line, at int) (entries, unnumbered string) {
	var exact, plain []string
	for at >= 0 && lines[at].indent >= 0 {
		name, heading := nameOfBlock(lines, at), ""
		for indent := lines[at].indent; at >= 0 && lines[at].indent >= indent; {
			at--
		}
		if at >= 0 {
			heading = "\n" + lines[at].text + "\n"
		}
		if exact = append(exact, name, heading); name != "" {
			heading = digits.ReplaceAllString(heading, "")
		}
		plain = append(plain, name, heading)
	}
	return strings.Join(exact, ""), strings.Join(plain, "")
}

// nameOfBlock returns the nearest name before a line in its own block, or else after it.
func nameOfBlock(lines []line, at int) string {
	indent := lines[at].indent
	for i := at; i >= 0 && lines[i].indent >= indent; i-- {
		if l := lines[i]; l.indent == indent && l.name != "" {
			return l.name
		} else if l.indent == indent && l.startsItem {
			break
		}
	}
	for _, l := range lines[at+1:] {
		if l.indent < indent || l.indent == indent && l.startsItem {
			break
		}
		if l.indent == indent && l.name != "" {
			return l.name
		}
	}
	return ""
}
