package gotemplate

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"
)

// text/template has no hooks, and its errors quote values that may be secret. So the rewriter
// changes each parse tree to send every field access, call, range and print through one of these
// functions. Their first argument is an index into Set.callSites. For example:
//
//	{{ upper .name }}  becomes  {{ _call 1 (_field 0 .) | _print 2 }}
const (
	hookCall  = "_call"
	hookField = "_field"
	hookPrint = "_print"
	hookRange = "_range"
)

// A callSite describes one hook call: where it is in the source, and what it evaluates.
type callSite struct {
	source string
	line   int
	secret bool // whether the source is secret

	name     string    // the function, or the field as it is written
	function *function // for a call
	path     []string  // for a field
}

func (site *callSite) errorf(format string, args ...any) *Error {
	return &Error{Source: site.source, Line: site.line, Reason: fmt.Sprintf(format, args...)}
}

// A rewriter inserts the hooks into the parse trees of one source.
type rewriter struct {
	set      *Set
	source   Source
	caller   *callSite // the tpl call that supplied the text, or nil
	newlines []int     // offsets in the text
	firstErr *Error    // the first use of an unknown or refused function
}

func newRewriter(s *Set, source Source, caller *callSite) *rewriter {
	r := &rewriter{set: s, source: source, caller: caller}
	for i := range len(source.Text) {
		if source.Text[i] == '\n' {
			r.newlines = append(r.newlines, i)
		}
	}
	return r
}

// siteAt returns a site on a line of the source. For text from tpl it uses the line of the tpl call.
func (r *rewriter) siteAt(line int) callSite {
	if r.caller != nil {
		line = r.caller.line
	}
	return callSite{source: r.source.Name, line: line, secret: r.source.Secret}
}

func (r *rewriter) siteOf(n parse.Node) callSite {
	return r.siteAt(1 + sort.SearchInts(r.newlines, int(n.Position())))
}

func (r *rewriter) syntaxError(err error) *Error {
	line, reason := splitError(err)
	site := r.siteAt(line)
	if site.secret {
		reason = withheld
	}
	return site.errorf("invalid template: %.300s (%s)", reason, rawHint)
}

func (r *rewriter) rewriteList(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, n := range list.Nodes {
		switch n := n.(type) {
		case *parse.TextNode:
			if len(n.Text) > 0 {
				r.set.literalLines[&n.Text[0]] = r.siteOf(n).line
			}
		case *parse.ActionNode:
			r.rewriteAction(n)
		case *parse.TemplateNode:
			action := asInclude(n)
			r.rewriteAction(action)
			list.Nodes[i] = action
		case *parse.IfNode:
			r.rewriteBranch(&n.BranchNode)
		case *parse.WithNode:
			r.rewriteBranch(&n.BranchNode)
		case *parse.RangeNode:
			r.rewriteBranch(&n.BranchNode)
			n.Pipe.Cmds = append(n.Pipe.Cmds, r.newHook(hookRange, n, r.siteOf(n)))
		}
	}
}

func (r *rewriter) rewriteAction(n *parse.ActionNode) {
	r.rewritePipe(n.Pipe)
	if len(n.Pipe.Decl) == 0 {
		n.Pipe.Cmds = append(n.Pipe.Cmds, r.newHook(hookPrint, n, r.siteOf(n)))
	}
}

func (r *rewriter) rewriteBranch(n *parse.BranchNode) {
	r.rewritePipe(n.Pipe)
	r.rewriteList(n.List)
	r.rewriteList(n.ElseList)
}

func (r *rewriter) rewritePipe(pipe *parse.PipeNode) {
	for i, cmd := range pipe.Cmds {
		args := cmd.Args[1:]
		for j, arg := range args {
			args[j] = r.rewriteOperand(arg)
		}
		if hooked := r.hookFor(cmd.Args[0]); hooked != nil {
			hooked.Args = append(hooked.Args, args...)
			pipe.Cmds[i] = hooked
		}
	}
}

// rewriteOperand returns the node to use in place of the argument n.
func (r *rewriter) rewriteOperand(n parse.Node) parse.Node {
	if hooked := r.hookFor(n); hooked != nil {
		return pipeOf(hooked)
	}
	return n
}

// hookFor returns the hook call that replaces n, or nil if n stays.
func (r *rewriter) hookFor(n parse.Node) *parse.CommandNode {
	switch n := n.(type) {
	case *parse.IdentifierNode:
		return r.callHook(n)
	case *parse.FieldNode:
		return r.fieldHook(n, "", &parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}, n.Ident)
	case *parse.ChainNode:
		receiver := ""
		if function, isCall := n.Node.(*parse.IdentifierNode); isCall {
			receiver = function.Ident
		}
		return r.fieldHook(n, receiver, r.rewriteOperand(n.Node), n.Field)
	case *parse.VariableNode:
		if len(n.Ident) > 1 {
			return r.fieldHook(n, n.Ident[0], &parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:1]}, n.Ident[1:])
		}
	case *parse.PipeNode:
		r.rewritePipe(n)
	case *parse.StringNode:
		if r.source.Secret {
			r.set.secrets.AddDerived(n.Text)
		}
	}
	return nil
}

func (r *rewriter) fieldHook(n parse.Node, variable string, receiver parse.Node, path []string) *parse.CommandNode {
	site := r.siteOf(n)
	site.name, site.path = variable+"."+strings.Join(path, "."), path
	return r.newHook(hookField, n, site, receiver)
}

func (r *rewriter) callHook(n *parse.IdentifierNode) *parse.CommandNode {
	if n.Ident == "and" || n.Ident == "or" || n.Ident == "not" {
		return nil // These only test their arguments, and a hook would defeat the short-circuiting of and and or.
	}
	site := r.siteOf(n)
	site.name, site.function = n.Ident, functions()[n.Ident]
	if site.function == nil && (r.firstErr == nil || site.line < r.firstErr.Line) {
		r.firstErr = unavailableFunctionError(&site)
	}
	return r.newHook(hookCall, n, site)
}

func unavailableFunctionError(site *callSite) *Error {
	if why := whyRefused(site.name); why != "" {
		return site.errorf("function %q is refused: %s", site.name, why)
	}
	if site.secret {
		return site.errorf("a function is not defined (%s)", rawHint)
	}
	return site.errorf("function %.100q is not defined (%s)", site.name, rawHint)
}

// newHook registers site, and returns a command that calls the named hook with its index and args.
func (r *rewriter) newHook(name string, n parse.Node, site callSite, args ...parse.Node) *parse.CommandNode {
	index := len(r.set.callSites)
	r.set.callSites = append(r.set.callSites, site)
	number := &parse.NumberNode{NodeType: parse.NodeNumber, Pos: n.Position(), IsInt: true, Int64: int64(index), Text: strconv.Itoa(index)}
	return commandOf(name, n.Position(), append([]parse.Node{number}, args...)...)
}

// asInclude turns {{ template }} into {{ include }}, which limits the depth of recursion.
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
