package main

import (
	"io/fs"

	"github.com/alecthomas/kong"
	"github.com/pkg/errors"

	providerpackage "github.com/providerclusters/provider-clusters/package"
)

type crdsCommand struct{}

// Run prints the embedded CRDs. Each file begins with a document separator.
func (crdsCommand) Run(command *kong.Context) error {
	err := fs.WalkDir(providerpackage.CRDs, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := providerpackage.CRDs.ReadFile(path)
		if err != nil {
			return err
		}
		_, err = command.Stdout.Write(text)
		return err
	})
	return errors.Wrap(err, "cannot print the CRDs")
}
