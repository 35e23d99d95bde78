package helm

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/pkg/errors"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// Helm's engine does not tell a function which file calls it, so each file is put between calls of these two.
const (
	enterFunction = "enterChartFile"
	leaveFunction = "leaveChartFile"
	enterAction   = "{{" + enterFunction + " %6d}}"
)

// firstLine matches a position on the first line of a template that is not a file of helpers.
var firstLine = regexp.MustCompile(`(/[^_/:\s][^/:\s]*:1:)(\d+)`)

// withTrueColumns takes the length of enterAction out of an error's positions.
func withTrueColumns(err error) error {
	return errors.New(firstLine.ReplaceAllStringFunc(err.Error(), func(position string) string {
		parts := firstLine.FindStringSubmatch(position)
		column, _ := strconv.Atoi(parts[2]) // The pattern admits only digits.
		return parts[1] + strconv.Itoa(max(column-len(fmt.Sprintf(enterAction, 0)), 0))
	}))
}

// Render implements render.Chart.
func (c chart) Render(request render.ChartRequest) (files []render.ChartFile, trim inventory.Trim, err error) {
	if err := chartutil.ProcessDependencies(c.loaded, request.Values); err != nil {
		return nil, "", errors.Wrap(err, "cannot choose the subcharts")
	}
	if files, err = c.crdFiles(); err != nil {
		return nil, "", err
	}
	values, err := c.renderValues(request, files)
	if err != nil {
		return nil, "", err
	}
	rendered, err := c.execute(request, values)
	if err != nil {
		return nil, "", err
	}
	// Notes are for a person, and may hold passwords.
	maps.DeleteFunc(rendered, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	if trim = request.Trim; request.Endings != nil {
		trim = inferTrim(rendered, request.Endings)
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		file := render.ChartFile{Name: c.relative(name), Text: rendered[name]}
		if file.Documents, err = parseDocuments(rendered[name], trim); err != nil {
			return nil, "", errors.Wrapf(err, "%s gives no valid YAML", file.Name)
		}
		files = append(files, file)
	}
	return files, trim, nil
}

func (c chart) relative(name string) string { return strings.TrimPrefix(name, c.loaded.Name()+"/") }

func (c chart) crdFiles() (files []render.ChartFile, err error) {
	for _, crd := range c.loaded.CRDObjects() {
		file := render.ChartFile{Name: c.relative(crd.Filename), CRDs: true}
		if file.Documents, err = parseDocuments(string(crd.File.Data), inventory.TrimAll); err != nil {
			return nil, errors.Wrapf(err, "%s is no valid YAML", file.Name)
		}
		files = append(files, file)
	}
	return files, nil
}

// renderValues returns the templates' top-level data. crds count as served, because Helm installs them before it renders.
func (c chart) renderValues(request render.ChartRequest, crds []render.ChartFile) (common.Values, error) {
	version, err := common.ParseKubeVersion(request.KubeVersion)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the version of Kubernetes")
	}
	if wanted := c.loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, errors.Errorf("the chart's kubeVersion is %s, and the cluster has Kubernetes %s", wanted, version.Version)
	}
	options := common.ReleaseOptions{
		Name: request.ReleaseName, Namespace: request.Namespace, Revision: request.Revision, IsInstall: request.IsInstall, IsUpgrade: !request.IsInstall,
	}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(c.loaded, request.Values, options, nil, request.SkipSchema)
	if err != nil {
		if strings.Contains(err.Error(), "external schema $ref") {
			return nil, errors.New("its values schema refers to another document, which is never fetched; set helm.skipSchema")
		}
		return nil, err
	}
	values["Capabilities"] = newCapabilities(*version, request.APIs, crds)
	return values, nil
}

// execute runs the templates with the replacements for Helm's functions, and makes each report its start and its end.
func (c chart) execute(request render.ChartRequest, values common.Values) (map[string]string, error) {
	var names []string
	originals := map[*chartv2.Chart][]*common.File{}
	var instrument func(*chartv2.Chart)
	instrument = func(current *chartv2.Chart) {
		originals[current], current.Templates = current.Templates, slices.Clone(current.Templates) // Two aliases of a subchart share them.
		for i, file := range current.Templates {
			if file == nil || strings.HasPrefix(path.Base(file.Name), "_") {
				continue
			}
			open := "{{"
			if bytes.HasSuffix(file.Data, []byte("{")) {
				open = " {{- " // Three braces would start the action one too early.
			}
			text := fmt.Appendf(nil, enterAction+"%s%s%s}}", len(names), file.Data, open, leaveFunction)
			current.Templates[i], names = &common.File{Name: file.Name, Data: text}, append(names, path.Join(current.ChartFullPath(), file.Name))
		}
		for _, subchart := range current.Dependencies() {
			instrument(subchart)
		}
	}
	instrument(c.loaded)
	functions := template.FuncMap{
		enterFunction: func(index int) string { request.Enter(names[index]); return "" },
		leaveFunction: func() string { request.Leave(); return "" },
		"keys":        sortedKeys, "values": sortedValues,
	}
	maps.Copy(functions, request.Functions)
	renderer := engine.Engine{CustomTemplateFuncs: functions}
	rendered, err := renderer.RenderWithContext(context.Background(), c.loaded, values)
	if err == nil {
		return rendered, nil
	}
	if strings.HasPrefix(err.Error(), "parse error") {
		// An unclosed action swallows the added one, so the error is taken from the files as they were.
		for current, templates := range originals {
			current.Templates = templates
		}
		request.Enter("")
		if _, original := renderer.RenderWithContext(context.Background(), c.loaded, values); original != nil {
			return nil, original
		}
	}
	return nil, withTrueColumns(err)
}

// sortedKeys and sortedValues replace Sprig's, whose order differs from one render to the next.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, len(dict))
	for i, key := range sortedKeys(dict) {
		values[i] = dict[key]
	}
	return values
}
