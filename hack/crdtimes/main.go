// Command crdtimes adds a pattern to every date-time in the CRD files of a folder. The API server's check of that
// format accepts times that Go cannot decode, and no marker reaches the fields of Crossplane's embedded types.
package main

import (
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// pattern leaves the ranges of the date and the time of day to the format.
const pattern = `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`

var dateTime = regexp.MustCompile(`(?m)^( +)format: date-time$`)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: crdtimes FOLDER")
	}
	if err := addPatterns(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

//nolint:gosec // The folder is the checkout's own.
func addPatterns(folder string) error {
	files, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		text = dateTime.ReplaceAll(text, []byte("${0}\n${1}pattern: "+strings.ReplaceAll(pattern, "$", "$$")))
		if err := os.WriteFile(file, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
