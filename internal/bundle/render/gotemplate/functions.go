package gotemplate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

var refusals = []struct{ names, why string }{
	{"env expandenv dateInZone date_in_zone htmlDateInZone", "it reads the environment; pass the value in"},
	{"getHostByName lookup", "it reads the network; pass the value in"},
	{"now ago", "it reads the clock, so each render would differ; pass the value in"},
	{
		`randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`,
		"its result is random, so each render would differ; make the value once and read it from a Secret with valuesFrom",
	},
}

func whyRefused(name string) string {
	for _, r := range refusals {
		if slices.Contains(strings.Fields(r.names), name) {
			return r.why
		}
	}
	return ""
}

var traits = map[trait]string{
	tests:   "empty all any hasKey get dig kindIs kindOf typeIs typeIsLike typeOf",
	equates: "eq ne",
	passes:  "default coalesce ternary required include tpl index",
	stores:  "dict list tuple set append push prepend",
	selects: `default coalesce ternary required empty all any hasKey kindIs kindOf typeIs typeIsLike typeOf len
		dict get set unset dig pluck pick omit keys values merge mergeOverwrite deepCopy
		list tuple append push prepend first rest last initial reverse uniq without has compact slice concat chunk`,
	quotes:     "quote squote indent nindent toString toYaml toJson toPrettyJson toRawJson join cat print println",
	prints:     "quote squote toString cat print println",
	calculates: "int int64 add add1 sub mul div mod max min biggest",
	speaks:     "fail required",
	internal:   "include tpl index required",
}

// functions is built on first use, in the process that renders.
var functions func() map[string]*function

func init() { functions = sync.OnceValue(buildFunctions) } // As an initialiser it would depend on itself, through tpl.

func buildFunctions() map[string]*function {
	all := sprig.GenericFuncMap()
	own := replacements(all)
	maps.Copy(all, own)
	table := map[string]*function{}
	for name, f := range all {
		if whyRefused(name) == "" {
			table[name] = &function{value: reflect.ValueOf(f)}
		}
	}
	for t, names := range traits {
		for name := range strings.FieldsSeq(names) {
			table[name].traits |= t
		}
	}
	for name, f := range table {
		// Where Sprig has two forms, the plain one swallows errors.
		must := "must" + strings.ToUpper(name[:1]) + name[1:]
		if strict := table[must]; strict != nil && own[name] == nil {
			f.value = strict.value
		}
		if table[must] != nil {
			*table[must] = *f
		}
	}
	return table
}

// replacements are Go's built-ins, Helm's helpers, and what Sprig does unsafely.
func replacements(sprigs map[string]any) map[string]any {
	return map[string]any{
		"eq": equalsAny, "ne": differs, "len": length, "index": (*Set).index,
		"lt": ordered(-1, -1), "le": ordered(-1, 0), "gt": ordered(1, 1), "ge": ordered(0, 1),
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": printf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,

		"include": (*Set).include, "tpl": (*Set).tpl, "required": (*Set).required,
		"toYaml": toYAML, "mustToYaml": toYAML,
		"fromYaml": fromYAML[map[string]any], "fromYamlArray": fromYAML[[]any],
		"fromJson": fromJSON[any], "fromJsonArray": fromJSON[[]any],

		"dig": dig, "keys": sortedKeys, "values": sortedValues, "b64dec": decodeBase64, "b32dec": decodeBase32,
		"date": date, "htmlDate": func(t any) (string, error) { return date("2006-01-02", t) },
		"durationRound": withoutClock(sprigs["durationRound"].(func(any) string)), //nolint:forcetypeassert // Every test would panic.

		"until": until, "untilStep": untilStep, "seq": seq, "repeat": repeat, "indent": indent, "nindent": nindent,
	}
}
