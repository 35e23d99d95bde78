// Package gotemplate runs Go templates with Sprig's functions and Helm's helpers. Equal
// input gives equal output, and no error quotes a secret. A missing value can be tested,
// as with if or default, but any other use of it is an error. The package rejects obviously
// oversized results and recursion, but the caller must limit time and memory.
//
// It works by rewriting each template's parse tree; see rewrite.go.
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

// These limits give a precise error before a template reaches the caller's limits on time and memory.
const (
	MaxText      = 64 << 20  // bytes in a text that a function builds
	maxSequence  = 1_000_000 // numbers from until, untilStep or seq
	maxCallDepth = 200       // nested calls of include, template and tpl
)

const (
	rawHint  = "if these braces are meant for another program, set raw: true"
	withheld = "the details are withheld because they may quote a Secret"
)

// An Error is an error at one line of a template.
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

// An Output receives what a template prints.
type Output interface {
	// Print receives text and the template line that produced it. If literal is true the text is
	// copied from the template, so its later lines come from the template's later lines.
	Print(text []byte, line int, literal bool) error
}

// A Set holds templates that share their define blocks. It is not safe for concurrent use.
type Set struct {
	// Host must be set before a template calls cluster or password.
	Host Host
	// OnPlaceholder, if set, is told of each missing value that is used. That is then Placeholder instead of an error.
	OnPlaceholder func(key string)

	secrets      *Secrets
	templates    *template.Template
	callSites    []callSite
	literalLines map[*byte]int   // the line of each literal text, by the address of its first byte
	fromSecret   map[string]bool // has an entry for every template, by name
	tplCache     map[tplKey]*template.Template

	depth         int  // of include, template and tpl
	lastPrintLine int  // the line of the latest action that printed
	secretPrints  int  // how often a secret has been printed
	storedMissing bool // whether any list or dict may hold a missing value
}

// NewSet returns an empty Set. Values that its templates compute from secrets are added to secrets.
func NewSet(secrets *Secrets) *Set {
	s := &Set{secrets: secrets, literalLines: map[*byte]int{}, fromSecret: map[string]bool{}, tplCache: map[tplKey]*template.Template{}}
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

// parse parses and rewrites a source. caller is the tpl call that supplied the text, or nil.
// If it is set, errors are reported at its line.
func (s *Set) parse(source Source, caller *callSite) (*template.Template, error) {
	name := fmt.Sprintf("\x00%d", len(s.fromSecret))
	trees := map[string]*parse.Tree{}
	top := parse.New(name)
	top.Mode = parse.SkipFuncCheck
	r := newRewriter(s, source, caller)
	if _, err := top.Parse(source.Text, "", "", trees); err != nil {
		return nil, r.syntaxError(err)
	}
	if caller != nil && len(trees) > 1 {
		return nil, caller.errorf("text given to tpl cannot hold define blocks")
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		tree := trees[name]
		r.rewriteList(tree.Root)
		if _, err := s.templates.AddParseTree(name, tree); err != nil {
			return nil, errors.Wrapf(err, "cannot add %s", source.Name)
		}
		s.fromSecret[name] = s.fromSecret[name] || source.Secret
	}
	if r.firstErr != nil {
		return nil, r.firstErr
	}
	return s.templates.Lookup(name), nil
}

var errorWithLine = regexp.MustCompile(`(?s)^template: [^:]*:(\d+):(?:\d+: executing .*>:)? (.*)$`)

// splitError extracts the line and reason from a text/template error, which has them only in its message.
func splitError(err error) (line int, reason string) {
	parts := errorWithLine.FindStringSubmatch(err.Error())
	if parts == nil {
		return 1, err.Error()
	}
	line, _ = strconv.Atoi(parts[1]) // The pattern admits only digits.
	return line, strings.ReplaceAll(parts[2], "\x00", "")
}

// Execute runs the template and writes to out. Its error is an *Error or comes from out.
func (t *Template) Execute(out Output, values map[string]any) error {
	return t.set.execute(t.parsed, lineWriter{t.set, out}, values, &callSite{source: t.source})
}

// execute runs t. If nested templates fail, it returns the innermost error without wrapping it.
func (s *Set) execute(t *template.Template, w io.Writer, dot any, caller *callSite) error {
	err := t.Execute(w, dot)
	var templateErr *Error
	var execErr template.ExecError
	switch {
	case errors.As(err, &templateErr):
		return templateErr
	case errors.As(err, &execErr):
		line, reason := splitError(execErr)
		site := *caller
		if site.line == 0 {
			site.line = line
		}
		if s.secrets.Any() {
			reason = "the action is not valid; " + withheld
		}
		return site.errorf("%.300s", reason)
	}
	return err //nolint:wrapcheck // It comes from the caller's writer.
}

// A lineWriter passes text to an Output together with the template line that produced it.
type lineWriter struct {
	set *Set
	out Output
}

func (l lineWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	line, literal := l.set.literalLines[&p[0]]
	if !literal {
		line = l.set.lastPrintLine
	}
	return len(p), l.out.Print(p, line, literal)
}
