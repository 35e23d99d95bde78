package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// compileKeywords reads a CRD's schema as the JSON Schema that it derives from. Helm links this validator in already.
func compileKeywords(root *schema) (*jsonschema.Schema, error) {
	const url = "urn:crd"
	encoded, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	if err := compiler.AddResource(url, decoded); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// checkKeywords returns, sorted, what is wrong with the types, required fields, enums, patterns and bounds.
func checkKeywords(keywords *jsonschema.Schema, resource map[string]any) (problems []string) {
	var queue []*jsonschema.ValidationError
	if failure := (*jsonschema.ValidationError)(nil); errors.As(keywords.Validate(resource), &failure) {
		queue = append(queue, failure)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if _, isIntOrString := queue[0].ErrorKind.(*kind.AnyOf); len(queue[0].Causes) > 0 && !isIntOrString {
			queue = append(queue, queue[0].Causes...)
			continue
		}
		problems = append(problems, problemAt(pathOf(resource, queue[0].InstanceLocation), describe(queue[0].ErrorKind)))
	}
	slices.Sort(problems)
	return problems
}

func pathOf(value any, steps []string) (path string) {
	for _, step := range steps {
		switch parent := value.(type) {
		case map[string]any:
			path, value = join(path, step), parent[step]
		case []any:
			var index int
			_, _ = fmt.Sscan(step, &index) // The validator has written it.
			path, value = path+"["+step+"]", parent[index]
		}
	}
	return path
}

func describe(problem jsonschema.ErrorKind) string {
	switch p := problem.(type) {
	case *kind.Type:
		return "must be of the type " + strings.Join(p.Want, " or ") + ", not " + p.Got
	case *kind.AnyOf:
		return "must be an integer or a string"
	case *kind.Required:
		return "set " + strings.Join(p.Missing, " and ")
	case *kind.Enum:
		return "must be one of " + strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Want), "[]"), " ", ", ")
	case *kind.Pattern:
		return "must match " + p.Want
	case *kind.MinLength:
		return fmt.Sprintf("its length must be at least %d", p.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("its length must be at most %d", p.Want)
	case *kind.Minimum:
		return "must be at least " + p.Want.RatString()
	case *kind.Maximum:
		return "must be at most " + p.Want.RatString()
	}
	return problem.LocalizedString(message.NewPrinter(language.English))
}
