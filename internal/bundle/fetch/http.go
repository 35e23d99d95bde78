package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

const errBadGzip = problem("the server sent damaged gzip data")

var (
	gzipMagic = []byte{0x1f, 0x8b}
	htmlStart = regexp.MustCompile(`^(?i)\x{feff}?\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|!--|(html|head|body|meta|script|title|h[1-6]|div|p|center)[\s>])`)
)

// A validator lets a server say that its content has not changed.
type validator struct{ header, value string }

func validatorOf(header http.Header) validator {
	if etag := header.Get("ETag"); etag != "" {
		return validator{"If-None-Match", etag}
	}
	// A file that was written in the second of the answer may change again and keep its Last-Modified.
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if date, dateErr := http.ParseTime(header.Get("Date")); err != nil || dateErr == nil && date.Sub(modified) < time.Second {
		return validator{}
	}
	return validator{"If-Modified-Since", header.Get("Last-Modified")}
}

// get returns an answer of 200, or of 304 if since is set.
func (a attempt) get(ctx context.Context, u *url.URL, encoding string, since validator) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, problem("the address is not a valid URL")
	}
	granted := a.accessTo(u)
	if header := granted.header(); header != "" {
		request.Header.Set("Authorization", header)
	}
	if request.Header.Set("Accept-Encoding", encoding); since.value != "" {
		request.Header.Set(since.header, since.value)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotModified && since.value != "" {
		return response, nil
	}
	return nil, refusal(response, granted)
}

func (a attempt) accessTo(u *url.URL) access {
	if !sameOrigin(u, a.at.url) {
		return foreignAccess
	}
	return a.credential.accessTo(a.at)
}

// refusal closes an answer that is no success, and explains it.
func refusal(response *http.Response, granted access) error {
	_ = response.Body.Close()
	if leftOrigin(response.Request) {
		granted.denied = "the request was redirected to another server, which gets no credential"
	}
	if response.StatusCode == http.StatusBadRequest && response.Request.URL.Scheme == "http" {
		return problem("the server answered 400 Bad Request to plain HTTP; if it speaks TLS, use that, without insecure")
	}
	return statusProblem(response.StatusCode, granted.denied)
}

// A file is something to download.
type file struct {
	url *url.URL
	// pin has the expected digest, if there is one.
	pin Pin
	// check decides whether the download is the right one.
	check func(*blob) error
}

// lastFile is what the last download gave.
type lastFile struct {
	url       string
	pin       Pin
	validator validator
}

func (a attempt) fetchURL(ctx context.Context) (*Artifact, error) {
	return a.fetchFile(ctx, file{url: a.at.url, pin: a.pin, check: func(b *blob) error {
		switch {
		case b.digest == a.pin.Digest:
			return nil
		case htmlStart.Match(b.head()):
			return errHTML
		case b.size == 0:
			// It would be pinned, or on a refresh prune every object.
			return problem("the server sent an empty file")
		case a.at.digest != "":
			return problemf("the content has the digest %s, but sha256 asks for %s; check the address, or correct sha256", b.digest, a.at.digest)
		case a.pin.Digest != "":
			return problemf("the address now serves other content than the recorded %s; to accept it, set sha256 to %s, %s",
				a.pin.Digest, strings.TrimPrefix(b.digest, digestPrefix), moveCure)
		}
		return nil
	}})
}

func (a attempt) fetchFile(ctx context.Context, f file) (*Artifact, error) {
	var since validator
	held := a.held(a.last.pin)
	if held != nil && f.pin.Digest == "" && a.last.url == f.url.String() && a.last.pin.Version == f.pin.Version {
		since = a.last.validator
	}
	response, err := a.get(ctx, f.url, "identity", since)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return held, nil
	}
	b, err := a.download(response, f.pin.Digest)
	if err != nil {
		return nil, err
	}
	if err := f.check(b); err != nil {
		b.free()
		return nil, err
	}
	a.last = lastFile{f.url.String(), Pin{f.pin.Version, b.digest}, validatorOf(response.Header)}
	return a.keep(b, a.last.pin), nil
}

// download stores a body. Object stores send Content-Encoding: gzip unasked, both for a file that they compressed
// and for a .tgz as it is. The expected digest tells which, and otherwise an archive stays compressed.
func (a attempt) download(response *http.Response, digest string) (*blob, error) {
	if response.ContentLength > a.env.limits.artifactBytes {
		return nil, a.env.store.tooLarge()
	}
	raw, err := a.env.store.copy(response.Body)
	if err != nil {
		return nil, err
	}
	encoded := strings.HasSuffix(strings.ToLower(response.Header.Get("Content-Encoding")), "gzip") && bytes.HasPrefix(raw.head(), gzipMagic)
	if !encoded || raw.digest == digest {
		return raw, nil
	}
	archive := isCompressedTar(raw)
	if archive && digest == "" {
		return raw, nil
	}
	decoded, err := a.env.store.copy(&gunzipper{from: raw.reader()})
	if err == nil && archive && decoded.digest != digest {
		decoded.free()
		return raw, nil
	}
	raw.free()
	return decoded, err
}

func isCompressedTar(b *blob) bool {
	var header [262]byte
	_, err := io.ReadFull(&gunzipper{from: b.reader()}, header[:])
	return err == nil && string(header[257:]) == "ustar"
}

// A gunzipper decompresses, and fails with a problem.
type gunzipper struct {
	from   io.Reader
	reader *gzip.Reader
}

func (g *gunzipper) Read(p []byte) (n int, err error) {
	if g.reader == nil {
		g.reader, err = gzip.NewReader(g.from)
	}
	if err == nil {
		n, err = g.reader.Read(p)
	}
	if _, explained := errors.AsType[problem](err); err != nil && !explained && !errors.Is(err, io.EOF) {
		err = errBadGzip
	}
	return n, err
}
