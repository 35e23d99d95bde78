package faultproxy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// A Match selects requests. The zero value selects all.
type Match struct {
	Method string
	// Path must be part of the request's path.
	Path string
	// Writes leaves out reads and dry runs.
	Writes bool
	// When is an additional condition.
	When func(*http.Request) bool
	// Skip lets this many matching requests pass first.
	Skip int64
	// Times ends the rule after this many faults; 0 means never.
	Times int64
}

func (m Match) matches(r *http.Request) bool {
	write := r.Method != http.MethodGet && r.Method != http.MethodHead && !r.URL.Query().Has("dryRun")
	return (m.Method == "" || m.Method == r.Method) && strings.Contains(r.URL.Path, m.Path) &&
		(write || !m.Writes) && (m.When == nil || m.When(r))
}

// A Rule is an injected fault.
type Rule struct {
	proxy   *Proxy
	match   Match
	fault   Fault
	seen    atomic.Int64
	hits    atomic.Int64
	removed chan struct{}
}

// Inject makes fault handle the matching requests. If several rules match, the oldest wins.
func (p *Proxy) Inject(m Match, fault Fault) *Rule {
	rule := &Rule{proxy: p, match: m, fault: fault, removed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, rule)
	return rule
}

// Hits returns how many requests the fault has handled.
func (r *Rule) Hits() int { return int(r.hits.Load()) }

// Remove ends the rule, and aborts the requests that it keeps hanging.
func (r *Rule) Remove() {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	if i := slices.Index(r.proxy.rules, r); i >= 0 {
		r.proxy.rules = slices.Delete(r.proxy.rules, i, i+1)
		close(r.removed)
	}
}

// takes counts a matching request, and reports whether Skip and Times let the fault handle it.
func (r *Rule) takes(req *http.Request) bool {
	if !r.match.matches(req) {
		return false
	}
	n := r.seen.Add(1) - r.match.Skip
	return n > 0 && (r.match.Times == 0 || n <= r.match.Times)
}

type removedKey struct{}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	rules := slices.Clone(p.rules)
	p.mu.Unlock()
	for _, rule := range rules {
		if rule.takes(r) {
			rule.hits.Add(1)
			rule.fault(w, r.WithContext(context.WithValue(r.Context(), removedKey{}, rule.removed)), p.forward)
			return
		}
	}
	p.forward.ServeHTTP(w, r)
}
