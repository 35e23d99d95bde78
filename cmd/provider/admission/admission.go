// Package admission defaults and validates a resource as an API server would, by the CRDs that the binary embeds.
// Its errors name each field that is wrong, and quote no value, as an address may hold a password.
package admission

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/santhosh-tekuri/jsonschema/v6"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/admission/rule"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	providerpackage "github.com/providerclusters/provider-clusters/package"
)

const maxListedProblems = 10

type schema = apiextensionsv1.JSONSchemaProps

// A CRD admits the resources of one kind.
type CRD struct {
	root     *schema
	keywords *jsonschema.Schema
	rules    map[string]rule.Rule
}

// Load reads the embedded CRD of a kind. It fails if that has a rule which package rule cannot evaluate.
func Load(kind string) (*CRD, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	text, err := providerpackage.CRDs.ReadFile("crds/" + v1alpha1.Group + "_" + strings.ToLower(kind) + "s.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &definition)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the CRD of %s", kind)
	}
	crd := &CRD{root: definition.Spec.Versions[0].Schema.OpenAPIV3Schema, rules: map[string]rule.Rule{}}
	if err = crd.compileRules(crd.root); err == nil {
		crd.keywords, err = compileKeywords(crd.root)
	}
	return crd, errors.Wrapf(err, "cannot use the CRD of %s", kind)
}

func (c *CRD) compileRules(s *schema) (err error) {
	for _, validation := range s.XValidations {
		if c.rules[validation.Rule], err = rule.Compile(validation.Rule); err != nil {
			return err
		}
	}
	children := slices.Collect(maps.Values(s.Properties))
	if s.Items != nil {
		children = append(children, *s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		children = append(children, *s.AdditionalProperties.Schema)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		err = c.compileRules(&children[i])
	}
	return err
}

// Admit returns the JSON of a resource with its defaults and without a status. old is that of the stored resource, or nil for a new one.
func (c *CRD) Admit(resource, old []byte) ([]byte, error) {
	var fields, oldFields map[string]any
	if err := json.Unmarshal(resource, &fields); err != nil {
		return nil, errors.Wrap(err, "cannot decode the resource")
	}
	if err := json.Unmarshal(old, &oldFields); old != nil && err != nil {
		return nil, errors.Wrap(err, "cannot decode the stored resource")
	}
	var problems []string
	normalize := func(n node) { problems = append(problems, n.normalize()...) }
	walk(node{c.root, "", fields, nil}, normalize)
	// The API server drops a status, but refuses its unknown fields first.
	walk(node{new(c.root.Properties["status"]), "status", fields["status"], nil}, normalize)
	delete(fields, "status")
	if problems = append(problems, checkKeywords(c.keywords, fields)...); len(problems) == 0 {
		// Rules rely on the types being right.
		walk(node{c.root, "", fields, oldFields}, func(n node) { problems = slices.Concat(problems, c.checkRules(n), n.checkDuplicates()) })
	}
	if len(problems) > 0 {
		return nil, errors.New(abbreviate.Clauses(problems, maxListedProblems))
	}
	// fields has rounded the integers that do not fit in 64 bits, which values may hold.
	exact, err := jsontree.Decode(resource)
	if err != nil {
		return nil, errors.Wrap(err, "cannot decode the resource")
	}
	walk(node{c.root, "", exact, nil}, func(n node) { n.normalize() })
	delete(exact, "status")
	admitted, err := json.Marshal(exact)
	return admitted, errors.Wrap(err, "cannot encode the resource")
}

// A node is a value with its schema. old is the stored value at its path, or nil.
type node struct {
	schema     *schema
	path       string
	value, old any
}

// walk visits a node before its children, so visit may add and remove fields.
func walk(n node, visit func(node)) {
	visit(n)
	switch value := n.value.(type) {
	case map[string]any:
		old, _ := n.old.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if field := n.fieldSchema(name); field != nil && (n.path != "" || name != "metadata" && name != "status") {
				walk(node{field, join(n.path, name), value[name], old[name]}, visit)
			}
		}
	case []any:
		for i := 0; i < len(value) && n.schema.Items != nil; i++ {
			walk(node{n.schema.Items.Schema, fmt.Sprintf("%s[%d]", n.path, i), value[i], nil}, visit)
		}
	}
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

func problemAt(path, message string) string { return strings.TrimPrefix(path+": "+message, ": ") }

func (n node) fieldSchema(name string) *schema {
	if field, known := n.schema.Properties[name]; known {
		return &field
	}
	if n.schema.AdditionalProperties != nil {
		return n.schema.AdditionalProperties.Schema
	}
	return nil
}

// normalize drops an object's nulls and sets its defaults. It returns a problem for each unknown field.
func (n node) normalize() (problems []string) {
	fields, isObject := n.value.(map[string]any)
	if !isObject || n.schema.Type != "object" {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch field := n.fieldSchema(name); {
		case field == nil && !ptr.Deref(n.schema.XPreserveUnknownFields, false):
			problems = append(problems, fmt.Sprintf("unknown field %q", join(n.path, name)))
		case field != nil && fields[name] == nil && !field.Nullable:
			delete(fields, name)
		}
	}
	for name, field := range n.schema.Properties {
		var value any
		if _, set := fields[name]; !set && field.Default != nil && json.Unmarshal(field.Default.Raw, &value) == nil {
			fields[name] = value
		}
	}
	return problems
}

func (c *CRD) checkRules(n node) (problems []string) {
	for _, validation := range n.schema.XValidations {
		if r := c.rules[validation.Rule]; (!r.Transition || n.old != nil) && !r.Holds(n.value, n.old) {
			problems = append(problems, problemAt(n.path, validation.Message))
		}
	}
	return problems
}

// checkDuplicates is for a list of the type set or map.
func (n node) checkDuplicates() (problems []string) {
	items, _ := n.value.([]any)
	if ptr.Deref(n.schema.XListType, "atomic") == "atomic" {
		return nil
	}
	var seen []any
	for i, identity := range items {
		if fields, isObject := identity.(map[string]any); isObject && len(n.schema.XListMapKeys) > 0 {
			keys := map[string]any{}
			for _, key := range n.schema.XListMapKeys {
				keys[key] = fields[key]
			}
			identity = keys
		}
		if slices.ContainsFunc(seen, func(other any) bool { return reflect.DeepEqual(identity, other) }) {
			problems = append(problems, fmt.Sprintf("%s[%d]: repeats an earlier entry", n.path, i))
		}
		seen = append(seen, identity)
	}
	return problems
}
