package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

type syntax struct {
	pattern *regexp.Regexp
	rule    string
}

// These four become parts of a URL. Finer rules are left to the API server.
var (
	apiVersionSyntax = syntax{regexp.MustCompile(`^([a-zA-Z0-9][-.a-zA-Z0-9]*/)?[a-zA-Z0-9][-a-zA-Z0-9]*$`), "write it as v1 or apps/v1 are written"}
	kindSyntax       = syntax{regexp.MustCompile(`^[a-zA-Z][-a-zA-Z0-9]*$`), "use only ASCII letters, digits and inner hyphens"}
	namespaceSyntax  = syntax{regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`), "use only lower-case ASCII letters, digits and inner hyphens"}
	nameSyntax       = syntax{regexp.MustCompile(`^\.*[^./%\x00-\x1f][^/%\x00-\x1f]*$`), "it cannot hold /, % or a control character, or be only dots"}
)

const maxNameLength = 1024

// A manifest is one object as it was written. Its faults quote no value.
type manifest struct {
	place
	fields map[string]any
}

// read checks the manifest, cleans it, and fills in o.
func (m manifest) read(o *Object) *document.Error {
	metadata, _ := m.fields["metadata"].(map[string]any)
	if fault := m.identify(o, metadata); fault != nil {
		return fault
	}
	dropServerFields(o, m.fields)
	if fault := cmp.Or(
		m.in("metadata").cleanStrings(metadata, "labels"),
		m.in("metadata").cleanStrings(metadata, "annotations"),
	); fault != nil {
		return fault
	}
	if o.APIVersion == "v1" && o.Kind == "Secret" {
		if fault := m.foldStringData(); fault != nil {
			return fault
		}
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	return cmp.Or(m.flag(annotations, AnnotationKeep, &o.Keep), m.flag(annotations, AnnotationRecreate, &o.Recreate), m.wave(annotations, &o.Wave))
}

func (m manifest) identify(o *Object, metadata map[string]any) *document.Error {
	if metadata["name"] == nil && metadata["generateName"] != nil {
		return m.fail("the object is incomplete: it has no metadata.name, and generateName cannot be applied twice")
	}
	if namespace := metadata["namespace"]; namespace == nil || namespace == "" {
		delete(metadata, "namespace")
	} else if fault := m.text(&o.Namespace, namespace, namespaceSyntax, "metadata", "namespace"); fault != nil {
		return fault
	}
	return cmp.Or(
		m.text(&o.APIVersion, m.fields["apiVersion"], apiVersionSyntax, "apiVersion"),
		m.text(&o.Kind, m.fields["kind"], kindSyntax, "kind"),
		m.text(&o.Name, metadata["name"], nameSyntax, "metadata", "name"),
	)
}

func (m manifest) text(into *string, value any, want syntax, path ...any) *document.Error {
	text, isText := value.(string)
	if isText && len(text) <= maxNameLength && want.pattern.MatchString(text) {
		*into = text
		return nil
	}
	var names []string
	for _, step := range path {
		name, _ := step.(string)
		names = append(names, name)
	}
	field := strings.Join(names, ".")
	switch {
	case value == nil || value == "":
		return m.fail("the object is incomplete: it has no %s", field)
	case !isText:
		return m.in(path...).fail("%s must be a string; put it in quotes", field)
	case len(text) > maxNameLength:
		return m.in(path...).fail("%s is longer than %d bytes", field, maxNameLength)
	}
	return m.in(path...).fail("%s is not valid: %s", field, want.rule)
}

// cleanStrings leaves parent[field] a map of strings that is not empty, or absent.
func (p place) cleanStrings(parent map[string]any, field string) *document.Error {
	entries, isMap := parent[field].(map[string]any)
	if !isMap && parent[field] != nil {
		return p.in(field).fail("%s must be a map", field)
	}
	if len(entries) == 0 {
		delete(parent, field)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		switch entries[key].(type) {
		case string:
		case nil:
			entries[key] = "" // As the API server reads it.
		default:
			fault := p.in(field, key).fail("a value in %s must be a string; put it in quotes", field)
			fault.Quote = key
			return fault
		}
	}
	return nil
}

// foldStringData lets a key that leaves the template leave the Secret: the
// server does not track who wrote a key through stringData.
func (m manifest) foldStringData() *document.Error {
	if fault := cmp.Or(m.cleanStrings(m.fields, "data"), m.cleanStrings(m.fields, "stringData")); fault != nil {
		return fault
	}
	plain, ok := m.fields["stringData"].(map[string]any)
	if !ok {
		return nil
	}
	data, ok := m.fields["data"].(map[string]any)
	if !ok {
		data = make(map[string]any, len(plain))
	}
	for key, value := range plain {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	m.fields["data"] = data
	delete(m.fields, "stringData")
	return nil
}

// flag refuses anything doubtful: a keep that is misread loses the object.
func (m manifest) flag(annotations map[string]any, name string, into *bool) *document.Error {
	switch annotations[name] {
	case nil:
	case "true", "false":
		*into = annotations[name] == "true"
	default:
		return m.in("metadata", "annotations", name).fail(`the annotation %s must be "true" or "false"`, name)
	}
	return nil
}

func (m manifest) wave(annotations map[string]any, into *int) *document.Error {
	text, ok := annotations[AnnotationWave].(string)
	if !ok {
		return nil
	}
	wave, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return m.in("metadata", "annotations", AnnotationWave).fail(`the annotation %s must be a whole number, such as "1"`, AnnotationWave)
	}
	*into = int(wave)
	return nil
}
