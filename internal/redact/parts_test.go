package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

func randomText(random *rand.Rand, alphabet string, length int) string {
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}

var printedForms = map[string]func(string) string{
	"plain":     strings.Clone,
	"upper":     strings.ToUpper,
	"quoted":    func(s string) string { return trimDelimiters(strconv.Quote(s)) },
	"twice":     func(s string) string { return trimDelimiters(strconv.Quote(trimDelimiters(strconv.Quote(s)))) },
	"JSON":      func(s string) string { text, _ := json.Marshal(s); return trimDelimiters(string(text)) }, //nolint:errchkjson // A string always encodes.
	"URL":       url.QueryEscape,
	"HTML":      html.EscapeString,
	"base64":    b64,
	"base64URL": func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	"base64x2":  func(s string) string { return b64(b64(s)) },
	"hex":       func(s string) string { return hex.EncodeToString([]byte(s)) },
	"bytes":     func(s string) string { return trimDelimiters(fmt.Sprintf("%d", []byte(s))) },
}

// leftOf returns the first few characters of quote that are still in redacted, if any are.
func leftOf(redacted, quote string, length int) string {
	for i := 0; i+length <= len(quote); i++ {
		if strings.Contains(redacted, quote[i:i+length]) {
			return quote[i : i+length]
		}
	}
	return ""
}

func TestAnyPartIsRedactedInAnyForm(t *testing.T) {
	const lower = "abcdefghijklmnopqrstuvwxyz"
	alphabets := []string{lower, "0123456789", "0123456789abcdef", lower + strings.ToUpper(lower) + "0123456789", lower + `0123456789"\<&/+%!`}
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 200 {
		secret := randomText(random, alphabets[i%len(alphabets)], 40)
		var s Set
		if i%2 == 0 {
			s.Add(secret)
		} else {
			s.Add("db:\n        password: " + secret + "\nuser: me\n")
		}
		start := []int{0, 20, random.IntN(20)}[i%3]
		for name, form := range printedForms {
			quotes := []string{form(secret[start : start+20])}
			if strings.HasPrefix(name, "base64") && name != "base64x2" || name == "hex" {
				quotes = append(quotes, form(secret)[start:start+20])
			}
			for _, quote := range quotes {
				got := s.Text("denied: " + quote + "... is weak")
				if left := leftOf(got, quote, 6); left != "" || !strings.HasPrefix(got, "denied: ") || !strings.HasSuffix(got, "... is weak") {
					t.Fatalf("%s of %q: %q became %q", name, secret, quote, got)
				}
			}
		}
	}
}

func TestPartsOfReadableSecrets(t *testing.T) {
	for _, tc := range []struct{ secret, quote string }{
		{"correct horse battery staple", "correct horse batter"},
		{"my-secret-token-for-the-cluster", "secret-token-for-the"},
		{"the server is ready for a new user", "the server is ready "},
		{"supersecretpassword", "supersec"},
		{"a: 1\npassword: supersecretpassword\n", "supersec"},
		{"Tr0ub4dor&3-and-more", "Tr0ub4do"},
		{`n4y4""42du96i9g85b`, "%22%2242du96i9"},
		{"пароль-от-базы-данных", "от-базы"},
		{"postgres://app:hunter2hunter2@db/app", "app:hunter2"},
		{b64("a-token-9f8e7d6c5b4a"), "9f8e7d6c"},
	} {
		var s Set
		s.Add(tc.secret)
		if got := s.Text("got <" + tc.quote + ">"); strings.ReplaceAll(got, " >", ">") != "got <"+Mask+">" {
			t.Errorf("%q of %q became %q", tc.quote, tc.secret, got)
		}
	}
}

const ordinaryManifest = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web-frontend-7, namespace: kube-system, labels: {app.kubernetes.io/managed-by: platform}}
---
kind: ValidatingAdmissionPolicyBinding
description: |
  The name of the resource. It must be a valid subdomain, and the field is immutable after creation.
  A request that is denied by the admission webhook is not sent again. The connection is refused until then.
clusters:
- cluster:
    server: https://127.0.0.1:6443/
    certificate-authority: none
current-context: admin@cluster
users: [{name: "system:serviceaccount:ci:robot"}]
`

func TestOrdinaryMessagesStayReadable(t *testing.T) {
	var s Set
	s.Add(ordinaryManifest)
	s.AddDocument([]byte(ordinaryManifest))
	s.Allow("web-frontend-8")
	for _, message := range []string{
		`clusterroles.rbac.authorization.k8s.io "web-frontend-8" is forbidden: cannot get resource in API group "rbac.authorization.k8s.io"`,
		`ValidatingAdmissionPolicy 'x' with binding 'y' denied request: failed expression`,
		`spec.selector: Invalid value: {"app.kubernetes.io/name":"x"}: field is immutable`,
		`dial tcp 127.0.0.1:6443: connect: connection refused`,
		`metadata.name: must be a valid subdomain; the admission webhook denied the request`,
		`the kubeconfig has no current-context, and its certificate-authority-data is not a certificate`,
	} {
		if got := s.Text(message); got != message {
			t.Errorf("got %q, want %q", got, message)
		}
	}
}

func manyValues(s *Set, count int) {
	values := make([]string, count)
	for i := range values {
		values[i] = "0-" + strconv.FormatUint(uint64(i)*0x9E3779B97F4A7C15, 36) //nolint:gosec // It is not negative.
	}
	s.Add(values...)
}

func TestValuesThatAreIndexedLateAreFoundToo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 100 {
		secret := randomText(random, `ghijklmnop789"'/~<+`, 1+i%10)
		var lazy, eager Set
		manyValues(&lazy, maxEagerValues)
		lazy.takePending()
		for _, s := range []*Set{&lazy, &eager} {
			s.Add([]string{secret, "first\n" + secret + "\nlast"}[i/10%2])
		}
		for name, form := range printedForms {
			if message := "= " + form(secret) + " ="; eager.WholeValues(message) == "= "+Mask+" =" && lazy.Text(message) != "= "+Mask+" =" {
				t.Errorf("%s of %q became %q", name, secret, lazy.Text(message))
			}
		}
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeSecretsCostLittleAndNothingTheSecondTime(t *testing.T) {
	var lines strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&lines, strconv.FormatInt(int64(i)+50_000, 36))
	}
	message := "waiting for Deployment web, as of " + strconv.Itoa(rand.Int())
	for _, limit := range []uint64{6 << 20, 4 << 10} {
		var s Set
		manyValues(&s, 100_000)
		s.Add(lines.String())
		if allocated := allocatedBy(func() { s.Text(message) }); allocated > limit {
			t.Errorf("a message took %d bytes, want at most %d", allocated, limit)
		}
	}
}

func TestARememberedResultIsOnlyForTheSameValues(t *testing.T) {
	var s Set
	s.Add("first-canary", strings.Repeat("x", minRememberedBytes))
	const message = "first-canary other-7x7x7x"
	got := []string{s.Text(message)}
	s.AddDocument([]byte("a: other-7x7x7x"))
	got = append(got, s.Text(message))
	s.Allow("first-canary")
	if got := strings.Join(append(got, s.Text(message)), ","); got != "[redacted] other-7x7x7x,[redacted] [redacted],first-canary [redacted]" {
		t.Errorf("got %q", got)
	}
}

func TestAPartIsFoundAnywhereInALongMessage(t *testing.T) {
	var s Set
	s.Add("k3j4h5g6f7d8s9a0q1w2e3r4")
	for at := windowBytes - 30; at < windowBytes+5; at += 7 {
		padding := strings.Repeat(".", at)
		if got := s.Text(padding + "k3j4h5g6f7d8s9a0" + padding); got != padding+Mask+padding {
			t.Errorf("at %d: got %q", at, strings.Trim(got, "."))
		}
	}
}
