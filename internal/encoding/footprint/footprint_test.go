package footprint

import (
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func countNodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countNodes(child)
	}
	return count
}

func FuzzEstimateIsNeverFarTooLow(f *testing.F) {
	for _, form := range [][3]string{
		{"[", "a,", "]"}, {"{", "a,", "}"}, {"[", `"a":b,`, "]"}, {"[", "{},", "]"}, {"", "-\n", ""}, {"", "- ", "a"},
		{"", "a:\n", ""}, {"", "?\n", ""}, {"", "-\u0085", ""}, {"", "-\r", ""}, {"[", "? ,", "]"},
	} {
		f.Add(form[0] + strings.Repeat(form[1], 100) + form[2])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var root yaml.Node
		if strings.Contains(text, "\x00") || yaml.Unmarshal([]byte(text), &root) != nil {
			return
		}
		if nodes, estimate := countNodes(&root), Estimate([]byte(text)); nodes > 2*estimate.Values {
			t.Errorf("%q has %d nodes, and the estimate is %d", text, nodes, estimate.Values)
		}
	})
}

func TestExpanded(t *testing.T) {
	limit := Size{Values: 100, Bytes: 100}
	for text, exceeds := range map[string]bool{
		"[&a x, *a, *a]": false,
		"[&a [x,x,x,x,x], &b [*a,*a,*a,*a,*a], [*b,*b,*b,*b,*b]]": true,
		"[&a " + strings.Repeat("x", 40) + ", *a, *a]":            true,
		"&a [*a]": true,
	} {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(text), &root); err != nil {
			t.Fatal(err)
		}
		if got := Expanded(&root, limit); got.Exceeds(limit) != exceeds {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestOnlyCostlyDocumentsWait(t *testing.T) {
	huge, admitted := Size{Values: 1 << 20}, make(chan struct{})
	done := Admit(huge)
	go func() {
		defer Admit(huge)()
		close(admitted)
	}()
	Admit(Size{Values: 100, Bytes: 10 << 10})()
	select {
	case <-admitted:
		t.Error("two huge documents were admitted at once")
	case <-time.After(20 * time.Millisecond):
	}
	done()
	<-admitted
}
