package cloudtoken

import (
	"regexp"
	"sync"
)

// lazyPattern compiles a pattern at its first use. Those with long repeats take a megabyte together, and slow the start of each chart's render.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
