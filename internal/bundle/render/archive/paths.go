package archive

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
)

const (
	maxPathBytes = 1024
	maxPathDepth = 64
)

var (
	errAbsolute    = errors.New("the path is absolute; make it relative to the archive's root")
	errDriveLetter = errors.New("the path starts with a drive letter; make it relative to the archive's root")
	errDotDot      = errors.New(`the path has "..", which could leave the archive`)
	errLongPath    = fmt.Errorf("the path is longer than the limit of %d bytes", maxPathBytes)
	errDeepPath    = fmt.Errorf("the path is deeper than the limit of %d levels", maxPathDepth)
)

// cleanPath returns name as a path of a Tree, or "." for the root.
func cleanPath(name string) (string, error) {
	if len(name) > maxPathBytes {
		return "", errLongPath
	}
	name = toSlash(name)
	clean := path.Clean(name)
	switch {
	case path.IsAbs(clean):
		return "", errAbsolute
	case hasDriveLetter(clean):
		return "", errDriveLetter
	case strings.Contains("/"+name+"/", "/../"):
		return "", errDotDot
	case strings.Count(clean, "/") >= maxPathDepth:
		return "", errDeepPath
	}
	return clean, nil
}

// toSlash reads backslashes as separators, as Helm does for charts that were packaged on Windows.
func toSlash(name string) string {
	return strings.ReplaceAll(name, `\`, "/")
}

func hasDriveLetter(name string) bool {
	return len(name) >= 2 && name[1] == ':' && ('a' <= name[0] && name[0] <= 'z' || 'A' <= name[0] && name[0] <= 'Z')
}

// isAppleDouble reports whether name is one of the files in which macOS keeps another file's attributes.
func isAppleDouble(name string) bool {
	return strings.HasPrefix(path.Base(name), "._")
}

// prefixOf returns what the paths below folder start with.
func prefixOf(folder string) string {
	if folder = path.Clean(folder); folder == "." {
		return ""
	}
	return folder + "/"
}

// quote makes a name safe for a message. It may be of any length and hold any bytes.
func quote(name string) string {
	const kept = 60
	if len(name) > 2*kept {
		name = name[:kept] + "..." + name[len(name)-kept:]
	}
	return strconv.Quote(name)
}

// Examples lists the first few names for a message, quoted, and counts the rest.
func Examples(names []string) string {
	const shown = 8
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = quote(names[i])
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}
