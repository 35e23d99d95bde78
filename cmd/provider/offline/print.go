package offline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// A Format is an output format.
type Format string

// The values of --output.
const (
	YAML  Format = "yaml"
	JSON  Format = "json"
	Names Format = "name"
)

func (f Format) print(bundles []*renderedBundle) ([]byte, error) {
	switch f {
	case JSON:
		return printJSON(bundles)
	case Names:
		return printNames(bundles), nil
	case YAML:
		return printYAML(bundles)
	}
	return nil, errors.Errorf("cannot print as %q: choose yaml, json or name", f)
}

func printYAML(bundles []*renderedBundle) ([]byte, error) {
	var out bytes.Buffer
	for i, b := range bundles {
		if i > 0 {
			out.WriteString("---\n")
		}
		fmt.Fprintf(&out, "# %s %s: revision %s, %s, default namespace %s\n", v1alpha1.ManifestBundleKind, b.name, b.Revision, countObjects(b.Objects), oneLine(cmp.Or(b.namespace, "default")))
		for j, o := range b.Objects {
			text, err := values.ToYAML(b.fields[j])
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&out, "---\n# %s\n%s", commentOn(o), text)
		}
	}
	return out.Bytes(), nil
}

// countObjects counts hooks separately, as status.atProvider.objects leaves them out.
func countObjects(objects []render.Object) string {
	hooks := 0
	for _, o := range objects {
		if o.Hook != nil {
			hooks++
		}
	}
	if hooks == 0 {
		return plural(len(objects), "object")
	}
	return plural(len(objects)-hooks, "object") + " and " + plural(hooks, "hook")
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// commentOn says where an object comes from and how it is applied.
func commentOn(o render.Object) string {
	parts := []string{oneLine(manifests.Origin(o))}
	if o.Hook != nil {
		hook := "hook"
		for _, event := range o.Hook.Events {
			hook += " " + string(event)
		}
		if parts = append(parts, hook); o.Hook.Weight != 0 {
			parts = append(parts, fmt.Sprintf("weight %d", o.Hook.Weight))
		}
	}
	if o.Wave != 0 {
		parts = append(parts, fmt.Sprintf("wave %d", o.Wave))
	}
	if o.Keep {
		parts = append(parts, "keep")
	}
	if o.Recreate {
		parts = append(parts, "recreate")
	}
	return strings.Join(parts, ", ")
}

// oneLine collapses white space, so that a name with a line break cannot end the YAML comment that it is in.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func printJSON(bundles []*renderedBundle) ([]byte, error) {
	items := []map[string]any{}
	for _, b := range bundles {
		items = append(items, b.fields...)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	return out.Bytes(), errors.Wrap(err, "cannot write JSON")
}

func printNames(bundles []*renderedBundle) []byte {
	var out bytes.Buffer
	for _, b := range bundles {
		for i, o := range b.Objects {
			fmt.Fprintf(&out, "%s %s %s\n", b.fields[i]["apiVersion"], o.Kind, manifests.NamespacedName(o.Namespace, o.Name))
		}
	}
	return out.Bytes()
}
