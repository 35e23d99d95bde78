package offline

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

const clusterFields = "name, kind, labels, annotations, endpoint, kubernetesVersion and apiVersions"

var (
	// versionSyntax captures major.minor, .patch and a vendor's suffix.
	versionSyntax = regexp.MustCompile(`^v?([1-9]\d{0,3}\.\d{1,4})(\.\d{1,4})?([-+][-+.0-9A-Za-z]+)?$`)
	// apiSyntax captures the API version of [group/]version[/Kind].
	apiSyntax = regexp.MustCompile(`^((?:[a-z0-9][-.a-z0-9]*/)?[a-z][-a-z0-9]*)(?:/[A-Za-z][-A-Za-z0-9]*)?$`)
)

// A Cluster is what the user says about the target cluster. Every field is optional.
type Cluster struct {
	render.Facts

	// KubernetesVersion has the form that a server reports, such as v1.34.3.
	KubernetesVersion string
	// APIVersions are served besides the built-in ones. Each is group/version or group/version/Kind.
	APIVersions []string

	described bool // whether it comes from a file
}

// ParseCluster reads the YAML or JSON of --cluster. It refuses unknown fields, and values that YAML does not read as strings.
func ParseCluster(data []byte) (Cluster, error) {
	text, err := textenc.Decode(data)
	if err != nil {
		return Cluster{}, err
	}
	documents, err := document.Parse(text)
	switch {
	case err != nil:
		return Cluster{}, err
	case len(documents) == 0:
		return Cluster{}, errors.New("it is empty; set some of " + clusterFields)
	case len(documents) > 1:
		return Cluster{}, errors.Errorf("line %d: a second document starts; describe one cluster", documents[1].Line())
	}
	if docErr := documents[0].CheckInvisible(document.Typed); docErr != nil {
		return Cluster{}, docErr
	}
	fields, isMap := documents[0].Value.(map[string]any)
	if !isMap {
		return Cluster{}, errors.New("it must be a map with some of " + clusterFields)
	}
	cluster := Cluster{described: true}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if err := cluster.set(key, field{documents[0], []any{key}, key, fields[key]}); err != nil {
			return Cluster{}, err
		}
	}
	return cluster, nil
}

func (c *Cluster) set(key string, f field) (err error) {
	switch key {
	case "name":
		c.Name, err = f.checkedText(validation.IsDNS1123Subdomain)
	case "kind":
		c.Kind, err = f.clusterKind()
	case "endpoint":
		c.Endpoint, err = f.text()
	case "labels":
		c.Labels, err = f.textMap(validation.IsValidLabelValue)
	case "annotations":
		c.Annotations, err = f.textMap(func(string) []string { return nil })
	case "kubernetesVersion":
		c.KubernetesVersion, err = f.version()
	case "apiVersions":
		c.APIVersions, err = f.apiVersions()
	default:
		err = f.errorf("is an unknown field; the fields are %s", clusterFields)
	}
	return err
}

// A field is a value in the file. A null counts as empty.
type field struct {
	document document.Document
	path     []any
	name     string
	value    any
}

func (f field) child(step any, nameFormat string, value any) field {
	return field{f.document, append(slices.Clone(f.path), step), f.name + fmt.Sprintf(nameFormat, step), value}
}

func (f field) errorf(format string, args ...any) error {
	return errors.Errorf("line %d: %s %s", f.document.Line(f.path...), f.name, fmt.Sprintf(format, args...))
}

// text converts no number, because the version 1.30 has become 1.3 by now.
func (f field) text() (string, error) {
	text, isText := f.value.(string)
	if !isText && f.value != nil {
		return "", f.errorf("must be a string; put it in quotes")
	}
	return text, nil
}

// checkedText refuses what no object on a control plane could hold, such as a label with a trailing space.
func (f field) checkedText(check func(string) []string) (string, error) {
	text, err := f.text()
	if problems := check(text); text != "" && len(problems) > 0 {
		return "", f.errorf("cannot be %q: %s", text, problems[0])
	}
	return text, err
}

func (f field) textMap(check func(string) []string) (map[string]string, error) {
	entries, isMap := f.value.(map[string]any)
	if !isMap && f.value != nil {
		return nil, f.errorf("must be a map, such as {region: eu}")
	}
	texts := make(map[string]string, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var err error
		if texts[key], err = f.child(key, ".%s", entries[key]).checkedText(check); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (f field) clusterKind() (string, error) {
	kind, err := f.text()
	if kinds := slices.Concat(clusterref.ReferenceKinds(), []string{clusterref.SecretKind}); kind != "" && !slices.Contains(kinds, kind) {
		return "", f.errorf("must be one of %s, not %q", strings.Join(kinds, ", "), kind)
	}
	return kind, err
}

// version completes one such as 1.34 to v1.34.0.
func (f field) version() (string, error) {
	text, err := f.text()
	if text == "" {
		return "", err
	}
	parts := versionSyntax.FindStringSubmatch(text)
	if parts == nil {
		return "", f.errorf("must be a version such as v1.34.3, not %q", text)
	}
	return "v" + parts[1] + cmp.Or(parts[2], ".0") + parts[3], nil
}

// apiVersions adds the version of each kind, as discovery does.
func (f field) apiVersions() ([]string, error) {
	items, isList := f.value.([]any)
	if !isList && f.value != nil {
		return nil, f.errorf("must be a list, such as [example.com/v1/Widget]")
	}
	served := []string{} // An empty list says that there are no more, so it is not nil.
	for i, item := range items {
		text, _ := item.(string)
		parts := apiSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, f.child(i, "[%d]", item).errorf("must be group/version or group/version/Kind, such as example.com/v1/Widget")
		}
		served = append(served, parts[1], text)
	}
	return served, nil
}
