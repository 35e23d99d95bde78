package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cmd/provider/offline"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

// renderCommand holds the arguments of provider render.
type renderCommand struct {
	Files []string `arg:"" name:"file" help:"Files with the bundle and the ConfigMaps and Secrets that it names; - is standard input."`

	Bundle      string         `placeholder:"[NAMESPACE/]NAME" help:"Render only this bundle. Default: every bundle in the files."`
	Output      offline.Format `short:"o" enum:"yaml,json,name" default:"yaml" help:"Format: yaml, json or name."`
	ShowSecrets bool           `help:"Print secret values instead of [redacted]."`

	Source  []string `sep:"none" placeholder:"INDEX=PATH" help:"Read an entry of templates from a local folder, archive or file, such as 2=./charts/app. Repeatable."`
	Cluster string   `placeholder:"FILE" help:"YAML or JSON with the cluster's name, kind, labels, annotations, endpoint, kubernetesVersion and apiVersions."`
	Upgrade bool     `help:"Render charts as an upgrade instead of an install."`

	AllowLinkLocalSources bool `env:"ALLOW_LINK_LOCAL_SOURCES" help:"Let bundles download from link-local addresses, where clouds serve a node's credentials."`
}

// Run prints the objects of the bundles in the files.
func (c *renderCommand) Run(command *kong.Context) error {
	files := make([]offline.File, len(c.Files))
	for i, path := range c.Files {
		var err error
		if files[i], err = readManifests(path); err != nil {
			return err
		}
	}
	options, err := c.options()
	if err != nil {
		return err
	}
	out, err := offline.Render(context.Background(), files, options)
	for _, note := range out.Notes {
		_, _ = fmt.Fprintln(command.Stderr, "provider: note:", note) // Print the objects even if a note cannot be written.
	}
	if err != nil {
		return err
	}
	_, err = command.Stdout.Write(out.Objects)
	return errors.Wrap(err, "cannot print the objects")
}

// options reads the files that the flags name.
func (c *renderCommand) options() (offline.Options, error) {
	options := offline.Options{
		Bundle: c.Bundle, Format: c.Output, ShowSecrets: c.ShowSecrets, Upgrade: c.Upgrade, Fetch: fetch.Options{AllowLinkLocal: c.AllowLinkLocalSources},
	}
	var err error
	if options.Sources, err = offline.ReadSources(c.Source); err != nil || c.Cluster == "" {
		return options, err
	}
	if c.Cluster == "-" && slices.Contains(c.Files, "-") {
		return options, errors.New("cannot read both a file and --cluster from standard input")
	}
	file, err := readFile(c.Cluster)
	if err == nil {
		options.Cluster, err = offline.ParseCluster(file.Data)
	}
	return options, errors.Wrapf(err, "cannot read --cluster %s", c.Cluster)
}

// readManifests reads an argument. A folder or an archive there is most likely a chart or a kustomization.
func readManifests(path string) (offline.File, error) {
	const cure = "name the files that hold the bundle, and give an entry of its templates local content with --source INDEX=%s"
	if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
		return offline.File{}, errors.Errorf("%s is a folder; "+cure, path, path)
	}
	file, err := readFile(path)
	if archive.IsArchive(file.Data) {
		return offline.File{}, errors.Errorf("%s is an archive; "+cure, file.Name, "PATH")
	}
	return file, errors.Wrap(err, "cannot read a file")
}

// readFile reads a file, or standard input for "-". It stops one byte past render.MaxBytes,
// which is enough for the render to reject the file as too large.
func readFile(path string) (offline.File, error) {
	name, file := "standard input", os.Stdin
	if path != "-" {
		opened, err := os.Open(path) //nolint:gosec // The user names the file.
		if err != nil {
			return offline.File{}, err
		}
		defer opened.Close() //nolint:errcheck // It is only read.
		name, file = path, opened
	}
	data, err := io.ReadAll(io.LimitReader(file, render.MaxBytes+1))
	return offline.File{Name: name, Data: data}, err
}
