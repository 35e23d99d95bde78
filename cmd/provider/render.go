package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/cmd/provider/offline"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
)

// renderCommand holds the arguments of provider render.
type renderCommand struct {
	Files []string `arg:"" name:"file" help:"Files or folders with the bundle and the ConfigMaps and Secrets that it names; - is standard input."`

	Bundle      string         `placeholder:"[NAMESPACE/]NAME" help:"Render only this bundle. Default: every bundle in the files."`
	Output      offline.Format `short:"o" enum:"yaml,json,name" default:"yaml" help:"Format: yaml, json or name."`
	ShowSecrets bool           `help:"Print secret values instead of [redacted]."`

	PlaceholderSecrets bool `help:"Render without the Secrets that the files lack, with placeholders for their values."`

	Source  []string `sep:"none" placeholder:"INDEX=PATH" help:"Read an entry of templates from a local folder, archive or file, such as 2=./charts/app. Repeatable."`
	Cluster string   `placeholder:"FILE" help:"YAML or JSON with the cluster's name, kind, labels, annotations, endpoint, kubernetesVersion and apiVersions."`
	Upgrade bool     `help:"Render charts as an upgrade instead of an install."`

	AllowLinkLocalSources bool `env:"ALLOW_LINK_LOCAL_SOURCES" help:"Let bundles download from link-local addresses, where clouds serve a node's credentials."`
}

// Run prints the objects of the bundles in the files.
func (c *renderCommand) Run(command *kong.Context) error {
	files, err := manifests.Read(c.Files)
	if mistake := (manifests.NotManifestsError{}); errors.As(err, &mistake) {
		return errors.Errorf("%v, and give an entry of its templates local content with --source INDEX=%s", err, mistake.Path)
	}
	if err != nil {
		return err
	}
	options, err := c.options()
	if err != nil {
		return err
	}
	out, err := offline.Render(context.Background(), files, options)
	printNotes(command, out.Notes)
	if err != nil {
		return err
	}
	_, err = command.Stdout.Write(out.Objects)
	return errors.Wrap(err, "cannot print the objects")
}

// options reads the files that the flags name.
func (c *renderCommand) options() (offline.Options, error) {
	options := offline.Options{
		Bundle: c.Bundle, Format: c.Output, ShowSecrets: c.ShowSecrets, PlaceholderSecrets: c.PlaceholderSecrets,
		Upgrade: c.Upgrade, Fetch: fetch.Options{AllowLinkLocal: c.AllowLinkLocalSources},
	}
	var err error
	if options.Sources, err = offline.ReadSources(c.Source); err != nil || c.Cluster == "" {
		return options, err
	}
	if c.Cluster == "-" && slices.Contains(c.Files, "-") {
		return options, errors.New("cannot read both a file and --cluster from standard input")
	}
	file, err := manifests.ReadFile(c.Cluster)
	if err == nil {
		options.Cluster, err = offline.ParseCluster(file.Data)
	}
	return options, errors.Wrapf(err, "cannot read --cluster %s", c.Cluster)
}

func printNotes(command *kong.Context, notes []string) {
	for _, note := range notes {
		_, _ = fmt.Fprintln(command.Stderr, "provider: note:", note) // Print the result even if a note cannot be written.
	}
}
