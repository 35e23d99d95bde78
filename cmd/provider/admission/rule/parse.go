// Package rule evaluates the part of CEL that the validation rules of the bundles' CRDs use. A rule that
// uses more fails to compile, so it is never skipped or misread.
//
// It exists because linking cel-go adds about 3 MiB of resident memory to the provider, and to each render child.
package rule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/errors"
)

var tokenSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`r'[^']*'|'[^'\\]*'|\w+|&&|\|\||[=!<>]=|\S`)
})

// operators lists the binary operators, from the lowest precedence.
var operators = [][]string{{"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">=", "in"}, {"+"}}

// A Rule is a compiled expression.
type Rule struct {
	evaluate expression
	// Transition means that it reads oldSelf, and so holds only for an update.
	Transition bool
}

// Compile parses a rule.
func Compile(text string) (Rule, error) {
	p := &parser{tokens: tokenSyntax().FindAllString(text, -1), variables: []string{"self", "oldSelf"}}
	transition := slices.Contains(p.tokens, "oldSelf")
	compiled := p.conditional()
	if len(p.tokens) > 0 {
		p.unexpected(p.next())
	}
	return Rule{compiled, transition}, errors.Wrapf(p.err, "cannot compile the rule %s", text)
}

// Holds evaluates the rule for decoded JSON whose integers are int64. As in Kubernetes, a rule that fails to evaluate does not hold.
func (r Rule) Holds(self, oldSelf any) bool {
	return r.evaluate(variables{"self": self, "oldSelf": oldSelf}) == true
}

// A parser stops at its first error, by dropping the remaining tokens.
type parser struct {
	tokens, variables []string
	err               error
}

func (p *parser) unexpected(token string) expression {
	if p.tokens = nil; p.err == nil {
		p.err = errors.Errorf("%q is not supported here", token)
	}
	return constant(failure{})
}

func (p *parser) next() (token string) {
	if len(p.tokens) > 0 {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

func (p *parser) at(tokens ...string) bool {
	return len(p.tokens) > 0 && slices.Contains(tokens, p.tokens[0])
}

func (p *parser) accept(token string) bool { return p.at(token) && p.next() == token }

func (p *parser) expect(token string) {
	if got := p.next(); got != token {
		p.unexpected(got)
	}
}

func (p *parser) conditional() expression {
	condition := p.binary(0)
	if !p.accept("?") {
		return condition
	}
	then := p.binary(0)
	p.expect(":")
	return choose(condition, then, p.conditional())
}

func (p *parser) binary(level int) expression {
	if level == len(operators) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for p.at(operators[level]...) {
		operator := p.next()
		left = operate(operator, left, p.binary(level+1))
	}
	return left
}

func (p *parser) unary() expression {
	if p.accept("!") {
		return choose(p.unary(), constant(false), constant(true))
	}
	value := p.primary()
	for p.accept(".") {
		if name := p.name(); p.accept("(") {
			value = p.method(value, name)
		} else {
			value = member(value, name)
		}
	}
	return value
}

// name reads a field's name. Kubernetes escapes one that is a reserved word, as in __namespace__.
func (p *parser) name() string {
	name := p.next()
	if name == "" || name[0] != '_' && (name[0]|0x20 < 'a' || name[0]|0x20 > 'z') || strings.Contains(name, "'") {
		p.unexpected(name)
	}
	if word := strings.TrimSuffix(strings.TrimPrefix(name, "__"), "__"); "__"+word+"__" == name {
		name = word
	}
	if strings.Contains(name, "__") {
		p.unexpected(name)
	}
	return name
}

func (p *parser) primary() expression {
	token := p.next()
	if number, err := strconv.ParseInt(token, 10, 64); err == nil {
		return constant(number)
	}
	switch {
	case len(token) > 1 && strings.HasSuffix(token, "'"):
		return constant(token[strings.Index(token, "'")+1 : len(token)-1])
	case token == "true", token == "false":
		return constant(token == "true")
	case token == "int", token == "string":
		return constant(typeName(token))
	case token == "(":
		defer p.expect(")")
		return p.conditional()
	case token == "[":
		return p.list()
	case slices.Contains(p.variables, token):
		return func(v variables) any { return v[token] }
	case p.accept("("):
		defer p.expect(")")
		return p.function(token)
	}
	return p.unexpected(token)
}

func (p *parser) list() expression {
	items := []expression{p.conditional()}
	for p.accept(",") {
		items = append(items, p.conditional())
	}
	p.expect("]")
	return listOf(items)
}

func (p *parser) function(name string) expression {
	if name == "has" {
		parent := p.primary()
		p.expect(".")
		field := p.name()
		for p.accept(".") {
			parent, field = member(parent, field), p.name()
		}
		return has(parent, field)
	}
	function, known := functions[name]
	if !known {
		return p.unexpected(name)
	}
	argument := p.conditional()
	return func(v variables) any { return function(argument(v)) }
}

func (p *parser) method(receiver expression, name string) expression {
	defer p.expect(")")
	if test, known := stringTests[name]; known {
		return testString(test, receiver, p.conditional())
	}
	if name != "all" && name != "exists_one" {
		return p.unexpected(name)
	}
	variable := p.name()
	p.expect(",")
	p.variables = append(p.variables, variable)
	predicate := p.conditional()
	p.variables = p.variables[:len(p.variables)-1]
	return quantify(name == "all", receiver, variable, predicate)
}
