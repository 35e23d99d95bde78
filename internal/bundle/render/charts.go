package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	kjson "sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/values"
)

const maxReleaseName = 53

// valuesSource is the template of a chart's values.
func (s Source) valuesSource() Source {
	return Source{Name: s.Name + " helm.values", Data: []byte(s.Chart.Values)}
}

// renderChart collects a chart's objects. template gives its values, and is nil if it gets the bundle's.
func (j *job) renderChart(source Source, template *gotemplate.Template, data map[string]any) error {
	if len(source.Chart.ReleaseName) > maxReleaseName {
		return errors.Errorf("a release's name may have %d characters, and the bundle's is longer; set helm.releaseName", maxReleaseName)
	}
	chartValues, err := j.chartValues(source, template, data)
	if err != nil {
		return err
	}
	j.progress.reportSource(source.Name)
	chart, digest, err := j.loadChart(source)
	if err != nil {
		return j.chartError(source, err)
	}
	r, err := j.beginRelease(source.Chart, chart, digest, chartValues)
	if err != nil {
		return err
	}
	var files []ChartFile
	files, r.Trim, err = chart.Render(j.chartRequest(r, source.Chart, chartValues))
	if err != nil {
		return j.chartError(source, err)
	}
	return j.collectChart(source, r, files)
}

func (j *job) loadChart(source Source) (_ Chart, digest []byte, err error) {
	tree, folder, err := j.locate(source)
	if err != nil {
		return nil, nil, err
	}
	if _, isChart := tree[path.Join(folder, "Chart.yaml")]; !isChart {
		return nil, nil, errors.New("it is not a chart, as it has no Chart.yaml" + hintAtFolders(tree, "Chart.yaml"))
	}
	files, sum := tree.Sub(folder), sha256.New()
	for _, name := range files.Paths() {
		_, _ = fmt.Fprintf(sum, "%q %d\n", name, len(files[name]))
		sum.Write(files[name])
	}
	// Each job unpacks the subcharts again, so each gets the same room for them.
	chart, err := engines.LoadChart(files, isPackagedByHelm(source.Data), new(*j.budget))
	return chart, sum.Sum(nil), err
}

// isPackagedByHelm looks for the comment that helm package puts in an archive's header.
// Any other archive is read as Helm reads a folder, because vendors' folders hold files that only .helmignore keeps from being applied.
func isPackagedByHelm(data []byte) bool {
	header, err := gzip.NewReader(bytes.NewReader(data))
	return err == nil && header.Comment == "Helm"
}

func (j *job) chartRequest(r *release, options *ChartOptions, chartValues map[string]any) ChartRequest {
	functions := j.generator.Functions(time.Unix(r.Time, 0))
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return j.lookup(r, Ref{apiVersion, kind, namespace, name})
	}
	j.trackSecrets(functions)
	var endings []string
	if r.previous == nil && r.helm != nil && !j.probing {
		endings = r.helm[0].Endings
	}
	return ChartRequest{
		ReleaseName: r.Name, Namespace: r.Namespace, Revision: r.Number, IsInstall: r.Install, SkipSchema: options.SkipSchema, Values: chartValues,
		KubeVersion: r.recording.KubeVersion, APIs: APIs{r.recording.APIVersions, r.recording.FailedAPIs}, Trim: r.Trim, Endings: endings,
		Functions: functions, Enter: func(file string) { j.generator.Enter(r.Name+"/"+file, r.files) }, Leave: j.generator.Leave,
	}
}

// chartValues returns what Helm would read from a values file with the same content.
func (j *job) chartValues(source Source, template *gotemplate.Template, data map[string]any) (map[string]any, error) {
	layers := j.in.Values
	if template != nil {
		from := source.valuesSource()
		layers = nil
		out := newOutput(j, from, func(_ *output, d document.Document) error {
			if docErr := d.CheckInvisible(document.Typed); docErr != nil {
				return docErr
			}
			if _, isMap := d.Value.(map[string]any); !isMap {
				return position{document: d}.errorf(`values must be a map, such as "replicas: 3"`)
			}
			d.ResolveBooleanKeys()
			encoded, err := json.Marshal(d.Value)
			layers = append(layers, values.Layer{Name: from.Name, Data: encoded, Secret: true, Converted: true})
			return err
		})
		if err := out.execute(template, jsontree.Clone(data)); err != nil {
			return nil, errors.Wrap(err, "helm.values")
		}
	}
	merged, err := values.MergeForChart(layers, j.in.Lists)
	withFloats(merged)
	return merged, err
}

// withFloats turns integers into floats, which charts expect. One that a float cannot hold stays exact.
func withFloats(value any) any {
	const maxExact = 1 << 53
	switch value := value.(type) {
	case int64:
		if -maxExact <= value && value <= maxExact {
			return float64(value)
		}
	case map[string]any:
		for key, entry := range value {
			value[key] = withFloats(entry)
		}
	case []any:
		for i, item := range value {
			value[i] = withFloats(item)
		}
	}
	return value
}

// lookup is Helm's function of that name. It gives the release's recorded answer, if there is one.
func (j *job) lookup(r *release, ref Ref) (map[string]any, error) {
	j.generator.NoteLookup()
	if !apiVersionSyntax.accepts(ref.APIVersion) || !kindSyntax.accepts(ref.Kind) {
		return nil, errors.New("it needs an API version and a kind, such as v1 and Secret")
	}
	if ref.Name != "" && !nameSyntax.accepts(ref.Name) || ref.Namespace != "" && !namespaceSyntax.accepts(ref.Namespace) {
		return map[string]any{}, nil // No object has such a name.
	}
	if j.probing && j.ownSecrets[ref] {
		return map[string]any{}, nil
	}
	key := strings.Join([]string{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}, " ")
	answer, recorded := r.recording.Lookups[key]
	if !recorded {
		answer = withoutManagedFields(j.query(askLookup, ref).Data[0])
		if r.recording.Lookups == nil {
			r.recording.Lookups = map[string]json.RawMessage{}
		}
		r.recording.Lookups[key] = answer
	}
	var found map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(answer, &found); err != nil || found == nil {
		return map[string]any{}, nil //nolint:nilerr // The answer is null.
	}
	if ref.APIVersion == "v1" && ref.Kind == "Secret" {
		j.foundSecrets[ref] = true
		for _, secret := range append(jsontree.GetAs[[]any](found, "items"), found) {
			j.hideSecret(secret)
		}
	}
	return found, nil
}

// withoutManagedFields drops the largest part of an answer, which no chart has a use for.
func withoutManagedFields(answer []byte) []byte {
	object, err := jsontree.Decode(answer)
	if err != nil {
		return []byte("null")
	}
	for _, item := range append(jsontree.GetAs[[]any](object, "items"), object) {
		fields, _ := item.(jsontree.Object)
		delete(jsontree.GetAs[jsontree.Object](fields, "metadata"), "managedFields")
	}
	encoded, _ := canonicalJSON(object) // It came from JSON.
	return encoded
}

// collectChart takes the templates first, because a CRD that is among them and in crds/ as well must be applied as templated.
func (j *job) collectChart(source Source, r *release, files []ChartFile) error {
	for _, crds := range []bool{false, true} {
		for _, file := range files {
			if file.CRDs != crds {
				continue
			}
			if crds {
				encoded, _ := json.Marshal(file.Documents) //nolint:errchkjson // They came from YAML.
				r.crds = shortDigest([]byte(r.crds), encoded)
			}
			j.secrets.AddAltered([]byte(file.Text))
			out := &output{job: j, source: source, release: r, crds: crds}
			out.source.Name, out.source.Keep = source.Name+" "+file.Name, source.Keep || crds
			for _, value := range file.Documents {
				if err := out.collect(position{}, value, nil); err != nil {
					return errors.Wrap(out.withSourceLine(err), file.Name)
				}
			}
		}
	}
	return nil
}

// hintAtFolders names some of the folders that have a file of that name.
func hintAtFolders(tree archive.Tree, file string) string {
	const most = 5
	var folders []string
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		if path.Base(name) == file && len(folders) < most {
			folders = append(folders, path.Dir(name))
		}
	}
	if len(folders) == 0 {
		return ""
	}
	return "; set path to a folder such as " + strings.Join(folders, ", ")
}
