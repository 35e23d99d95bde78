package cli

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const maxMessage = 600

var (
	ansiEscape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	fatalLine  = regexp.MustCompile(`(?m)^(?:\d\d:\d\d:\d\d )?fatal `)
	logPrefix  = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d [a-z]+ `)

	// The CLI repeats helm's whole command line and progress before its error.
	helmPreamble = regexp.MustCompile(`(?s)error executing helm .*?\bError: `)

	// Helm quotes a rejected patch, which can hold all the chart values as one base64 string.
	longBase64 = regexp.MustCompile(`[A-Za-z0-9+/]{80,}=*`)
)

// summarize turns a failed command's output into one short, redacted line. It removes
// timestamps and temporary paths, so the same failure always gives the same line.
func summarize(output, workspace string, redact func(string) string) string {
	text := ansiEscape.ReplaceAllString(output, "")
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
	text = longBase64.ReplaceAllString(text, "<data>")
	words := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return abbreviate.Middle(strings.Join(words, " "), maxMessage)
}
