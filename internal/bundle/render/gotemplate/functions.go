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

// refusedFunctions would make two renders of the same input differ. why is shown to the user.
var refusedFunctions = []struct{ names, why string }{
	{"env expandenv dateInZone date_in_zone htmlDateInZone", "it reads the environment; pass the value in"},
	{"getHostByName lookup", "it reads the network; pass the value in"},
	{"now ago", "it reads the clock, so each render would differ; pass the value in"},
	{
		`randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`,
		"its result is random, so each render would differ; use password, or make the value once and read it from a Secret with valuesFrom",
	},
}

// whyRefused returns the reason why a function is refused, or "" if it is not.
func whyRefused(name string) string {
	for _, r := range refusedFunctions {
		if slices.Contains(strings.Fields(r.names), name) {
			return r.why
		}
	}
	return ""
}

var traits = map[trait]string{
	testsMissing:    "empty all any hasKey get dig kindIs kindOf typeIs typeIsLike typeOf",
	comparesWithNil: "eq ne",
	passesMissing:   "default coalesce ternary required include tpl index",
	storesMissing:   "dict list tuple set append push prepend",
	onlySelects: `default coalesce ternary required empty all any hasKey kindIs kindOf typeIs typeIsLike typeOf len
		dict get set unset dig pluck pick omit keys values merge mergeOverwrite deepCopy
		list tuple append push prepend first rest last initial reverse uniq without has compact slice concat chunk`,
	quotesArguments:    "quote squote indent nindent toString toYaml toJson toPrettyJson toRawJson join cat print println",
	printsNumbers:      "quote squote toString cat print println",
	usesInt64:          "int int64 add add1 sub mul div mod max min biggest",
	reportsUserMessage: "fail required",
	setMethod:          "include tpl index required cluster password",
}

// functions returns what templates can call, by name. The table is built on first use, so only the render child pays for it.
var functions func() map[string]*function

// Assigning it in its declaration would be an initialization cycle, because tpl looks up functions.
func init() { functions = sync.OnceValue(buildFunctions) }

func buildFunctions() map[string]*function {
	all := sprig.GenericFuncMap()
	replaced := replacements(all)
	maps.Copy(all, replaced)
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
		// Where Sprig has both foo and mustFoo, foo ignores errors. Both names get mustFoo, or our replacement.
		must := "must" + strings.ToUpper(name[:1]) + name[1:]
		if strict := table[must]; strict != nil && replaced[name] == nil {
			f.value = strict.value
		}
		if table[must] != nil {
			*table[must] = *f
		}
	}
	return table
}

// replacements returns our versions of text/template's built-ins, of Helm's helpers, and of the
// Sprig functions that are not repeatable, not bounded or ignore errors.
func replacements(sprigFuncs map[string]any) map[string]any {
	return map[string]any{
		"eq": equalsAny, "ne": differs, "len": length, "index": (*Set).index,
		"lt": ordered(-1, -1), "le": ordered(-1, 0), "gt": ordered(1, 1), "ge": ordered(0, 1),
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": printf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,

		"include": (*Set).include, "tpl": (*Set).tpl, "required": (*Set).required,
		"cluster": (*Set).cluster, "password": (*Set).password,
		"toYaml": toYAML, "mustToYaml": toYAML,
		"fromYaml": fromYAML[map[string]any], "fromYamlArray": fromYAML[[]any],
		"fromJson": fromJSON[any], "fromJsonArray": fromJSON[[]any],

		"dig": dig, "keys": sortedKeys, "values": sortedValues, "b64dec": decodeBase64, "b32dec": decodeBase32,
		"date": date, "htmlDate": func(t any) (string, error) { return date("2006-01-02", t) },
		"durationRound": withoutClock(sprigFuncs["durationRound"].(func(any) string)), //nolint:forcetypeassert // If Sprig changed the type, every test would panic.

		"until": until, "untilStep": untilStep, "seq": seq, "repeat": repeat, "indent": indent, "nindent": nindent,
	}
}
