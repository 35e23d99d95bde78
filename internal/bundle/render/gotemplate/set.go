// Package gotemplate runs Go templates with Sprig and Helm's helpers. Equal
// input gives equal output, a missing value is an error wherever it is used
// rather than tested, and no error quotes a secret. It refuses the plainest
// runaways early but does not bound time or memory: its caller must.
package gotemplate

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/pkg/errors"
)

// Bounds that templates meet before they meet their caller's.
const (
	MaxText     = 64 << 20
	maxSequence = 1_000_000
	maxCalls    = 200
)

const (
	rawHint  = "if these braces are meant for another program, set raw: true"
	withheld = "the details are withheld because they may quote a Secret"
)

// An Error is a fault at one line of a template.
type Error struct {
	Source string
	Line   int
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: line %d: %s", e.Source, e.Line, e.Reason)
}

// A Source is the text of a template file.
type Source struct {
	Name, Text string
	Secret     bool
}

// An Output takes what a template prints.
type Output interface {
	// Print takes text that comes from a line of the template. Literal text
	// goes on over the template's following lines.
	Print(text []byte, line int, literal bool) error
}

// A Set holds templates that share their define blocks. It is for one goroutine.
type Set struct {
	secrets   *Secrets
	templates *template.Template
	sites     []site
	lines     map[*byte]int   // where each piece of literal text starts
	private   map[string]bool // every template, and whether it comes from a Secret
	inline    map[inlineKey]*template.Template

	depth         int  // of include, template and tpl
	printedAt     int  // the line of the latest action that printed
	secretPrints  int  // how often a secret has been printed
	storedMissing bool // whether any list or dict may hold a missing value
}

// NewSet returns an empty Set that adds to secrets what it derives from them.
func NewSet(secrets *Secrets) *Set {
	s := &Set{secrets: secrets, lines: map[*byte]int{}, private: map[string]bool{}, inline: map[inlineKey]*template.Template{}}
	s.templates = template.New("").Funcs(template.FuncMap{
		hookCall: s.call, hookField: s.field, hookPrint: s.print, hookRange: s.rangeOver,
	})
	return s
}

// A Template is a parsed Source.
type Template struct {
	set    *Set
	source string
	parsed *template.Template
}

// Parse adds a source. Its define blocks replace earlier ones of the same name.
func (s *Set) Parse(source Source) (*Template, error) {
	parsed, err := s.parse(source, nil)
	return &Template{set: s, source: source.Name, parsed: parsed}, err
}

// parse reports every fault at caller, if the text is one that tpl was given.
func (s *Set) parse(source Source, caller *site) (*template.Template, error) {
	name := fmt.Sprintf("\x00%d", len(s.private))
	trees := map[string]*parse.Tree{}
	top := parse.New(name)
	top.Mode = parse.SkipFuncCheck
	r := newRewriter(s, source, caller)
	if _, err := top.Parse(source.Text, "", "", trees); err != nil {
		return nil, r.syntaxError(err)
	}
	if caller != nil && len(trees) > 1 {
		return nil, caller.fail("text given to tpl cannot hold define blocks")
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tree := trees[name]
		r.list(tree.Root)
		if _, err := s.templates.AddParseTree(name, tree); err != nil {
			return nil, errors.Wrapf(err, "cannot add %s", source.Name)
		}
		s.private[name] = s.private[name] || source.Secret
	}
	if r.fault != nil {
		return nil, r.fault
	}
	return s.templates.Lookup(name), nil
}

var placedError = regexp.MustCompile(`(?s)^template: [^:]*:(\d+):(?:\d+: executing .*>:)? (.*)$`)

// place takes apart an error of text/template, which has no fields for this.
func place(err error) (line int, reason string) {
	parts := placedError.FindStringSubmatch(err.Error())
	if parts == nil {
		return 1, err.Error()
	}
	line, _ = strconv.Atoi(parts[1]) // The pattern admits only digits.
	return line, strings.ReplaceAll(parts[2], "\x00", "")
}

// Execute prints the template. Its error is an *Error or comes from out.
func (t *Template) Execute(out Output, values map[string]any) error {
	return t.set.execute(t.parsed, locator{t.set, out}, values, &site{source: t.source})
}

// execute keeps the innermost fault, however deeply templates call each other.
func (s *Set) execute(t *template.Template, w io.Writer, dot any, caller *site) error {
	err := t.Execute(w, dot)
	var fault *Error
	var native template.ExecError
	switch {
	case errors.As(err, &fault):
		return fault
	case errors.As(err, &native):
		line, reason := place(native)
		at := *caller
		if at.line == 0 {
			at.line = line
		}
		if s.secrets.Any() {
			reason = "the action is not valid; " + withheld
		}
		return at.fail("%.300s", reason)
	}
	return err //nolint:wrapcheck // It is the caller's own.
}

// A locator tells an Output where each piece of text comes from.
type locator struct {
	set *Set
	out Output
}

func (l locator) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	line, literal := l.set.lines[&p[0]]
	if !literal {
		line = l.set.printedAt
	}
	return len(p), l.out.Print(p, line, literal)
}
