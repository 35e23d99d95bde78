package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func clientAnswering(t *testing.T, code int, body string) *Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return New(dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL}), "garden-dev", "test")
}

func TestOnlyA404ForTheObjectItselfMeansGone(t *testing.T) {
	const status = `{"apiVersion":"v1","kind":"Status","status":"Failure",`
	cases := map[string]struct {
		code int
		body string
		gone bool
	}{
		"that Shoot":      {404, status + `"code":404,"reason":"NotFound","details":{"name":"prod","kind":"shoots"}}`, true},
		"its namespace":   {404, status + `"code":404,"reason":"NotFound","details":{"name":"garden-dev","kind":"namespaces"}}`, false},
		"an unserved API": {404, status + `"code":404,"reason":"NotFound","details":{}}`, false},
		"a proxy's page":  {404, `404 page not found`, false},
		"a refusal":       {403, status + `"code":403,"reason":"Forbidden","details":{"name":"prod","kind":"shoots"}}`, false},
		"an outage":       {503, `service unavailable`, false},
	}
	for name, tc := range cases {
		shoot, err := clientAnswering(t, tc.code, tc.body).Get(t.Context(), Shoots, "prod")
		if shoot != nil || (err == nil) != tc.gone {
			t.Errorf("%s: got %v, %v; gone is %t", name, shoot, err, tc.gone)
		}
	}
}

func TestAnUndecodableKubeconfigIsNotQuoted(t *testing.T) {
	client := clientAnswering(t, 201, `{"apiVersion":"v1","kind":"X","status":{"kubeconfig":"canary!"}}`)
	if _, _, err := client.Kubeconfig(t.Context(), KubeconfigRequest{Shoot: "prod"}); err == nil || strings.Contains(err.Error(), "canary") {
		t.Errorf("error is %v", err)
	}
}
