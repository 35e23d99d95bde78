package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/internal/version"
)

func endless(w http.ResponseWriter, _ *http.Request) {
	for err := error(nil); err == nil; {
		_, err = w.Write(make([]byte, 32<<10))
	}
}

func TestFetchURL(t *testing.T) {
	encoded := func(content string) http.HandlerFunc { return serve(content, "Content-Encoding", "gzip") }
	for name, c := range map[string]struct {
		handler                http.HandlerFunc
		sha256, pin, want, err string
	}{
		"File":               {handler: serve("a"), want: "a"},
		"Digest":             {handler: serve("a"), sha256: digest("a")[7:], want: "a"},
		"WrongDigest":        {handler: serve("b"), sha256: digest("a")[7:], err: "has the digest " + digest("b")},
		"Pinned":             {handler: serve("a"), pin: digest("a"), want: "a"},
		"Moved":              {handler: serve("b"), pin: digest("a"), err: "set sha256 to " + digest("b")[7:] + ", edit the origin, or set refresh"},
		"MovedAndAccepted":   {handler: serve("b"), pin: digest("a"), sha256: digest("b")[7:], want: "b"},
		"NotFound":           {handler: status(404), err: "404 Not Found"},
		"Denied":             {handler: status(403), err: "set secretRef"},
		"Unasked304":         {handler: status(304), err: "304"},
		"Empty":              {handler: serve(""), err: "empty file"},
		"LoginPage":          {handler: serve("\n<!DOCTYPE html><p>hidden"), err: "HTML page"},
		"AtTheLimit":         {handler: serve(strings.Repeat("a", 1<<20)), want: strings.Repeat("a", 1<<20)},
		"TooLarge":           {handler: serve(strings.Repeat("a", 1<<20+1)), err: "limit of 1 MiB"},
		"Endless":            {handler: endless, err: "limit of 1 MiB"},
		"Bomb":               {handler: encoded(compress(strings.Repeat("a", 2<<20))), err: "limit of 1 MiB"},
		"EncodedFile":        {handler: encoded(compress("a")), sha256: digest("a")[7:], want: "a"},
		"DamagedEncoding":    {handler: encoded(compress("a")[:15]), err: "damaged gzip"},
		"MislabelledArchive": {handler: encoded(tgz("a")), want: tgz("a")},
		"MislabelledDigest":  {handler: encoded(tgz("a")), sha256: digest(tgz("a"))[7:], want: tgz("a")},
		"EncodedArchive":     {handler: encoded(compress(tgz("a"))), want: tgz("a")},
		"EncodedTar":         {handler: encoded(tgz("a")), sha256: digest(tarOf("a"))[7:], want: tarOf("a")},
		"RedirectLoop":       {handler: redirect("/a?sig=hidden"), err: "more than 10 times"},
		"RedirectToFTP":      {handler: redirect("ftp://127.0.0.1/hidden"), err: "cannot follow a redirect"},
		"CutShort": {err: "closed before", handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			_, _ = io.WriteString(w, "a")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.handle("/a", c.handler)
			r := Request{Origin: s.file("/a?sig=hidden"), Pin: Pin{Digest: c.pin}}
			r.Origin.SHA256 = c.sha256
			if artifact := checkFetch(t, r, c.want, c.err); artifact != nil {
				equal(t, "pin", Pin{Digest: digest(c.want)}, artifact.Pin)
			}
			equal(t, "User-Agent", version.UserAgent(), s.seen("User-Agent")[0])
		})
	}
}

func TestDeadlines(t *testing.T) {
	const short = 50 * time.Millisecond
	drip := func(every time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, "a")
				_ = http.NewResponseController(w).Flush()
				select {
				case <-time.After(every):
				case <-r.Context().Done():
				}
			}
		}
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		change  func(*limits)
		err     string
	}{
		"Headers": {hang, func(l *limits) { l.headers = short }, "did not answer in time"},
		"Stall":   {drip(time.Hour), func(l *limits) { l.stall = short }, "sent nothing for 50ms"},
		"Total":   {drip(time.Millisecond), func(l *limits) { l.total = short }, "did not finish within 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.handle("/a", c.handler)
			_, err := testEnvironment(c.change).fetch(t.Context(), Request{Origin: s.file("/a")})
			checkError(t, err, c.err)
		})
	}
}

func TestFetchEndsWithItsContext(t *testing.T) {
	s := newServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.handle("/a", func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	if _, err := Fetch(ctx, Options{}, Request{Origin: s.file("/a")}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTLS(t *testing.T) {
	s, plain := newTLSServer(t), newServer(t)
	s.put("/a", "a")
	insecure := s.file("/a")
	insecure.Insecure = true
	checkFetch(t, Request{Origin: s.file("/a"), Credential: credential(t, "ca.crt", s.ca())}, "a", "")
	checkFetch(t, Request{Origin: insecure}, "", "put its CA under ca.crt")
	checkFetch(t, Request{Origin: Origin{Kind: HTTP, Address: "https://" + plain.host()}}, "", "does not speak TLS")
	checkFetch(t, Request{Origin: Origin{Kind: OCI, Address: s.host() + "/a", Insecure: true}}, "", "without insecure")
}

func TestCredentialStaysWithItsOrigin(t *testing.T) {
	const sent = "Bearer hidden"
	for name, c := range map[string]struct {
		path         string
		insecure     bool
		home, others []string
		err          string
	}{
		"SameOrigin":   {path: "/same", home: []string{sent, sent}},
		"OtherPort":    {path: "/port", home: []string{sent}, others: []string{""}},
		"AndBack":      {path: "/back", home: []string{sent, ""}, others: []string{""}},
		"Plain":        {path: "/plain", home: []string{sent}, err: "plain HTTP"},
		"PlainAllowed": {path: "/plain", insecure: true, home: []string{sent}, others: []string{""}},
		"Userinfo":     {path: "/userinfo", home: []string{sent}, err: "user name or password"},
		"Denied":       {path: "/denied", home: []string{sent}, others: []string{""}, err: "gets no credential"},
	} {
		t.Run(name, func(t *testing.T) {
			home, other, plain := newTLSServer(t), newTLSServer(t), newServer(t)
			for _, s := range []*standInServer{home, other, plain} {
				s.put("/a", "a")
			}
			for path, to := range map[string]string{
				"/same": "/a", "/port": other.URL + "/a", "/back": other.URL + "/back", "/plain": plain.URL + "/a?sig=hidden",
				"/userinfo": "https://u:hidden@" + other.host() + "/a", "/denied": other.URL + "/denied?sig=hidden",
			} {
				home.handle(path, redirect(to))
			}
			other.handle("/back", redirect(home.URL+"/a"))
			other.handle("/denied", status(401))
			r := Request{Origin: home.file(c.path + "?sig=hidden"), Credential: credential(t, "token", "hidden", "ca.crt", home.ca())}
			r.Origin.Insecure = c.insecure
			checkFetch(t, r, "a", c.err)
			equal(t, "at the origin", c.home, home.seen("Authorization"))
			equal(t, "elsewhere", c.others, append(other.seen("Authorization"), plain.seen("Authorization")...))
			equal(t, "Referer", c.others, append(other.seen("Referer"), plain.seen("Referer")...))
		})
	}
}

// The stand-in is the proxy, so no name is looked up.
func TestProxy(t *testing.T) {
	proxy := newServer(t)
	proxy.handle("/a", redirect("http://sub.example.com/b"))
	proxy.put("/b", "b")
	env := testEnvironment()
	env.proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	config := credential(t, keyDockerConfig, `{"auths": {"example.com": {"username": "u", "password": "p"}}}`)
	_, err := env.fetch(t.Context(), Request{Origin: Origin{Kind: HTTP, Address: "http://example.com/a", Insecure: true}, Credential: config})
	checkError(t, err, "")
	equal(t, "Authorization", []string{"Basic dTpw", ""}, proxy.seen("Authorization"))

	_, err = env.fetch(t.Context(), Request{Origin: Origin{Kind: HTTP, Address: "https://example.com/a"}})
	checkError(t, err, "the proxy answered 404")
}

func TestValidator(t *testing.T) {
	const early, late = "Mon, 02 Jan 2006 15:04:05 GMT", "Mon, 02 Jan 2006 15:04:06 GMT"
	for name, c := range map[string]struct {
		header http.Header
		want   string
	}{
		"ETag":         {http.Header{"Etag": {`"a"`}, "Last-Modified": {early}}, `If-None-Match"a"`},
		"LastModified": {http.Header{"Last-Modified": {early}, "Date": {late}}, "If-Modified-Since" + early},
		"JustWritten":  {http.Header{"Last-Modified": {late}, "Date": {late}}, ""},
		"None":         {http.Header{}, ""},
	} {
		got := validatorOf(c.header)
		equal(t, name, c.want, got.header+got.value)
	}
}
