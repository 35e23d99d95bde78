package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cmd/provider/offline"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// renderCommand holds the arguments of provider render.
type renderCommand struct {
	Files []string `arg:"" name:"file" help:"Files with the bundle and the ConfigMaps and Secrets that it names; - is standard input."`

	Bundle      string         `placeholder:"[NAMESPACE/]NAME" help:"Render only this bundle. Default: every bundle in the files."`
	Output      offline.Format `short:"o" enum:"yaml,json,name" default:"yaml" help:"Format: yaml, json or name."`
	ShowSecrets bool           `help:"Print secret values instead of [redacted]."`
}

// Run prints the objects of the bundles in the files.
func (c *renderCommand) Run(command *kong.Context) error {
	files := make([]offline.File, len(c.Files))
	for i, path := range c.Files {
		var err error
		if files[i], err = readFile(path); err != nil {
			return errors.Wrap(err, "cannot read a file")
		}
	}
	out, err := offline.Render(context.Background(), files, offline.Options{Bundle: c.Bundle, Format: c.Output, ShowSecrets: c.ShowSecrets})
	if err != nil {
		return err
	}
	for _, note := range out.Notes {
		_, _ = fmt.Fprintln(command.Stderr, "provider: note:", note) // Print the objects even if a note cannot be written.
	}
	_, err = command.Stdout.Write(out.Objects)
	return errors.Wrap(err, "cannot print the objects")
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
