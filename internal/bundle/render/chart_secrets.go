package render

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// trackedFunctions make of a secret something that redaction would not recognise, or pass it on to those that do.
const trackedFunctions = `b64enc b64dec b32enc b32dec sha1sum sha256sum sha512sum adler32sum derivePassword decryptAES
	upper lower title untitle swapcase snakecase kebabcase camelcase nospace trunc substr abbrev replace trimAll trimPrefix trimSuffix
	regexReplaceAll regexReplaceAllLiteral mustRegexReplaceAll regexFind printf urlquery cat toString`

var chartLocation = regexp.MustCompile(`[-\w./]+\.(yaml|yml|tpl|txt|json)(:\d+)?`)

// trackSecrets adds to a chart's functions those that record what they make of a secret or of a generated value.
func (j *job) trackSecrets(functions map[string]any) {
	originals := sprig.GenericFuncMap()
	originals["printf"], originals["urlquery"] = fmt.Sprintf, template.URLQueryEscaper
	for name := range strings.FieldsSeq(trackedFunctions) {
		if functions[name] != nil {
			originals[name] = functions[name]
		}
		original := reflect.ValueOf(originals[name])
		call := original.Call
		if original.Type().IsVariadic() {
			call = original.CallSlice
		}
		functions[name] = reflect.MakeFunc(original.Type(), func(in []reflect.Value) []reflect.Value {
			out := call(in)
			if j.secrets.Any() || j.generator.Used() {
				args, result := textsOf(in), out[0].Interface()
				j.secrets.Propagate(args, result)
				j.generator.NoteResult(args, result)
			}
			return out
		}).Interface()
	}
}

// textsOf returns the strings among a function's arguments. Anything else may be as large as all the chart's data.
func textsOf(in []reflect.Value) (texts []any) {
	for _, arg := range in {
		args, isVariadic := arg.Interface().([]any)
		if !isVariadic {
			args = []any{arg.Interface()}
		}
		for _, value := range args {
			if text, isText := value.(string); isText {
				texts = append(texts, text)
			}
		}
	}
	return texts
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
