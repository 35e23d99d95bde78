package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestText(t *testing.T) {
	const awkward = `p"a\s's <wörd>`
	asJSON, err := json.Marshal(awkward)
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]struct {
		secrets, public []string
		message, want   string
	}{
		"Nothing":      {secrets: []string{"", " \n"}, message: "all is well", want: "all is well"},
		"InsideAWord":  {secrets: []string{"canary-7"}, message: "xcanary-7x", want: "x[redacted]x"},
		"UpperCase":    {secrets: []string{"canary-7"}, message: "CANARY-7", want: Mask},
		"Quoted":       {secrets: []string{awkward}, message: strconv.Quote(awkward), want: `"[redacted]"`},
		"QuotedTwice":  {secrets: []string{awkward}, message: strconv.Quote(strconv.Quote(awkward)), want: `"\"[redacted]\""`},
		"JSON":         {secrets: []string{awkward}, message: string(asJSON), want: `"[redacted]"`},
		"YAML":         {secrets: []string{"it's mine"}, message: "'it''s mine'", want: "'[redacted]'"},
		"URL":          {secrets: []string{awkward}, message: "?q=" + url.QueryEscape(awkward), want: "?q=[redacted]"},
		"JSONPointer":  {secrets: []string{"a/b~c-7"}, message: "/data/a~1b~0c-7", want: "/data/[redacted]"},
		"Bytes":        {secrets: []string{"canary-7"}, message: fmt.Sprintf("%#v", []byte("canary-7")), want: "[]byte{[redacted]}"},
		"ShortBase64":  {secrets: []string{"1"}, message: "got MQ==", want: "got [redacted]"},
		"Decoded":      {secrets: []string{b64("canary-7")}, message: "got canary-7", want: "got [redacted]"},
		"OneLine":      {secrets: []string{"{\n  first line\r\n  second line\n}\n"}, message: "{second line}", want: "{[redacted]}"},
		"Overlapping":  {secrets: []string{"abcdef12", "ef123456"}, message: "abcdef123456!", want: "[redacted]!"},
		"Digit":        {secrets: []string{"1"}, message: "v1 at 10.0.0.1, web-1, 11: got 1.", want: "v1 at 10.0.0.1, web-1, 11: got [redacted]."},
		"Word":         {secrets: []string{"true", "admin"}, message: `construed administrator "true" db-admin`, want: `construed administrator "[redacted]" db-[redacted]`},
		"AfterEscape":  {secrets: []string{"pin"}, message: `"a\npin"`, want: `"a\n[redacted]"`},
		"PublicName":   {secrets: []string{"prod"}, public: []string{"db-prod"}, message: "db-prod has prod", want: "db-prod has [redacted]"},
		"PublicPart":   {secrets: []string{"web-password"}, public: []string{"web"}, message: "web: web-password", want: "web: [redacted]"},
		"AlreadyClean": {secrets: []string{"redacted"}, message: "got [redacted]", want: "got [redacted]"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			var s Set
			s.Add(tc.secrets...)
			s.Allow(tc.public...)
			if got := s.Text(tc.message); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBase64IsRedactedAtAnyAlignment(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(length int) string {
		out := make([]byte, length)
		for i := range out {
			out[i] = byte('!' + random.IntN(94))
		}
		return string(out)
	}
	for range 500 {
		secret := text(4 + random.IntN(30))
		var s Set
		s.Add(secret)
		message := "got " + b64(text(random.IntN(7))+secret+text(random.IntN(7))) + " here"
		if got := s.Text(message); got != "got [redacted] here" {
			t.Fatalf("secret %q: %q became %q", secret, message, got)
		}
	}
}

func TestAddDocument(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write([]byte("password: canary-7")); err != nil || packer.Close() != nil {
		t.Fatal("cannot pack the document")
	}
	for name, document := range map[string]string{
		"YAML":     "a: 1\n---\n---\ndb:\n  password: [canary-7]\n",
		"JSON":     `{"password": "canary\u002d7"}`,
		"Broken":   "password: \"canary-7\" # new\n\tb: [",
		"Template": "{{ if .x }}\npassword: canary-7\n{{ end }}",
		"EnvFile":  "user=me\npassword=canary-7\n",
		"Token":    "canary-7\n",
		"Windows":  "\uFEFFpassword: canary-7\r\n",
		"Packed":   packed.String(),
	} {
		var s Set
		s.AddDocument([]byte(document))
		if got, want := s.Text("password is canary-7"), "password is [redacted]"; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	var s Set
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			secret := fmt.Sprintf("canary-%d", i)
			s.Add(secret)
			if got := s.Text(secret); strings.Contains(got, "canary") {
				t.Errorf("got %q", got)
			}
		})
	}
	group.Wait()
}

func TestJSONThatYAMLRefuses(t *testing.T) {
	var s Set
	s.AddDocument([]byte(`{"icon": "\ud83d\ude80", "password": "canary-7"}`))
	if got, want := s.Text("password canary-7"), "password "+Mask; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestManyValuesTakeLittleMemory(t *testing.T) {
	const count = 20_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	var s Set
	for i := range count {
		s.Add(fmt.Sprintf("the password of user %d!", i))
	}
	for i := 0; i < count; i += 97 {
		if got, want := s.WholeValues(fmt.Sprintf("the password of user %d! is not the password of user %[1]d?", i)), fmt.Sprintf("%s is not the password of user %d?", Mask, i); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if each := (heap() - before) / count; each > 600 {
		t.Errorf("a value takes %d bytes", each)
	}
	runtime.KeepAlive(&s)
}

func TestSearchOverBudgetRedactsTheRest(t *testing.T) {
	var s Set
	s.Add("canary-7")
	for length := 1000; length < 1200; length++ {
		s.Add(strings.Repeat("a", length) + "!")
	}
	got := s.WholeValues("start " + strings.Repeat("a", 20_000) + " canary-7 end")
	if !strings.HasPrefix(got, "start a") || !strings.HasSuffix(got, "a"+Mask) {
		t.Errorf("got %.20q … %q", got, got[len(got)-20:])
	}
}

func TestNumbersAreRedactedInDecimal(t *testing.T) {
	var s Set
	s.AddDocument([]byte("{a: 0xF1206, b: 2.16e7}"))
	if got, want := s.Text("987654, 21600000, 2.16e+07"), "[redacted], [redacted], [redacted]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add("canary-7", "got ", " here")
	f.Add("a\nb\"c", "", "")
	f.Fuzz(func(t *testing.T, value, before, after string) {
		secret := "S3cret" + strings.TrimSpace(value)
		var s Set
		s.Add(secret)
		for _, form := range []string{secret, trimDelimiters(strconv.Quote(secret)), b64(secret)} {
			if got := s.Text(before + form + after); strings.Contains(got, form) {
				t.Errorf("%q is still in %q", form, got)
			}
		}
	})
}
