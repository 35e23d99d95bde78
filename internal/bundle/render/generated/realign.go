package generated

import "slices"

// maxPlaces is how many places of each precision a value keeps.
var maxPlaces = [precisions]int{4, 2, 2}

// rank orders the ways in which a value can be printed, with the most telling first.
func rank(f *field, m match) int {
	switch {
	case !m.derived:
		return 0
	case len(m.calls) > 1:
		return 3
	case f.object.Kind == "Secret":
		return 1
	}
	return 2
}

// locate sets the places, labels and shapes of the pass's values.
func (g *Generator) locate(objects []*Object) {
	ranks := map[*call]int{}
	for _, f := range find(objects, g.needles) {
		for i, at := range f.places() {
			m := f.matches[i]
			for nth, c := range m.calls {
				if best, found := ranks[c]; !found || rank(f, m) < best {
					ranks[c], c.placesBy, c.label, c.shape = rank(f, m), [precisions][]string{}, f.label(), at.shape
				}
				switch {
				case rank(f, m) > ranks[c]:
				case len(m.calls) > 1:
					c.addPlace([precisions]string{digestOf(at.digests[0], nth)})
				default:
					c.addPlace(at.digests)
				}
			}
		}
	}
	for _, c := range g.calls {
		c.Places = slices.Concat(c.placesBy[:]...)
	}
}

func (c *call) addPlace(digests [precisions]string) {
	for precision, digest := range digests {
		if digest != "" && len(c.placesBy[precision]) < maxPlaces[precision] {
			c.placesBy[precision] = append(c.placesBy[precision], digest)
		}
	}
}

// Realign notes where the pass's values were written. If a field has not got the stored value that it had before,
// because calls were added or moved, it assigns that value and reports that another pass is needed.
func (g *Generator) Realign(objects []*Object) (again bool) {
	if len(g.calls) == 0 {
		return false
	}
	g.locate(objects)
	taken, placed, loops := map[string]bool{}, map[*call]bool{}, map[loop]bool{}
	for _, c := range g.calls {
		if _, settled := g.assigned[c.position]; settled || g.unrecoverable[c.position] || c.Function == passwordFunction {
			taken[c.Key], placed[c], loops[c.loop()] = true, true, true
		}
	}
	for precision := range precisions {
		for _, c := range g.calls {
			if placed[c] {
				continue
			}
			// Two calls may share a value that a chart once wrote to both their fields. A loose place is no such evidence.
			v, found := g.storedAt(c, c.placesBy[precision])
			if !found || precision > 0 && taken[v.Key] {
				continue
			}
			if taken[v.Key], placed[c], loops[c.loop()] = true, true, true; v.Key != c.Key {
				g.assigned[c.position], again = v, true
			}
		}
	}
	for _, c := range g.calls {
		if !placed[c] && !c.fresh && (taken[c.Key] || loops[c.loop()] && c.hasLeft(g.byCall[c.Call])) {
			g.displaced[c.Call], again = true, true
		}
	}
	return again
}

// A loop is the calls that fill the same field of several objects or entries, such as the password of each user.
type loop struct{ file, function, args, shape string }

func (c *call) loop() loop { return loop{c.File, c.Function, c.Args, c.shape} }

// hasLeft reports whether the same chart now writes a stored value to another place. After a change of the chart that may be a new name for the old one.
func (c *call) hasLeft(stored Value) bool {
	return len(c.Places) > 0 && len(stored.Places) > 0 && c.Version == stored.Version
}

// storedAt returns the stored value that was written to the first of some places that had one.
func (g *Generator) storedAt(c *call, places []string) (Value, bool) {
	own := g.byCall[c.Call]
	for _, place := range places {
		if !c.fresh && slices.Contains(own.Places, place) {
			return own, true
		}
		if i := slices.IndexFunc(g.stored.Values, func(v Value) bool { return slices.Contains(v.Places, place) && c.accepts(v) }); i >= 0 {
			return g.stored.Values[i], true
		}
	}
	return Value{}, false
}

// accepts reports whether the call may give another call's value. A password stays even if a chart now wants a longer one.
func (c *call) accepts(v Value) bool {
	if kindOf(c.Function) == randomText {
		return kindOf(v.Function) == randomText && v.Function != passwordFunction
	}
	return c.Function == v.Function && c.Args == v.Args
}
