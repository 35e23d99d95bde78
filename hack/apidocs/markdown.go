package main

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	// special matches a URL, which GitHub links as it is, or a character that Markdown would interpret.
	special     = regexp.MustCompile("https?://[^\\s<|]+|[\\\\`*_<\\[~$]")
	notInAnchor = regexp.MustCompile(`[^a-z0-9 _-]`)
)

// escape turns plain text into one line of Markdown.
func escape(text string) string {
	return special.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(match string) string {
		if len(match) > 1 {
			return match
		}
		return `\` + match
	})
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

func code(text string) string {
	if strings.Contains(text, "`") {
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}

// literal formats a JSON value. A string loses its quotes, unless it is empty.
func literal(value []byte) string {
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return code(text)
	}
	return code(strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(string(value)))
}

// link refers to a heading of the page by the anchor that GitHub gives it.
func link(text, heading string) string {
	return "[" + text + "](#" + strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") + ")"
}

func tableRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return row + "\n"
}
