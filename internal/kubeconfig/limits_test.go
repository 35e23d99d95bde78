package kubeconfig

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pkg/errors"
)

func TestCostlyKubeconfigsAreRefusedCheaply(t *testing.T) {
	var wide, fleet strings.Builder
	for i := range maxMapKeys + 1 {
		fmt.Fprintf(&wide, "key%d: x\n", i)
	}
	for _, list := range []string{"clusters:\n- cluster:\n    server: https://a\n", "users:\n- user:\n    token: a\n", "contexts:\n- context:\n    cluster: a\n    user: a\n"} {
		heading, entry, _ := strings.Cut(list, "\n")
		fleet.WriteString(heading + "\n")
		for i := range 5500 {
			fmt.Fprintf(&fleet, "%s  name: cluster-%d\n", entry, i)
		}
	}
	for name, tc := range map[string]struct {
		text string
		want error
	}{
		"SecretFullOfClusters": {fleet.String(), nil},
		"BracketsInAString":    {`{"current-context": "\"` + strings.Repeat("[", 100) + `"}`, nil},
		"EmptyUsers":           {`{"users": [` + strings.Repeat("{},", 340_000) + `{}]}`, errTooLarge},
		"TinyValues":           {"x: [" + strings.Repeat("a,", 500_000) + "]", errTooLarge},
		"AliasedText":          {"a: &a " + strings.Repeat("x", 900_000) + "\nb: [" + strings.Repeat("*a,", 900) + "]", errTooLarge},
		"OwnAlias":             {"a: &a [*a]", errTooLarge},
		"Wide":                 {wide.String(), errTooWide},
		"Deep":                 {`{"x": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}", errTooDeep},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse([]byte(tc.text))
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, tc.want) || err != nil && allocated > 24 {
			t.Errorf("%s: got the error %v after %d MiB, want %v", name, err, allocated, tc.want)
		}
	}
}
