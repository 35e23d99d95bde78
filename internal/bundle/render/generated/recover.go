package generated

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// minChecksum is the length of the shortest part of a checksum that is recognised in an annotation.
const minChecksum = 8

var podAnnotations = jsontree.Dotted("spec.template.metadata.annotations")

// A LiveFunc returns an object as it is on the cluster, or nil.
type LiveFunc func(*Object) map[string]any

// Recover reads the pass's new values back from the live objects, and with stored the others too.
// It reports whether it has assigned any, so that another pass is needed.
func (g *Generator) Recover(objects []*Object, live LiveFunc, stored bool) (again bool) {
	wanted := func(c *call) bool {
		_, settled := g.assigned[c.position]
		return (c.fresh || stored && !settled) && !g.unrecoverable[c.position]
	}
	found, printed := map[*call][2]string{}, map[*call][2]bool{}
	for _, f := range find(objects, slices.DeleteFunc(slices.Clone(g.needles), func(n needle) bool { return n.derived })) {
		if !slices.ContainsFunc(f.matches, func(m match) bool { return wanted(m.calls[0]) }) {
			continue
		}
		texts := f.valuesIn(live(f.object))
		for i, m := range f.matches {
			c := m.calls[0]
			parts, isPrinted := found[c], printed[c]
			if isPrinted[m.part] = true; texts != nil && parts[m.part] == "" {
				parts[m.part] = texts[i]
			}
			found[c], printed[c] = parts, isPrinted
		}
	}
	for _, c := range g.calls {
		parts := found[c]
		if !wanted(c) || parts[0] == "" || printed[c][1] && parts[1] == "" {
			continue
		}
		if text := c.storedForm(parts); !c.fresh && parts[0] == c.parts()[0] {
			g.confirmed[c.Call] = true
		} else if c.couldHaveMade(text) {
			g.assigned[c.position], again = Value{Key: c.Key, Text: text}, true
		}
	}
	return again
}

// StateWithRecovered returns the stored state with what the last pass has got from live objects, for a pass that is not applied.
// It replaces no value of the pass of applied.
func (g *Generator) StateWithRecovered(applied *Generator) State {
	s := g.stored
	s.Values = slices.Clone(s.Values)
	keys, bytes := map[string]bool{}, 0
	for _, v := range s.Values {
		keys[v.Key], bytes = true, bytes+v.size()
	}
	for _, c := range g.calls {
		_, recovered := g.assigned[c.position]
		if !recovered || kindOf(c.Function).isDerived() || slices.ContainsFunc(s.Values, func(v Value) bool { return v.Text == c.Text }) {
			continue
		}
		if bytes += c.size(); bytes > maxValueBytes || len(s.Values) == maxValues {
			break
		}
		if i := slices.IndexFunc(s.Values, func(v Value) bool { return v.Key == c.Key }); i >= 0 && !slices.ContainsFunc(applied.calls, func(used *call) bool { return used.Key == c.Key }) {
			s.Values[i] = c.Value
			continue
		}
		if c.Key = c.freeKey(keys); slices.ContainsFunc(s.Values, func(v Value) bool { return v.Call == c.Call }) {
			c.Nth = -1
		}
		s.Values = append(s.Values, c.Value)
	}
	s.seal()
	return s
}

// valuesIn returns what the live object has in place of each match, or nil if the text around them differs.
func (f *field) valuesIn(live map[string]any) []string {
	rest, ok := f.textIn(live)
	if ok {
		rest, ok = strings.CutPrefix(rest, f.text[:f.matches[0].start])
	}
	values := make([]string, len(f.matches))
	for i, m := range f.matches {
		switch last := i == len(f.matches)-1; {
		case !ok:
			return nil
		case last:
			values[i], ok = strings.CutSuffix(rest, f.text[m.end:])
		case f.matches[i+1].start > m.end:
			values[i], rest, ok = cutAfter(rest, f.text[m.end:f.matches[i+1].start], m.end-m.start)
		default:
			ok = len(rest) >= m.end-m.start
			values[i], rest = rest[:min(m.end-m.start, len(rest))], rest[min(m.end-m.start, len(rest)):]
		}
		// Within a longer text, other lines are no part of a value.
		isWhole := m.start == 0 && m.end == len(f.text)
		ok = ok && (isWhole || strings.Contains(values[i], "\n") == strings.Contains(f.text[m.start:m.end], "\n"))
	}
	if !ok {
		return nil
	}
	return values
}

// cutAfter is strings.Cut for a value that may itself hold the separator. It prefers one of the expected length, and ends PEM at its last line.
func cutAfter(text, separator string, length int) (before, after string, found bool) {
	if end := strings.Index(text, "-----END "); end >= 0 && strings.HasPrefix(text, "-----BEGIN ") {
		length = len(text) - len(strings.TrimLeft(text[end:], "- ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	}
	if len(text) >= length && strings.HasPrefix(text[length:], separator) {
		return text[:length], text[length+len(separator):], true
	}
	return strings.Cut(text, separator)
}

func (c *call) storedForm(parts [2]string) string {
	if k := kindOf(c.Function); !k.isCertificate() && k != privateKey {
		return parts[0]
	}
	return strings.TrimSpace(parts[0]+"\n"+parts[1]) + "\n"
}

// couldHaveMade reports whether text fits the call's arguments. If it does not, the user has changed what it is made from.
func (c *call) couldHaveMade(text string) bool {
	switch k := kindOf(c.Function); {
	case k.isCertificate():
		return c.couldHaveIssued(text)
	case k == privateKey:
		block, _ := pem.Decode([]byte(text))
		return block != nil
	case k == randomNumber:
		_, err := strconv.Atoi(text)
		return err == nil
	case k != salted:
		return true
	}
	first, last := fmt.Sprint(c.args[0]), fmt.Sprint(c.args[len(c.args)-1])
	switch c.Function {
	case "encryptAES":
		return decryptsTo(first, text, last)
	case "shuffle":
		return slices.Equal(slices.Sorted(slices.Values([]rune(text))), slices.Sorted(slices.Values([]rune(first))))
	case "htpasswd":
		text = strings.TrimPrefix(text, first+":")
	}
	return bcrypt.CompareHashAndPassword([]byte(text), []byte(last)) == nil
}

func decryptsTo(password, encrypted, plain string) (ok bool) {
	defer func() { _ = recover() }() // Sprig panics on a text that is too short.
	decrypted, err := invoke("decryptAES", []any{password, encrypted})
	return err == nil && decrypted == plain
}

func (c *call) couldHaveIssued(text string) bool {
	certificate, key := splitCertificate(text)
	live, wanted := parseCertificate(certificate), parseCertificate(c.Text)
	if live == nil || wanted == nil {
		return false
	}
	if _, err := tls.X509KeyPair([]byte(certificate), []byte(key)); err != nil && key != "" {
		return false
	}
	return live.Subject.CommonName == wanted.Subject.CommonName && slices.Equal(live.DNSNames, wanted.DNSNames) &&
		fmt.Sprint(live.IPAddresses) == fmt.Sprint(wanted.IPAddresses)
}

// AdoptChecksums makes pod annotations keep their live checksums, if those were made from other random values or lookups
// than the objects were, as Helm's are. It does so only if no ConfigMap or Secret changes, so no needed restart is lost.
func (g *Generator) AdoptChecksums(objects []*Object, live LiveFunc) (again bool) {
	var adopted []Checksum
	for _, o := range objects {
		for key, value := range jsontree.GetAs[jsontree.Object](o.Fields, podAnnotations...) {
			rendered, _ := value.(string)
			if len(rendered) < minChecksum || !slices.ContainsFunc(g.unstableSums, func(sum string) bool { return strings.HasPrefix(sum, rendered) }) {
				continue
			}
			if current := jsontree.GetAs[string](live(o), podAnnotations.Join(key)...); current != rendered && len(current) == len(rendered) {
				adopted = append(adopted, Checksum{digestOf(placeOf(o, nil), key), rendered, current})
			}
		}
	}
	if len(adopted) == 0 || slices.ContainsFunc(objects, func(o *Object) bool { return changesConfiguration(o, live) }) {
		return false
	}
	g.checksums = append(adopted, g.checksums...)
	return true
}

func changesConfiguration(o *Object, live LiveFunc) bool {
	if o.APIVersion != "v1" || o.Kind != "Secret" && o.Kind != "ConfigMap" {
		return false
	}
	current := live(o)
	for _, section := range []string{"data", "binaryData"} {
		for key, value := range jsontree.GetAs[jsontree.Object](o.Fields, section) {
			if value != nil && !reflect.DeepEqual(value, jsontree.Get(current, section, key)) {
				return true
			}
		}
	}
	return false
}

// KeepChecksums gives a rendered object the checksums that were adopted for it, for as long as its own stay the same.
func (g *Generator) KeepChecksums(o *Object) {
	if len(g.checksums) == 0 {
		return
	}
	annotations := jsontree.GetAs[jsontree.Object](o.Fields, podAnnotations...)
	for _, adopted := range g.checksums {
		for key, value := range annotations {
			if value == adopted.Rendered && digestOf(placeOf(o, nil), key) == adopted.Place {
				annotations[key], g.usedSums = adopted.Live, append(g.usedSums, adopted)
			}
		}
	}
}

// Perturb makes the next pass use other new values, so that the objects which depend on them differ. With stored it does
// the same to the stored values that Recover has not found live, and with clock to the time.
// It reports whether there is anything to change. The Generator is of no other use afterwards.
func (g *Generator) Perturb(stored, clock bool) (changed bool) {
	if g.fresh = map[Call]string{}; clock {
		g.clockShift, changed = time.Second, g.readClock
	}
	for _, c := range g.calls {
		if _, settled := g.assigned[c.position]; c.fresh || stored && !settled && !g.confirmed[c.Call] {
			g.displaced[c.Call], changed = true, true
		}
	}
	return changed
}

// Overwrites reports whether a render would change a live field that depends on what perturbed has changed. A new field overwrites nothing.
func Overwrites(rendered, perturbed, live any) bool {
	switch rendered := rendered.(type) {
	case map[string]any:
		perturbedFields, _ := perturbed.(map[string]any)
		liveFields, _ := live.(map[string]any)
		for key, value := range rendered {
			if Overwrites(value, perturbedFields[key], liveFields[key]) {
				return true
			}
		}
		return false
	case []any:
		for i, item := range rendered {
			s := stepTo(item, i)
			if Overwrites(item, s.follow(perturbed), s.follow(live)) {
				return true
			}
		}
		return false
	}
	return live != nil && rendered != perturbed && fmt.Sprint(rendered) != fmt.Sprint(live)
}
