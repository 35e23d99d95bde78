package generated

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/pkg/errors"
)

// A kind is a group of functions whose results are treated alike.
type kind int

const (
	// randomText and randomNumber do not depend on their arguments in a way that is worth a new value.
	randomText kind = iota
	randomNumber
	privateKey
	authority
	selfSigned
	signed
	// salted results are computed from their arguments.
	salted
)

var functionKinds = map[string]kind{
	"randAlpha": randomText, "randAlphaNum": randomText, "randAscii": randomText, "randNumeric": randomText,
	"randBytes": randomText, "uuidv4": randomText, "randInt": randomNumber, "genPrivateKey": privateKey,
	"genCA": authority, "genCAWithKey": authority, "genSelfSignedCert": selfSigned, "genSelfSignedCertWithKey": selfSigned,
	"genSignedCert": signed, "genSignedCertWithKey": signed, "bcrypt": salted, "htpasswd": salted, "encryptAES": salted, "shuffle": salted,
}

func kindOf(function string) kind { return functionKinds[function] }

func (k kind) isCertificate() bool { return k == authority || k == selfSigned || k == signed }

// isDerived reports whether a value is of no use once its arguments have changed.
func (k kind) isDerived() bool { return k == signed || k == salted }

var sprigFunctions = sync.OnceValue(sprig.GenericFuncMap)

// Functions returns a chart's replacements for the Sprig functions that are random, read the clock or make checksums.
// They may be called only between Enter and Leave.
func (g *Generator) Functions(now time.Time) map[string]any {
	functions := g.clockFunctions(now)
	for name := range functionKinds {
		functions[name] = g.recorded(name)
	}
	for _, name := range []string{"sha1sum", "sha256sum", "sha512sum"} {
		checksum, _ := sprigFunctions()[name].(func(string) string)
		functions[name] = func(text string) string {
			sum := checksum(text)
			if g.unstable {
				g.unstable, g.unstableSums = false, append(g.unstableSums, sum)
			}
			return sum
		}
	}
	return functions
}

// clockFunctions stop the clock at now.
func (g *Generator) clockFunctions(now time.Time) map[string]any {
	read := func() time.Time {
		g.readClock = true
		return now.Add(g.clockShift).UTC()
	}
	dateInZone, _ := sprigFunctions()["dateInZone"].(func(string, any, string) string)
	durationRound, _ := sprigFunctions()["durationRound"].(func(any) string)
	date := func(layout string, when any, zone string) string {
		switch when.(type) {
		case time.Time, *time.Time, int, int32, int64:
		default:
			when = read() // Sprig takes anything else for now.
		}
		return dateInZone(layout, when, zone)
	}
	return map[string]any{
		"now": read, "dateInZone": date, "date_in_zone": date,
		"date":           func(layout string, when any) string { return date(layout, when, "UTC") },
		"htmlDate":       func(when any) string { return date(time.DateOnly, when, "UTC") },
		"htmlDateInZone": func(when any, zone string) string { return date(time.DateOnly, when, zone) },
		"ago": func(when any) string {
			then, _ := time.Parse(time.RFC3339, date(time.RFC3339, when, "UTC"))
			return read().Sub(then).Round(time.Second).String()
		},
		"durationRound": func(duration any) string {
			if then, isTime := duration.(time.Time); isTime {
				duration = int64(read().Sub(then))
			}
			return durationRound(duration)
		},
	}
}

// recorded returns a function with the arguments and the first result of Sprig's, and an error.
// It takes reflection, because Sprig does not export its type for certificates.
func (g *Generator) recorded(name string) any {
	original := reflect.TypeOf(sprigFunctions()[name])
	resultType, errorType := original.Out(0), reflect.TypeFor[error]()
	signature := reflect.FuncOf(slices.Collect(original.Ins()), []reflect.Type{resultType, errorType}, false)
	return reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
		args := make([]any, len(in))
		for i, arg := range in {
			args[i] = arg.Interface()
		}
		text, err := g.resultOf(name, args, func() (string, error) { return g.generate(name, args) })
		result := reflect.New(resultType).Elem()
		if err == nil {
			err = setResult(result, text)
		}
		return []reflect.Value{result, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func (g *Generator) generate(function string, args []any) (string, error) {
	k := kindOf(function)
	if k == signed && g.discardKeylessAuthority(args) {
		return "", errors.New("its authority is made anew")
	}
	if k == privateKey || k.isCertificate() {
		g.OnKey()
	}
	return invoke(function, args)
}

// discardKeylessAuthority voids the pass if a certificate is to be signed by an authority that was recovered without its key.
func (g *Generator) discardKeylessAuthority(args []any) bool {
	const authorityArgument = 4
	text := textOf(reflect.ValueOf(args[authorityArgument]))
	i := slices.IndexFunc(g.calls, func(c *call) bool { return c.Text == text })
	if _, key := splitCertificate(text); key != "" || i < 0 {
		return false
	}
	for at := range g.assigned {
		if kindOf(at.function) == signed || at == g.calls[i].position {
			delete(g.assigned, at)
			g.unrecoverable[at] = true
		}
	}
	delete(g.fresh, g.calls[i].Call)
	g.displaced[g.calls[i].Call], g.unrecoverable[g.calls[i].position], g.void = true, true, true
	return true
}

// invoke calls a function of Sprig's, and returns its result in the stored form.
func invoke(function string, args []any) (string, error) {
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		in[i] = reflect.ValueOf(arg)
	}
	out := reflect.ValueOf(sprigFunctions()[function]).Call(in)
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return "", err
	}
	return textOf(out[0]), nil
}

// textOf returns the stored form of a result. That of a certificate is its PEM, followed by that of its key.
func textOf(result reflect.Value) string {
	if result.Kind() == reflect.Struct {
		return result.FieldByName("Cert").String() + result.FieldByName("Key").String()
	}
	return fmt.Sprint(result.Interface())
}

func setResult(result reflect.Value, text string) error {
	switch result.Kind() { //nolint:exhaustive // The rest are strings.
	case reflect.Struct:
		certificate, key := splitCertificate(text)
		if parseCertificate(certificate) == nil {
			return errors.New("its stored value is not a certificate and a key in PEM; remove it from the bundle's Secret")
		}
		result.FieldByName("Cert").SetString(certificate)
		result.FieldByName("Key").SetString(key)
	case reflect.Int:
		number, err := strconv.ParseInt(text, 10, 0)
		if err != nil {
			return errors.New("its stored value is not a number; remove it from the bundle's Secret")
		}
		result.SetInt(number)
	default:
		result.SetString(text)
	}
	return nil
}

func splitCertificate(text string) (certificate, key string) {
	const end = "-----END CERTIFICATE-----\n"
	at := strings.LastIndex(text, end)
	if at < 0 {
		return text, ""
	}
	return text[:at+len(end)], text[at+len(end):]
}

// parseCertificate returns nil unless text starts with a certificate.
func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	parsed, _ := x509.ParseCertificate(block.Bytes)
	return parsed
}
