package generated

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// A Generator serves one render, which may take several passes over the templates. It is not safe for concurrent use.
type Generator struct {
	// OnKey is called before a private key is made, which takes seconds, and OnSecret with the secret part of each value that is used.
	OnKey    func()
	OnSecret func(text string)

	stored State
	byCall map[Call]Value
	// fresh holds the values that no Secret has yet, so that each pass gets the same ones.
	fresh map[Call]string
	// assigned overrides the value of a call. displaced calls do not get their stored value.
	assigned  map[position]Value
	displaced map[Call]bool
	// confirmed are the calls whose stored value is live, and unrecoverable those whose live value is of no use.
	confirmed     map[Call]bool
	unrecoverable map[position]bool
	checksums     []Checksum
	clockShift    time.Duration

	pass
}

// A pass is what one execution of the templates has done.
type pass struct {
	calls  []*call
	called map[Call]*call
	frames []frame
	// needles are the parts of the calls' values, and what was derived from them.
	needles []needle
	bytes   int
	// unstable means that a random value or a lookup was used since the last checksum. unstableSums are the checksums that followed.
	unstable     bool
	unstableSums []string
	usedSums     []Checksum
	readClock    bool
	// void means that the pass was ended because a value has to be replaced.
	void bool
}

// A position identifies a call across the passes of one render, in which its arguments may differ.
type position struct {
	file, function, name string
	ordinal              int
}

type call struct {
	Value

	position position
	args     []any
	fresh    bool
	// label and shape are those of the field that it was first found in.
	label, shape string
	// placesBy holds its Places by their precision.
	placesBy [precisions][]string
}

// A frame counts the calls of a template file that is being executed.
type frame struct {
	file, version string
	ordinals      map[string]int
	nths          map[Call]int
}

// New returns a Generator that continues stored. unsaved is the result of an earlier render that was never stored.
// Its values are used in place of new ones, so that a preview stays the same.
func New(stored, unsaved State) *Generator {
	g := &Generator{
		OnKey: func() {}, OnSecret: func(string) {},
		stored: stored, byCall: map[Call]Value{}, fresh: map[Call]string{}, checksums: slices.Clone(stored.Checksums),
		assigned: map[position]Value{}, displaced: map[Call]bool{}, confirmed: map[Call]bool{}, unrecoverable: map[position]bool{},
	}
	storedTexts := map[string]bool{}
	for _, v := range stored.Values {
		g.byCall[v.Call], storedTexts[v.Text] = v, true
	}
	for _, v := range unsaved.Values {
		if !storedTexts[v.Text] {
			g.fresh[v.Call] = v.Text
		}
	}
	return g
}

// Begin starts a pass.
func (g *Generator) Begin() { g.pass = pass{called: map[Call]*call{}} }

// Void reports whether the pass must be repeated, whatever its result or error.
func (g *Generator) Void() bool { return g.void }

// Used reports whether the pass has depended on anything that another program would have made differently.
func (g *Generator) Used() bool { return len(g.calls)+len(g.unstableSums) > 0 || g.readClock }

// Enter says that a template file begins. A file that another includes, as for a checksum, gets the same values again.
// version changes with the chart's files.
func (g *Generator) Enter(file, version string) {
	if len(g.frames) == 0 {
		g.unstable = false
	}
	g.frames = append(g.frames, frame{file, version, map[string]int{}, map[Call]int{}})
}

// Leave says that the file of the last Enter has ended.
func (g *Generator) Leave() { g.frames = g.frames[:len(g.frames)-1] }

// NoteLookup says that a template has read the cluster.
func (g *Generator) NoteLookup() { g.unstable = true }

// resultOf returns the value of a chart's next call of a function. generate makes a new one.
func (g *Generator) resultOf(function string, args []any, generate func() (string, error)) (string, error) {
	f := g.frames[len(g.frames)-1]
	first := Call{File: f.file, Function: function, Args: digestOf(args...)}
	c := &call{Value: Value{Call: first, Version: f.version}, position: position{file: f.file, function: function, ordinal: f.ordinals[function]}, args: args}
	c.Nth = f.nths[first]
	f.ordinals[function]++
	f.nths[first]++
	return g.resolve(c, generate)
}

func (g *Generator) resolve(c *call, generate func() (string, error)) (text string, err error) {
	g.unstable = true
	if earlier := g.called[c.Call]; earlier != nil {
		return earlier.Text, nil
	}
	known, found := g.assigned[c.position]
	if !found && !g.displaced[c.Call] {
		known, found = g.byCall[c.Call]
	}
	if c.Key, c.Text, c.Places, c.fresh = known.Key, known.Text, known.Places, !found; c.fresh {
		if c.Text = g.fresh[c.Call]; c.Text == "" {
			if c.Text, err = generate(); err != nil {
				return "", err
			}
		}
		g.fresh[c.Call] = c.Text
	}
	if c.Text == "" {
		return "", nil
	}
	if g.bytes += c.size(); g.bytes > maxValueBytes || len(g.calls) == maxValues {
		return "", errTooMany
	}
	g.calls, g.called[c.Call] = append(g.calls, c), c
	for part, text := range c.parts() {
		g.needles = append(g.needles, needle{text: text, calls: []*call{c}, part: part})
	}
	g.OnSecret(c.secretPart())
	return c.Text, nil
}

const (
	passwordFunction  = "password"
	maxPasswordName   = 200
	maxPasswordLength = 4096
)

var passwordName = regexp.MustCompile(`^[-._a-zA-Z0-9]+$`)

// Password returns the password of a name. The length counts only when it is first made.
func (g *Generator) Password(name string, length int) (string, error) {
	if !passwordName.MatchString(name) || len(name) > maxPasswordName {
		return "", errors.Errorf("the name must be 1 to %d letters, digits, '-', '_' or '.'", maxPasswordName)
	}
	if length < 1 || length > maxPasswordLength {
		return "", errors.Errorf("the length must be from 1 to %d", maxPasswordLength)
	}
	c := &call{Value: Value{Call: Call{Function: passwordFunction, Args: name}}, position: position{function: passwordFunction, name: name}}
	return g.resolve(c, func() (string, error) { return invoke("randAlphaNum", []any{length}) })
}

// secretPart leaves out a certificate, and the user's name before a hash.
func (c *call) secretPart() string {
	secret := c.Text
	if kindOf(c.Function).isCertificate() {
		_, secret = splitCertificate(c.Text)
	} else if c.Function == "htpasswd" {
		secret = secret[strings.LastIndexByte(secret, ':')+1:]
	}
	return secret
}

// State returns what to store after the last pass. It keeps the values that the pass has not used, as far as they
// fit, because a part of a chart that is turned off and on again may find its data still there.
func (g *Generator) State() State {
	s := State{Serial: g.stored.Serial, Digest: g.stored.Digest, Checksums: g.usedSums}
	keys, places, bytes := map[string]bool{}, map[string]bool{}, g.bytes
	for _, c := range g.calls {
		if keys[c.Key] {
			c.Key = ""
		}
		keys[c.Key] = true
		for _, place := range c.Places {
			places[place] = true
		}
	}
	for _, v := range g.stored.Values {
		if keys[v.Key] || kindOf(v.Function).isDerived() || bytes+v.size() > maxValueBytes || len(s.Values)+len(g.calls) >= maxValues {
			continue
		}
		// Another value has taken its call or its place.
		if v.Places = slices.DeleteFunc(slices.Clone(v.Places), func(place string) bool { return places[place] }); g.called[v.Call] != nil {
			v.Nth = -1
		}
		if v.Nth >= 0 || len(v.Places) > 0 && v.Function != passwordFunction {
			s.Values, keys[v.Key], bytes = append(s.Values, v), true, bytes+v.size()
		}
	}
	for _, c := range g.calls {
		if c.Key == "" {
			c.Key = c.freeKey(keys)
		}
		s.Values = append(s.Values, c.Value)
	}
	s.seal()
	return s
}

var notInKeys = regexp.MustCompile(`^[^a-zA-Z0-9]+|[^-._a-zA-Z0-9]+`)

// freeKey takes a key that tells a user what the value is for.
func (c *call) freeKey(taken map[string]bool) string {
	const maxLength = 240
	name := c.label
	switch {
	case c.Function == passwordFunction:
		name = passwordFunction + "." + c.Args
	case name == "":
		name = path.Base(c.File) + "." + c.Function
	}
	name = strings.TrimLeft(notInKeys.ReplaceAllString(name, "-"), "-")
	name = name[:min(len(name), maxLength)]
	key := name
	for n := 2; taken[key]; n++ {
		key = fmt.Sprintf("%s.%d", name, n)
	}
	taken[key] = true
	return key
}

// An Expiry says when a generated certificate expires.
type Expiry struct {
	Key                 string
	NotBefore, NotAfter time.Time
}

// Expiries returns those of the pass's certificates, soonest first. Call it after State.
func (g *Generator) Expiries() []Expiry {
	var expiries []Expiry
	for _, c := range g.calls {
		if parsed := parseCertificate(c.Text); parsed != nil && kindOf(c.Function).isCertificate() {
			expiries = append(expiries, Expiry{c.Key, parsed.NotBefore, parsed.NotAfter})
		}
	}
	slices.SortStableFunc(expiries, func(a, b Expiry) int { return a.NotAfter.Compare(b.NotAfter) })
	return expiries
}
