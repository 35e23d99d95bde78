package cli

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestSummarize(t *testing.T) {
	const fatal = "\x1b[0;1;37m07:01:02 \x1b[0m\x1b[0;1;31mfatal \x1b[0m"
	redact := strings.NewReplacer("hunter2", "[hidden]").Replace
	for output, want := range map[string]string{
		"07:01:01 warn old news\n" + fatal + "couldn't find vcluster dev\n":                        "couldn't find vcluster dev",
		fatal + "error executing helm upgrade dev --set a=b: Installing.\nError: UPGRADE FAILED\n": "helm: UPGRADE FAILED",
		fatal + "merge values: /w/values.yaml: bad \"hunter2\" in /w/tmp/123":                      `merge values: values.yaml: bad "[hidden]" in <file>`,
		"cannot patch " + strings.Repeat("QUJD", 40) + "==":                                        "cannot patch <data>",
	} {
		if got := summarize(output, "/w", redact); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for pad := 280; pad < 310; pad++ {
		got := summarize(strings.Repeat("-", pad)+"hunter2"+strings.Repeat(" .", 900)+"the cause", "/w", redact)
		if strings.Contains(got, "hu") || !strings.HasSuffix(got, "the cause") {
			t.Errorf("shortened to %q", got)
		}
	}
}

func FuzzSummarize(f *testing.F) {
	f.Add("\x1b[0;1;31mfatal \x1b[0merror executing helm x: Error: \xff\n" + strings.Repeat("é", 700))
	f.Fuzz(func(t *testing.T, output string) {
		if got := summarize(output, "/w", nil); len(got) > maxMessage || !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("not one short line: %q", got)
		}
	})
}
