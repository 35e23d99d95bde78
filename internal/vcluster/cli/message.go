package cli

import (
	"regexp"
	"strings"
	"unicode"
)

const maxMessage = 600

var (
	colour    = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	fatalLine = regexp.MustCompile(`(?m)^(?:\d\d:\d\d:\d\d )?fatal `)
	logPrefix = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d [a-z]+ `)

	// The CLI repeats helm's whole command line and progress before its error.
	helmPreamble = regexp.MustCompile(`(?s)error executing helm .*?\bError: `)

	// Helm quotes refused patches, in which all the values are one base64 string.
	encoded = regexp.MustCompile(`[A-Za-z0-9+/]{80,}=*`)
)

// summarize turns a failed call's output into one short line that is the same
// each time the same thing goes wrong.
func summarize(output, workspace string, redact func(string) string) string {
	text := colour.ReplaceAllString(output, "")
	if at := fatalLine.FindStringIndex(text); at != nil {
		text = text[at[1]:]
	}
	text = logPrefix.ReplaceAllString(text, "")
	text = helmPreamble.ReplaceAllString(text, "helm: ")
	text = strings.ReplaceAll(text, workspace+"/values.yaml", "values.yaml")
	text = regexp.MustCompile(regexp.QuoteMeta(workspace)+`[\w./-]*`).ReplaceAllString(text, "<file>")
	if redact != nil {
		text = redact(text)
	}
	text = encoded.ReplaceAllString(text, "<data>")
	words := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return shorten(strings.Join(words, " "))
}

// shorten keeps both ends: the start names the object, and the end the cause.
func shorten(text string) string {
	const gap = " ... "
	if len(text) <= maxMessage {
		return text
	}
	half := (maxMessage - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
