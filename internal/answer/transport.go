package answer

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// maxReadErrorBytes is how much is passed on of the body of a failed read. Such errors are cached, and a real one is a few lines.
const maxReadErrorBytes = 16 << 10

var (
	// otherEncodings are those that client-go decodes apart from JSON. What they take when decoded cannot be estimated.
	otherEncodings = regexp.MustCompile(`(?i)protobuf|yaml|cbor`)
	// net/http has no error value for this.
	headersTooLarge = regexp.MustCompile(`response headers exceeded|header list larger than`)
)

// LimitBuffers bounds what a transport reads before Source.Transport can count it. Call it before HTTP/2 is set up.
func LimitBuffers(transport *http.Transport) *http.Transport {
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow, MaxReadFrameSize: readSize}
	return transport
}

// Transport limits the answers that come through next, which must do the decompression. It returns a response only once
// its whole body is read, unless the request expects the form Streamed and succeeds, or asks for an upgrade and gets it.
//
// An answer is charged to the scope of its request's context. Without a scope, a large one is held until that context ends.
func (s *Source) Transport(next http.RoundTripper) http.RoundTripper { return transport{s, next} }

type transport struct {
	source *Source
	next   http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(acceptingOnlyJSON(request))
	if err != nil {
		if headersTooLarge.MatchString(err.Error()) {
			return nil, Limitf("the answer's headers are larger than %d KiB; %s", maxHeaderBytes>>10, CheckServer)
		}
		return nil, err
	}
	form, succeeded := formOf(request.Context()), response.StatusCode/100 == 2
	if form == Streamed && succeeded || response.StatusCode == http.StatusSwitchingProtocols && request.Header.Get("Upgrade") != "" {
		return response, nil
	}
	body, err := t.read(request, response.Body, form)
	if IsLimit(err) {
		return nil, err
	}
	if !succeeded && request.Method == http.MethodGet && len(body) > maxReadErrorBytes {
		body = bytes.Clone(body[:maxReadErrorBytes])
	}
	if otherEncodings.MatchString(response.Header.Get("Content-Type")) {
		response.Header.Set("Content-Type", "application/octet-stream")
	}
	response.Body = io.NopCloser(&replay{body, err})
	return response, nil
}

func (t transport) read(request *http.Request, body io.ReadCloser, form Form) ([]byte, error) {
	defer body.Close() //nolint:errcheck // It is only read.
	ctx, end := WithScope(request.Context())
	defer end()
	m := meter{scanner: scanner{typed: form == Typed}, maxBytes: form.maxBytes(), source: t.source, request: request.Method + " " + request.URL.Path}
	data, err := m.readAll(ctx, body)
	if err == nil && scopeOf(request.Context()) == nil {
		err = HoldLarge(request.Context(), m.cost)
	}
	return data, err
}

// HoldLarge counts a decoded answer as kept until ctx ends, in so far as it is larger than ordinary ones are.
func HoldLarge(ctx context.Context, size int) error {
	const ordinary = 1 << 20
	if size <= ordinary {
		return nil
	}
	return Hold(ctx).Add(size - ordinary)
}

// acceptingOnlyJSON takes the other encodings out of a request's Accept header.
func acceptingOnlyJSON(request *http.Request) *http.Request {
	accept := request.Header.Get("Accept")
	if !strings.Contains(accept, "application/vnd.") && !strings.Contains(accept, "application/cbor") {
		return request
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", strings.Join(slices.DeleteFunc(strings.Split(accept, ","), otherEncodings.MatchString), ","))
	return request
}

// A replay returns a body that was read, and then the error that cut it short, if any.
type replay struct {
	data []byte
	err  error
}

func (r *replay) Read(p []byte) (int, error) {
	n := copy(p, r.data)
	switch r.data = r.data[n:]; {
	case len(r.data) > 0:
		return n, nil
	case r.err != nil:
		return n, r.err
	}
	return n, io.EOF
}
