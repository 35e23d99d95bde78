package framework

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// raceVariable lists the end-to-end packages, by folder name and separated by spaces,
// whose shared provider is built with the race detector. "make test-e2e" sets it.
const raceVariable = "E2E_RACE"

// raceAllVariable, if it is set, extends that to the providers that single tests start. They
// have little to do at once, and each start of a race build costs seconds.
const raceAllVariable = "E2E_RACE_ALL"

// raceSelected reports whether the list names the package in dir. A name that is no
// sibling of dir is an error, because a typo would silently turn the detector off.
func raceSelected(list, dir string) (bool, error) {
	names := strings.Fields(list)
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), name)); err != nil {
			return false, errors.Wrapf(err, "cannot find the package %q that %s names", name, raceVariable)
		}
	}
	return slices.Contains(names, filepath.Base(dir)), nil
}
