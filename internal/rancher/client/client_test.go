package client

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	testSecret = "s3cr3tvalue"
	testToken  = "token-abcde:" + testSecret
)

func serve(t *testing.T, handler http.HandlerFunc) Config {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Config{URL: server.URL, Token: testToken, CABundle: string(ca), Backoff: time.Millisecond}
}

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), testSecret) {
		t.Errorf("got error %v, want one with %q and without the token", err, part)
	}
}

func TestSpellingsOfTheConfig(t *testing.T) {
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"type":"setting","value":%q}`, r.URL.Path+" "+r.Header.Get("Authorization"))
	})
	base := config.URL
	for _, suffix := range []string{"", "/", "/v3", "/v3/", "//", "/v3\n"} {
		for _, token := range []string{testToken, testToken + "\n", " " + testToken + "\r\n", "Bearer " + testToken} {
			config.URL, config.Token = base+suffix, token
			client := connect(t, config)
			got, err := client.ServerVersion(t.Context())
			if want := "/v3/settings/server-version Bearer " + testToken; got != want || err != nil || client.URL() != base {
				t.Errorf("%q with %q: sent %q to %s, %v", suffix, token, got, client.URL(), err)
			}
		}
	}
}

func TestRefusedConfigs(t *testing.T) {
	const url = "https://rancher.example.org"
	for want, config := range map[string]Config{
		"must look like https://":  {URL: "rancher.example.org", Token: testToken},
		"no user name":             {URL: "https://admin:" + testSecret + "@rancher.example.org", Token: testToken},
		"it is empty":              {URL: url, Token: "\n"},
		"must be one word":         {URL: url, Token: testToken + "\nX-Other: 1"},
		"holds no PEM certificate": {URL: url, Token: testToken, CABundle: "LS0tLS1CRUdJTg=="},
	} {
		_, err := New(config)
		wantError(t, err, want)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"wrong, expired or deleted":             reply(401, `{"type":"error","status":"401","message":"Unauthorized 401: must authenticate"}`),
		"scoped to one cluster":                 reply(401, `{"type":"error","status":"401","message":"clusterID does not match"}`),
		`NotUnique for field "Cluster name"`:    reply(422, `{"type":"error","status":422,"code":"NotUnique","fieldName":"Cluster name"}`),
		`HTML page titled "502 Bad Gateway"`:    reply(502, "<html><head><title>502 Bad\n Gateway</title></head></html>"),
		"200 OK with an HTML page":              reply(200, "<!DOCTYPE html><p>Sign in"),
		"200 OK with other content":             reply(200, `{"status":"ok"}`),
		"404 Not Found with an empty body":      reply(404, ""),
		"bad header Bearer token-abcde:[redact": reply(400, `{"type":"error","message":"bad header Bearer `+testToken+`"}`),
	} {
		_, err := connect(t, serve(t, handler)).Cluster(t.Context(), "c-abcde")
		wantError(t, err, want)
		if IsNotFound(err) || IsForbidden(err) {
			t.Errorf("%v is mistaken for a 403 or 404 from Rancher", err)
		}
	}
}

func TestAnErrorKeepsLittleOfALongAnswer(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	body := fmt.Sprintf(`{"type":"error","code":"Code%[1]s","fieldName":"field%[1]s","message":"The cause%[1]s"}`, long)
	_, err := connect(t, serve(t, reply(403, body))).CreateCluster(t.Context(), nil)
	wantError(t, err, "The cause")
	if size := len(err.Error()); size > 64<<10 || !IsForbidden(err) {
		t.Errorf("the error has %d bytes, and IsForbidden is %t", size, IsForbidden(err))
	}
}

func TestAnUntrustedCertificateIsExplained(t *testing.T) {
	config := serve(t, reply(200, `{"type":"cluster"}`))
	config.CABundle = ""
	_, err := connect(t, config).CreateCluster(t.Context(), nil)
	wantError(t, err, "set caBundle")
	if !HadNoEffect(err) {
		t.Error("a create whose handshake failed is not reported as having had no effect")
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	config := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		panic(http.ErrAbortHandler) // A return would answer 200, which the client may still read.
	})
	config.Timeout = 200 * time.Millisecond
	_, err := connect(t, config).CreateCluster(t.Context(), nil)
	wantError(t, err, "timed out after 600ms")
	if HadNoEffect(err) {
		t.Error("a create that timed out is reported as having had no effect")
	}
}

func TestOnlySafeRequestsAreRetried(t *testing.T) {
	for _, tc := range []struct {
		method, retryAfter string
		status, want       int
		noEffect           bool
	}{
		{http.MethodGet, "", 503, maxAttempts, false},
		{http.MethodDelete, "", 500, maxAttempts, false},
		{http.MethodPost, "", 429, maxAttempts, true},
		{http.MethodPost, "", 502, 1, false},
		{http.MethodPut, "", 500, 1, false},
		{http.MethodPost, "", 422, 1, true},
		{http.MethodGet, "3600", 429, 1, true},
	} {
		var calls atomic.Int64
		client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			w.Header().Set("Retry-After", tc.retryAfter)
			reply(tc.status, `{"type":"error"}`)(w, r)
		}))
		_, err := client.send(t.Context(), request{method: tc.method, collection: "clusters"})
		if err == nil || int(calls.Load()) != tc.want || HadNoEffect(err) != tc.noEffect {
			t.Errorf("%+v: %d calls, no effect %v, error %v", tc, calls.Load(), HadNoEffect(err), err)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	began := time.Now()
	client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if time.Since(began) < time.Second {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		reply(200, `{"type":"setting","value":"v2.11.16"}`)(w, r)
	}))
	if version, err := client.ServerVersion(t.Context()); version != "v2.11.16" || err != nil {
		t.Errorf("got %q, %v", version, err)
	}
}

func TestTheTokenStaysOnTheConfiguredHost(t *testing.T) {
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other host got %s", r.URL) }).URL
	client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v3/nodepools":
			http.Redirect(w, r, elsewhere+"/login?session="+testSecret, http.StatusFound)
		case r.URL.Query().Get("marker") == "":
			_, _ = fmt.Fprintf(w, `{"type":"collection","data":[{"id":"c:a","clusterId":"c"}],"pagination":{"next":%q}}`, elsewhere+"/x?marker=b")
		default:
			// The listing has restarted, and ignores the filter.
			reply(200, `{"type":"collection","data":[{"id":"c:a","clusterId":"c"},{"id":"c:b","clusterId":"c"},{"id":"d:a","clusterId":"d"}]}`)(w, r)
		}
	}))
	pools, err := client.NodePools(t.Context(), "c")
	var ids []string
	for _, p := range pools {
		ids = append(ids, p.ID)
	}
	if diff := cmp.Diff([]string{"c:a", "c:b"}, ids); diff != "" || err != nil {
		t.Errorf("%s%v", diff, err)
	}
	_, err = client.ServerVersion(t.Context())
	wantError(t, err, "a redirect to "+elsewhere+"/login")
}

func TestAnIDStaysOnePathSegment(t *testing.T) {
	client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"type":"cluster","name":%q}`, r.URL.RequestURI())
	}))
	for _, id := range []string{"..", "../tokens", "a/b"} {
		wantError(t, client.DeleteCluster(t.Context(), id), "is not a Rancher ID")
	}
	wantError(t, client.DeleteCluster(t.Context(), ""), "the ID is empty")
	if cluster, err := client.Cluster(t.Context(), "a?action=x#"); err != nil || cluster.Name != "/v3/clusters/a%3Faction=x%23" {
		t.Errorf("got %+v, %v", cluster, err)
	}
}

func TestAnUnscopedTokenIsRevoked(t *testing.T) {
	var revoked atomic.Bool
	client := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		revoked.Store(r.Method+" "+r.URL.Path == "DELETE /v3/tokens/token-x")
		reply(201, `{"type":"token","id":"token-x","token":"token-x:`+testSecret+`","clusterId":null}`)(w, r)
	}))
	_, err := client.CreateToken(t.Context(), "c-abcde", "", time.Hour)
	wantError(t, err, "none that is scoped to cluster c-abcde")
	if !revoked.Load() {
		t.Error("the token was left alive")
	}
}

func TestProxyTrustsOnlyACAThatWorks(t *testing.T) {
	var cacerts atomic.Value
	config := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"type":"setting","value":%q}`, cacerts.Load())
	})
	ca, server := config.CABundle, config.URL+"/k8s/clusters/c-abcde"
	config.CABundle, config.InsecureSkipTLSVerify = "", true
	for setting, want := range map[string]Proxy{ca: {Server: server, CA: ca}, "": {Server: server, Insecure: true}} {
		cacerts.Store(setting)
		if got, err := connect(t, config).Proxy(t.Context(), "c-abcde"); got != want || err != nil {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}
