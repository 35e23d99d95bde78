package gotemplate

import (
	"strings"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

// Searching a text indexes every secret, so it is done only while there are few.
const maxSearchedSecrets, maxSearchedBytes = 4096, 256 << 10

// MakesSecrets reports whether a function's result can be a new secret, and not just one of its arguments' values.
func MakesSecrets(name string) bool {
	f := functions()[name]
	return f != nil && !f.has(onlySelects|setMethod)
}

// Propagate is for a function that another engine calls: its result is secret if an argument was.
// That engine does not report what include, tpl or toYaml return, so the arguments are searched for secrets too.
// A hash of such a text stays public, as charts use those to restart Pods.
func (s *Secrets) Propagate(name string, args []any, result any) {
	f := functions()[name]
	quoted := f != nil && f.has(quotesArguments)
	switch {
	case s.anyTainted(args):
		s.propagate(args, result, quoted)
	case !quoted && !strings.HasSuffix(name, "sum") && s.obscures(args, result):
		s.noteSplit(result)
		s.AddDerived(result)
	}
}

// obscures reports whether redaction finds fewer secrets in a function's result than in its arguments.
func (s *Secrets) obscures(args []any, result any) bool {
	if _, isTest := result.(bool); isTest || !s.Any() || len(s.values) > maxSearchedSecrets || s.bytes > maxSearchedBytes {
		return false
	}
	before, _ := s.countSecrets(args)
	if before == 0 {
		return false
	}
	after, allHidden := s.countSecrets(result)
	return after < before && !allHidden
}

func (s *Secrets) countSecrets(v any) (count int, allHidden bool) {
	allHidden = true
	for text := range scalars(v) {
		redacted := s.redactor.WholeValues(text)
		count, allHidden = count+strings.Count(redacted, redact.Mask), allHidden && redacted == redact.Mask
	}
	return count, allHidden
}
