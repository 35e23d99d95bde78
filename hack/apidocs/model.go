package main

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = extv1.JSONSchemaProps

// standardFields are the same in every Kubernetes object, so the reference leaves them out.
var standardFields = []string{"apiVersion", "kind", "metadata"}

// ownDescriptions replace those of Crossplane's common fields, which speak of its internals and link to its design papers.
var ownDescriptions = map[string]string{
	"ManagedResourceSpec.writeConnectionSecretToRef": "Names the Secret, in the resource's namespace, in which it publishes its kubeconfig.",
	"ManagedResourceSpec.providerConfigRef":          "Names the provider config that holds the credentials for the resource's backend.",
	"ManagedResourceSpec.managementPolicies":         "Lists what the provider may do for the resource. The list must include Observe, or be empty to pause the resource.",
}

// A model holds the API's kinds, and each of their structures once.
type model struct {
	kinds      []kind
	structures map[reflect.Type]*structure
}

type kind struct {
	name, description string
	namespaced        bool
	root              *structure
}

// A structure is a Go struct with its schema.
type structure struct {
	name     string
	fields   []field
	embedded []*structure
	// rules has the messages of the validation rules that hold wherever the structure is used.
	rules []string
	// uses counts the fields and structures that refer to it.
	uses int
}

type field struct {
	name     string
	required bool
	schema   *schema
	// structure describes the field's value or, for a list or a map, its elements. It is nil for other types.
	structure *structure
}

func (s *structure) shared() bool { return s.uses > 1 }

func (m *model) addKind(crd *extv1.CustomResourceDefinition, goType reflect.Type) error {
	if goType == nil {
		return errors.Errorf("no Go type is registered for the kind %s", crd.Spec.Names.Kind)
	}
	if len(crd.Spec.Versions) != 1 {
		return errors.Errorf("it has %d versions, and the page has room for one", len(crd.Spec.Versions))
	}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.DeepCopy()
	for _, name := range standardFields {
		delete(root.Properties, name)
	}
	described, err := m.use(goType, root)
	m.kinds = append(m.kinds, kind{crd.Spec.Names.Kind, root.Description, crd.Spec.Scope == extv1.NamespaceScoped, described})
	return err
}

// use returns the structure of a Go type, and records one more use of it.
func (m *model) use(goType reflect.Type, s *schema) (*structure, error) {
	names := jsonNames(goType)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !slices.Contains(names, name) {
			return nil, errors.Errorf("the type %s has no field %s", goType.Name(), name)
		}
	}
	if known := m.structures[goType]; known != nil {
		known.uses++
		known.rules = slices.DeleteFunc(known.rules, func(rule string) bool { return !slices.Contains(ruleMessages(s), rule) })
		return known, nil
	}
	if m.structures == nil {
		m.structures = map[reflect.Type]*structure{}
	}
	described := &structure{name: goType.Name(), rules: ruleMessages(s), uses: 1}
	m.structures[goType] = described
	for member := range goType.Fields() {
		if err := m.addMember(described, member, s); err != nil {
			return nil, err
		}
	}
	return described, nil
}

func (m *model) addMember(parent *structure, member reflect.StructField, s *schema) (err error) {
	name := jsonName(member)
	if name == "" && member.Anonymous {
		// The schema does not say which of its rules an embedded struct has brought, so they stay with the parent.
		part := &schema{Properties: maps.Clone(s.Properties), Required: s.Required}
		names := jsonNames(member.Type)
		maps.DeleteFunc(part.Properties, func(name string, _ schema) bool { return !slices.Contains(names, name) })
		if len(part.Properties) == 0 {
			return nil
		}
		embedded, err := m.use(member.Type, part)
		parent.embedded = append(parent.embedded, embedded)
		return err
	}
	property, found := s.Properties[name]
	if !found {
		if name == "" || slices.Contains(standardFields, name) {
			return nil
		}
		return errors.Errorf("the schema lacks the field %s of the type %s", name, parent.name)
	}
	property.Description = cmp.Or(ownDescriptions[parent.name+"."+name], property.Description)
	f := field{name: name, required: slices.Contains(s.Required, name), schema: &property}
	if value := innermost(&property); len(value.Properties) > 0 {
		f.structure, err = m.use(elementType(member.Type), value)
	}
	parent.fields = append(parent.fields, f)
	return err
}

func jsonName(member reflect.StructField) string {
	name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
	return name
}

// jsonNames includes the fields of embedded structs.
func jsonNames(goType reflect.Type) (names []string) {
	for member := range goType.Fields() {
		if name := jsonName(member); name == "" && member.Anonymous {
			names = append(names, jsonNames(member.Type)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

func elementType(goType reflect.Type) reflect.Type {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, goType.Kind()) {
		goType = goType.Elem()
	}
	return goType
}

// element returns the schema of a list's items or a map's values, or nil.
func element(s *schema) *schema {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	default:
		return nil
	}
}

func innermost(s *schema) *schema {
	for element(s) != nil {
		s = element(s)
	}
	return s
}
