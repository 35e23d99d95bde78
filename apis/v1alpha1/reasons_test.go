package v1alpha1

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// declaredReasons returns the value of every constant whose name starts with Reason.
func declaredReasons(t *testing.T) (reasons []string) {
	t.Helper()
	files, _ := filepath.Glob("*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || !strings.HasPrefix(spec.Names[0].Name, "Reason") {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
				reason, _ := strconv.Unquote(literal.Value)
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

func TestTroubleshootingHasEveryReason(t *testing.T) {
	page, err := os.ReadFile("../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	var firstCells strings.Builder
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			firstCells.WriteString(cells[1])
		}
	}
	reasons := declaredReasons(t)
	if len(reasons) == 0 {
		t.Fatal("No reason was found")
	}
	for _, reason := range reasons {
		if !strings.Contains(firstCells.String(), "`"+reason+"`") {
			t.Errorf("docs/troubleshooting.md needs a row for %s", reason)
		}
	}
}
