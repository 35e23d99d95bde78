package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/pkg/errors"
)

// A style is the parameters of an ANSI escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

type printer struct {
	strings.Builder

	colour bool
}

func (p *printer) paint(s style, text string) string {
	if text = Plain(text); !p.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p *printer) line(s style, text string) { p.WriteString(p.paint(s, text) + "\n") }

// Plain replaces control characters with spaces, so that a name or a message from a cluster cannot drive the terminal or forge a line.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// JSON returns a Diff or a Tree as indented JSON.
func JSON(result any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(result)
	return out.String(), errors.Wrap(err, "cannot write JSON")
}
