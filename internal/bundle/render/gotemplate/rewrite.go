package gotemplate

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"
)

// text/template has no hooks, and its errors quote values. So each tree is
// rewritten to send every field, call, range and print through one of these
// functions, whose first argument is the index of a site.
const (
	hookCall  = "_call"
	hookField = "_field"
	hookPrint = "_print"
	hookRange = "_range"
)

// A site is one place in a template.
type site struct {
	source string
	line   int
	secret bool

	name     string    // the function, or the field as it is written
	function *function // for a call
	path     []string  // for a field
}

func (at *site) fail(format string, args ...any) *Error {
	return &Error{Source: at.source, Line: at.line, Reason: fmt.Sprintf(format, args...)}
}

type rewriter struct {
	set      *Set
	source   Source
	caller   *site
	newlines []int
	fault    *Error // the earliest in the text
}

func newRewriter(s *Set, source Source, caller *site) *rewriter {
	r := &rewriter{set: s, source: source, caller: caller}
	for i := range len(source.Text) {
		if source.Text[i] == '\n' {
			r.newlines = append(r.newlines, i)
		}
	}
	return r
}

func (r *rewriter) siteAt(line int) site {
	if r.caller != nil {
		line = r.caller.line
	}
	return site{source: r.source.Name, line: line, secret: r.source.Secret}
}

func (r *rewriter) siteOf(n parse.Node) site {
	return r.siteAt(1 + sort.SearchInts(r.newlines, int(n.Position())))
}

func (r *rewriter) syntaxError(err error) *Error {
	line, reason := place(err)
	at := r.siteAt(line)
	if at.secret {
		reason = withheld
	}
	return at.fail("invalid template: %.300s (%s)", reason, rawHint)
}

func (r *rewriter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, n := range list.Nodes {
		switch n := n.(type) {
		case *parse.TextNode:
			if len(n.Text) > 0 {
				r.set.lines[&n.Text[0]] = r.siteOf(n).line
			}
		case *parse.ActionNode:
			r.action(n)
		case *parse.TemplateNode:
			action := asInclude(n)
			r.action(action)
			list.Nodes[i] = action
		case *parse.IfNode:
			r.branch(&n.BranchNode)
		case *parse.WithNode:
			r.branch(&n.BranchNode)
		case *parse.RangeNode:
			r.branch(&n.BranchNode)
			n.Pipe.Cmds = append(n.Pipe.Cmds, r.hook(hookRange, n, r.siteOf(n)))
		}
	}
}

func (r *rewriter) action(n *parse.ActionNode) {
	r.pipe(n.Pipe)
	if len(n.Pipe.Decl) == 0 {
		n.Pipe.Cmds = append(n.Pipe.Cmds, r.hook(hookPrint, n, r.siteOf(n)))
	}
}

func (r *rewriter) branch(n *parse.BranchNode) {
	r.pipe(n.Pipe)
	r.list(n.List)
	r.list(n.ElseList)
}

func (r *rewriter) pipe(pipe *parse.PipeNode) {
	for i, cmd := range pipe.Cmds {
		args := cmd.Args[1:]
		for j, arg := range args {
			args[j] = r.operand(arg)
		}
		if hooked := r.head(cmd.Args[0]); hooked != nil {
			hooked.Args = append(hooked.Args, args...)
			pipe.Cmds[i] = hooked
		}
	}
}

func (r *rewriter) operand(n parse.Node) parse.Node {
	if hooked := r.head(n); hooked != nil {
		return pipeOf(hooked)
	}
	return n
}

// head returns the command that stands in for n, or nil if n can stay.
func (r *rewriter) head(n parse.Node) *parse.CommandNode {
	switch n := n.(type) {
	case *parse.IdentifierNode:
		return r.call(n)
	case *parse.FieldNode:
		return r.field(n, "", &parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}, n.Ident)
	case *parse.ChainNode:
		return r.field(n, "", r.operand(n.Node), n.Field)
	case *parse.VariableNode:
		if len(n.Ident) > 1 {
			return r.field(n, n.Ident[0], &parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:1]}, n.Ident[1:])
		}
	case *parse.PipeNode:
		r.pipe(n)
	case *parse.StringNode:
		if r.source.Secret {
			r.set.secrets.Derive(n.Text)
		}
	}
	return nil
}

func (r *rewriter) field(n parse.Node, variable string, receiver parse.Node, path []string) *parse.CommandNode {
	at := r.siteOf(n)
	at.name, at.path = variable+"."+strings.Join(path, "."), path
	return r.hook(hookField, n, at, receiver)
}

func (r *rewriter) call(n *parse.IdentifierNode) *parse.CommandNode {
	if n.Ident == "and" || n.Ident == "or" || n.Ident == "not" {
		return nil // They only test their arguments, and the first two do so lazily.
	}
	at := r.siteOf(n)
	at.name, at.function = n.Ident, functions()[n.Ident]
	if at.function == nil && (r.fault == nil || at.line < r.fault.Line) {
		r.fault = unavailable(&at)
	}
	return r.hook(hookCall, n, at)
}

func unavailable(at *site) *Error {
	if why := whyRefused(at.name); why != "" {
		return at.fail("function %q is refused: %s", at.name, why)
	}
	if at.secret {
		return at.fail("a function is not defined (%s)", rawHint)
	}
	return at.fail("function %.100q is not defined (%s)", at.name, rawHint)
}

func (r *rewriter) hook(name string, n parse.Node, at site, args ...parse.Node) *parse.CommandNode {
	index := len(r.set.sites)
	r.set.sites = append(r.set.sites, at)
	number := &parse.NumberNode{NodeType: parse.NodeNumber, Pos: n.Position(), IsInt: true, Int64: int64(index), Text: strconv.Itoa(index)}
	return commandOf(name, n.Position(), append([]parse.Node{number}, args...)...)
}

// asInclude turns {{ template }} into {{ include }}, whose depth is bounded.
func asInclude(n *parse.TemplateNode) *parse.ActionNode {
	var dot parse.Node = &parse.NilNode{NodeType: parse.NodeNil, Pos: n.Pos}
	if n.Pipe != nil {
		dot = n.Pipe
	}
	name := &parse.StringNode{NodeType: parse.NodeString, Pos: n.Pos, Quoted: strconv.Quote(n.Name), Text: n.Name}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: n.Pos, Pipe: pipeOf(commandOf("include", n.Pos, name, dot))}
}

func commandOf(function string, pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: append([]parse.Node{parse.NewIdentifier(function).SetPos(pos)}, args...)}
}

func pipeOf(cmd *parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: cmd.Pos, Cmds: []*parse.CommandNode{cmd}}
}
