package render

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// recoverableFunctions are those through which a generated value is followed, so that it can be found in an object again.
const recoverableFunctions = `b64enc b64dec b32enc b32dec sha1sum sha256sum sha512sum adler32sum derivePassword decryptAES
	upper lower title untitle swapcase snakecase kebabcase camelcase nospace trunc substr abbrev replace trimAll trimPrefix trimSuffix
	regexReplaceAll regexReplaceAllLiteral mustRegexReplaceAll regexFind printf urlquery cat toString`

// untrackedFunctions are Sprig's that Helm removes or replaces, which a wrapper would undo, and those that only count.
const untrackedFunctions = `env expandenv getHostByName fail toJson mustToJson fromJson until untilStep seq`

var chartLocation = regexp.MustCompile(`[-\w./]+\.(yaml|yml|tpl|txt|json)(:\d+)?`)

// trackSecrets adds to a chart's functions those that record what they make of a secret or of a generated value.
func (j *job) trackSecrets(functions map[string]any) {
	originals := sprig.GenericFuncMap()
	maps.Copy(originals, map[string]any{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": fmt.Sprintf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	recoverable, untracked := strings.Fields(recoverableFunctions), strings.Fields(untrackedFunctions)
	for name, original := range originals {
		switch isRecoverable := slices.Contains(recoverable, name); {
		case isRecoverable && functions[name] != nil:
			functions[name] = j.tracked(name, functions[name], true)
		case isRecoverable, functions[name] == nil && gotemplate.MakesSecrets(name) && !slices.Contains(untracked, name):
			functions[name] = j.tracked(name, original, isRecoverable)
		}
	}
}

func (j *job) tracked(name string, function any, recoverable bool) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	return reflect.MakeFunc(original.Type(), func(in []reflect.Value) []reflect.Value {
		out := call(in)
		if j.secrets.Any() || j.generator.Used() {
			args, result := scalarsOf(in), out[0].Interface()
			if j.secrets.Propagate(name, args, result); recoverable {
				j.generator.NoteResult(args, result)
			}
		}
		return out
	}).Interface()
}

// scalarsOf returns the texts and numbers among a function's arguments, and directly in their lists and small maps.
// Anything deeper may be as large as all the chart's data.
func scalarsOf(in []reflect.Value) (scalars []any) {
	const maxEntries = 16
	add := func(values ...any) {
		for _, value := range values {
			switch value.(type) {
			case string, int, int64, float64:
				scalars = append(scalars, value)
			}
		}
	}
	for _, arg := range in {
		switch value := arg.Interface().(type) {
		case []string:
			for _, item := range value {
				add(item)
			}
		case []any:
			add(value...)
		case map[string]any:
			if len(value) <= maxEntries {
				add(slices.Collect(maps.Values(value))...)
			}
		default:
			add(value)
		}
	}
	return scalars
}

// hidePrintedPieces is for a template that has printed a secret piece by piece.
func (j *job) hidePrintedPieces() {
	if !j.secrets.HasSplits() {
		return
	}
	for _, o := range j.objects {
		fields, _ := jsontree.Decode(o.JSON) // The render has just encoded it.
		j.secrets.AddPrintedPieces(fields)
	}
}

func (j *job) hideGenerated(secret string) {
	j.hasSecretInput = true
	j.secrets.AddDerived(secret)
}

// hideSecret records the values of a Secret that a chart has looked up.
func (j *job) hideSecret(secret any) {
	fields, _ := secret.(jsontree.Object)
	j.hasSecretInput = true
	j.secrets.AddValues(jsontree.Get(fields, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"))
	for _, value := range jsontree.GetAs[jsontree.Object](fields, "data") {
		encoded, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		j.secrets.AddValues([]any{encoded, string(decoded)})
	}
}

// chartError makes one line of an error of Helm or Kustomize, which may quote any value or file.
func (j *job) chartError(source Source, err error) error {
	message := strings.Join(strings.Fields(j.secrets.Redact(err.Error())), " ")
	// A long one lists the calls that led to it, and ends with its cause.
	const head, tail = 300, 700
	if len(message) > head+tail {
		message = strings.ToValidUTF8(message[:head]+" … "+message[len(message)-tail:], "")
	}
	if !source.Secret || errors.As(err, new(archiveError)) {
		return errors.New(message)
	}
	const withheld = "the details are withheld because they may quote a Secret"
	if at := chartLocation.FindString(message); at != "" && source.Chart != nil {
		return errors.Errorf("it fails at %s; %s", at, withheld)
	}
	return errors.New("it is not valid; " + withheld)
}
