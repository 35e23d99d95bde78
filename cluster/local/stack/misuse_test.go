package stack

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A test that compares one of these results with zero would otherwise always pass.
func TestMisuseDoesNotReadAsZero(t *testing.T) {
	object := Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"text": "3"}}}
	for name, misuse := range map[string]func(){
		"UnknownVerb": func() { Requests{}.Verb("put") },
		"IntOfString": func() { object.Int("text") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("want a panic")
				}
			}()
			misuse()
		})
	}
	if got := object.Int("absent"); got != 0 {
		t.Errorf("An absent field reads as %d, want 0", got)
	}
}
