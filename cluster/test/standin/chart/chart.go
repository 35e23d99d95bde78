// Package chart is a small stand-in for vcluster's Helm chart, for tests and the demo only. It accepts the same values
// for the options that the provider sets, and renders objects with the same names. Its images do not exist.
package chart

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

//go:embed all:files
var files embed.FS

// Write saves the chart in dir, which must not hold one yet.
func Write(dir, name, version string) error {
	root, err := fs.Sub(files, "files")
	if err == nil {
		err = os.CopyFS(dir, root)
	}
	if err != nil {
		return errors.Wrap(err, "cannot write the stand-in chart")
	}
	metadata := fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\ndescription: A stand-in for tests\n", name, version)
	return errors.Wrap(os.WriteFile(filepath.Join(dir, "Chart.yaml"), metadata, 0o600), "cannot write Chart.yaml")
}

// Defaults returns the chart's default values.
func Defaults() (map[string]any, error) {
	data, err := files.ReadFile("files/values.yaml")
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the stand-in chart")
	}
	var values map[string]any
	err = yaml.Unmarshal(data, &values)
	return values, errors.Wrap(err, "cannot parse the stand-in chart's values")
}
