package providerpackage

import (
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensions.JSONSchemaProps

func eachCRD(t *testing.T, check func(*testing.T, apiextensions.CustomResourceDefinitionSpec, schema)) {
	t.Helper()
	files, err := fs.Glob(CRDs, "crds/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("cannot list the CRDs: %v", err)
	}
	for _, file := range files {
		text, err := CRDs.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var crd apiextensions.CustomResourceDefinition
		if err := yaml.UnmarshalStrict(text, &crd); err != nil {
			t.Fatal(err)
		}
		t.Run(crd.Spec.Names.Kind, func(t *testing.T) { check(t, crd.Spec, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema) })
	}
}

func undocumented(path string, s schema) (paths []string) {
	if s.Items != nil {
		return undocumented(path+"[]", *s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		return undocumented(path+".*", *s.AdditionalProperties.Schema)
	}
	for name, field := range s.Properties {
		// The API server supplies the description of metadata.
		if field.Description == "" && path+name != "metadata" {
			paths = append(paths, path+"."+name)
		}
		paths = append(paths, undocumented(path+"."+name, field)...)
	}
	return paths
}

func TestKubectlExplainsEveryField(t *testing.T) {
	eachCRD(t, func(t *testing.T, _ apiextensions.CustomResourceDefinitionSpec, root schema) {
		t.Helper()
		if root.Description == "" {
			t.Error("The kind has no description")
		}
		for _, path := range undocumented("", root) {
			t.Errorf("%s has no description", path)
		}
	})
}

// unbounded returns the fields that accept a value which their format's Go type does not hold. The isolation
// suite checks the same against the Go types themselves, on a real API server.
func unbounded(path string, s schema) (paths []string) {
	holdsInt32 := s.Minimum != nil && *s.Minimum >= math.MinInt32 && s.Maximum != nil && *s.Maximum <= math.MaxInt32
	switch {
	case s.Format == "int32" && !holdsInt32, s.Format == "date-time" && s.Pattern == "", s.XIntOrString && len(s.XValidations) == 0:
		return []string{path}
	case s.Items != nil:
		return unbounded(path+"[]", *s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return unbounded(path+".*", *s.AdditionalProperties.Schema)
	}
	for name, field := range s.Properties {
		paths = append(paths, unbounded(path+"."+name, field)...)
	}
	return paths
}

func TestNumbersAndTimesAreBounded(t *testing.T) {
	eachCRD(t, func(t *testing.T, _ apiextensions.CustomResourceDefinitionSpec, root schema) {
		t.Helper()
		for _, path := range unbounded("", root) {
			t.Errorf("%s accepts values that cannot be decoded", path)
		}
	})
}

var subscript = regexp.MustCompile(`\[.*?\]`)

// The API server takes any path for a column, and prints a blank if it leads nowhere.
func TestColumnsLeadToFieldsOfTheirType(t *testing.T) {
	eachCRD(t, func(t *testing.T, crd apiextensions.CustomResourceDefinitionSpec, root schema) {
		t.Helper()
		for _, column := range crd.Versions[0].AdditionalPrinterColumns {
			if strings.HasPrefix(column.JSONPath, ".metadata.") {
				continue
			}
			field := root
			for name := range strings.SplitSeq(subscript.ReplaceAllString(column.JSONPath[1:], ""), ".") {
				if field = field.Properties[name]; field.Items != nil {
					field = *field.Items.Schema
				}
			}
			if field.Type != column.Type && (column.Type != "date" || field.Format != "date-time") {
				t.Errorf("Column %s has type %s, and %s has type %q", column.Name, column.Type, column.JSONPath, field.Type)
			}
		}
	})
}

func TestManagedKindsLookAlike(t *testing.T) {
	eachCRD(t, func(t *testing.T, crd apiextensions.CustomResourceDefinitionSpec, root schema) {
		t.Helper()
		_, managed := root.Properties["spec"].Properties["forProvider"]
		if listed := slices.Contains(crd.Names.Categories, "managed"); listed != managed {
			t.Errorf("In the category managed: want %t, got %t", managed, listed)
		}
		if !managed {
			return
		}
		for _, want := range []string{"SYNCED", "READY", "REASON", "AGE", "MESSAGE"} {
			if !slices.ContainsFunc(crd.Versions[0].AdditionalPrinterColumns, func(c apiextensions.CustomResourceColumnDefinition) bool { return c.Name == want }) {
				t.Errorf("There is no column %s", want)
			}
		}
		// Argo CD's built-in check takes a resource without conditions for healthy.
		if status := root.Properties["status"].Default; status == nil || !strings.Contains(string(status.Raw), `"status":"Unknown","type":"Ready"`) {
			t.Error("The status does not default to Ready=Unknown")
		}
	})
}
