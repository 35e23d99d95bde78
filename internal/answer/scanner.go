package answer

import "bytes"

// What the parts of a JSON text take in memory once it is decoded, in bytes. The figures cover
// both a map[string]any and Kubernetes' Go types, and a test compares them with the heap.
const (
	byteCost        = 2 // The text, and the strings that are copied from it.
	objectCost      = 384
	emptyMemberCost = 64 // An empty object that is a member's value. Managed fields consist of those.
	arrayCost       = 64
	elementCost     = 40
	memberCost      = 40
	levelCost       = 1 << 10 // The decoder's stack for one level of nesting.
	listItemCost    = 2 << 10 // An item of a typed list, such as a Pod, however empty it is.
)

// A scanner follows the structure of a JSON text that arrives in pieces, and estimates its cost. It validates nothing.
type scanner struct {
	// typed means that the text may be decoded into a typed list.
	typed bool

	size, cost        int
	depth, deepest    int
	inString, escaped bool
	// last and beforeLast are the latest two characters of the structure.
	last, beforeLast byte
}

// Cost estimates the memory that a JSON text takes together with its decoded form.
func Cost(text []byte) int {
	var s scanner
	s.scanAll(text)
	return s.cost
}

func (s *scanner) scanAll(piece []byte) {
	for len(piece) > 0 {
		n, _ := s.scan(piece)
		piece = piece[n:]
	}
}

// scan consumes piece up to the end of the outermost object, array or string, and reports whether it got there.
func (s *scanner) scan(piece []byte) (n int, ended bool) {
	for n < len(piece) && !ended {
		if s.inString {
			n += s.skipString(piece[n:])
			ended = !s.inString && s.depth <= 0
		} else {
			ended = s.step(piece[n])
			n++
		}
	}
	s.size += n
	s.cost += n * byteCost
	return n, ended
}

// step consumes a character outside of strings.
func (s *scanner) step(c byte) (ended bool) {
	switch c {
	case '"':
		s.inString = true
	case ',':
		s.cost += elementCost
	case ':':
		s.cost += memberCost
	case '{', '[':
		s.open(c)
	case '}', ']':
		if s.last == '{' && s.beforeLast == ':' {
			s.cost -= objectCost - emptyMemberCost
		}
		s.depth--
		ended = s.depth <= 0
	default:
		return false
	}
	s.last, s.beforeLast = c, s.last
	return ended
}

func (s *scanner) open(c byte) {
	switch {
	case c == '[':
		s.cost += arrayCost
	case s.typed && s.depth == 2 && s.last != ':':
		s.cost += listItemCost
	default:
		s.cost += objectCost
	}
	if s.depth++; s.depth > s.deepest {
		s.deepest = s.depth
		s.cost += levelCost
	}
}

// skipString consumes piece up to and including its first quote, which ends the string unless it is escaped.
func (s *scanner) skipString(piece []byte) int {
	text, _, quoted := bytes.Cut(piece, []byte{'"'})
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	if backslashes == len(text) && s.escaped {
		backslashes++
	}
	if s.escaped = backslashes%2 == 1; !quoted {
		return len(text)
	}
	s.inString, s.escaped = s.escaped, false
	return len(text) + 1
}
