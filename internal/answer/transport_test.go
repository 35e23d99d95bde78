package answer

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

type answerFunc func(*http.Request) *http.Response

func (f answerFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

func get(t *testing.T, transport http.RoundTripper, url string, form Form) ([]byte, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(Expect(fair.WithFlow(t.Context(), fair.Flow{Namespace: fmt.Sprintf("%s %p", t.Name(), t)}), form), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func TestEveryFormHasALimit(t *testing.T) {
	for name, tc := range map[string]struct {
		form Form
		code int
		body io.Reader
		want string
	}{
		"Probe":           {Probe, 200, after("", "ok"), "larger than 2 MiB"},
		"Object":          {Object, 200, after(`"`, "x"), "larger than 12 MiB"},
		"NotFound":        {Object, 404, after("", "x"), "larger than 12 MiB"},
		"AStreamsError":   {Streamed, 403, after("", "x"), "larger than 12 MiB"},
		"AnUnaskedSwitch": {Object, 101, after("", "x"), "larger than 12 MiB"},
		"EmptyPods":       {Typed, 200, strings.NewReader(`{"items":[` + repeated("{}", 30_000) + "]}"), "to decode"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := get(t, NewSource().Transport(answerFunc(func(*http.Request) *http.Response {
				return &http.Response{StatusCode: tc.code, Body: io.NopCloser(tc.body)}
			})), "/", tc.form)
			wantLimit(t, err, tc.want)
		})
	}
}

func TestHeadersHaveALimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Warning", strings.Repeat("x", maxHeaderBytes))
	}))
	defer server.Close()
	_, err := get(t, NewSource().Transport(LimitBuffers(&http.Transport{})), server.URL, Object)
	wantLimit(t, err, "headers are larger than 64 KiB")
}

func TestOnlyJSONIsAskedForAndDecoded(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Accept", "application/vnd.kubernetes.protobuf;as=Table,application/json")
	response, err := NewSource().Transport(answerFunc(func(r *http.Request) *http.Response {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: r, Header: http.Header{"Content-Type": {"application/YAML"}}}
	})).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if accept, kind := response.Request.Header.Get("Accept"), response.Header.Get("Content-Type"); accept != "application/json" || kind != "application/octet-stream" {
		t.Errorf("Asked for %s, and passed on %s", accept, kind)
	}
}

func TestRetriesAreCheapAndARepairIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flood, size := &endless{unit: strings.Repeat("x", 1024)}, int64(1<<40)
		transport := NewSource().Transport(answerFunc(func(*http.Request) *http.Response {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(io.LimitReader(flood, size))}
		}))
		for i := range 100 {
			_, err := get(t, transport, "/"+strings.Repeat("a", i), Probe)
			wantLimit(t, err, "larger than 2 MiB")
		}
		if limit := (maxOffenders+1)*maxProbeBytes + 100*freeCost; flood.read > limit {
			t.Errorf("Read %d bytes, want at most %d", flood.read, limit)
		}
		for _, repair := range []struct {
			size int64
			wait time.Duration
		}{{1 << 10, 0}, {1 << 20, suspicion.Initial}} {
			size = repair.size
			time.Sleep(repair.wait)
			if body, err := get(t, transport, "/", Probe); err != nil || int64(len(body)) != size {
				t.Errorf("Got %d of %d bytes, and the error %v", len(body), size, err)
			}
		}
	})
}

func TestManyEndlessServersOfOneNamespaceAreReadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const servers, rounds = 60, 10
		flood := &endless{unit: `"` + strings.Repeat("x", 1024) + `"`}
		for range servers {
			transport := NewSource().Transport(answerFunc(func(*http.Request) *http.Response {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(flood)}
			}))
			for round := range rounds {
				_, err := get(t, transport, fmt.Sprint("/", round), Probe)
				wantLimit(t, err, "larger than 2 MiB")
			}
		}
		if limit := wasteBurst + servers*(maxProbeBytes+rounds*freeCost); flood.read > limit {
			t.Errorf("Read %d MiB, want at most %d", flood.read>>20, limit>>20)
		}
	})
}

// The control plane is trusted, and its clients come from the manager and package inputs. Any other must be built on a limited transport.
func TestNoHTTPClientLacksTheLimits(t *testing.T) {
	unlimited := regexp.MustCompile(`^(http\.(Get|Head|Post|PostForm|DefaultClient|DefaultTransport)|\w+\.(New\w*ForConfig(OrDie)?|HTTPClientFor|TransportFor|\w*RESTClientFor))$`)
	exempt := map[string]bool{
		"../inputs/client.go": true,
		// Downloads are larger than any answer of an API, and package fetch has its own limits for them.
		"../bundle/fetch/transport.go": true,
		// Its transport refuses every request.
		"../bundle/render/kustomize/isolate.go": true,
	}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "../answer/") || exempt[path] {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		limited := strings.Contains(string(text), "answer.LimitBuffers(") && strings.Contains(string(text), ".Transport(")
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.SelectorExpr:
				if name := types.ExprString(node); unlimited.MatchString(name) {
					t.Errorf("%s uses %s; build on remote.Cluster.HTTPClient instead", path, name)
				}
			case *ast.CompositeLit:
				if name := types.ExprString(node.Type); (name == "http.Client" || name == "http.Transport") && !limited {
					t.Errorf("%s makes an %s without LimitBuffers and Source.Transport", path, name)
				}
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
