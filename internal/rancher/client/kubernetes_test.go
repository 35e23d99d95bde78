package client

import (
	"errors"
	"net/http"
	"strings"
	"testing"
)

// The digests are those that wrangler 3.7.1 gives.
func TestMachineDeploymentName(t *testing.T) {
	for length, end := range map[int]string{55: "-workers", 56: "-8d9b75", 57: "-0e893"} {
		cluster := strings.Repeat("c", length)
		if got := MachineDeploymentName(cluster, "workers"); got != cluster+end {
			t.Errorf("A cluster name of %d letters gives %s, want it to end in %s", length, got, end)
		}
	}
}

func TestOnlyAnAnswerAboutTheObjectHidesIt(t *testing.T) {
	for name, c := range map[string]struct {
		status            int
		body              string
		hidden, notServed bool
	}{
		"its own 404":      {404, `{"kind":"Status","reason":"NotFound","details":{"name":"prod","kind":"clusters"}}`, true, false},
		"its own 403":      {403, `{"kind":"Status","reason":"Forbidden","details":{"name":"prod","kind":"clusters"}}`, true, false},
		"another object's": {404, `{"kind":"Status","reason":"NotFound","details":{"name":"local","kind":"clusters"}}`, false, false},
		"no object's":      {404, `{"kind":"Status","reason":"NotFound","details":{}}`, false, true},
		"an unknown path":  {404, "404 page not found\n", false, true},
		"a page":           {403, "<html>Forbidden</html>", false, false},
		"Rancher's proxy":  {403, `{"type":"error","code":"Forbidden"}`, false, false},
	} {
		_, err := connect(t, serve(t, reply(c.status, c.body))).ProvisioningCluster(t.Context(), "fleet-default", "prod")
		if err == nil || IsHidden(err) != c.hidden || errors.Is(err, ErrNotServed) != c.notServed || IsNotFound(err) && !c.hidden {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNamesStayWithinTheirPathSegment(t *testing.T) {
	client := connect(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("A request went to %s", r.URL) }))
	for _, ref := range []MachineConfigRef{{Kind: "AConfig", Name: "../secrets/x"}, {Kind: "../secret", Name: "x"}, {Kind: "AConfig"}} {
		if _, err := client.MachineConfig(t.Context(), "fleet-default", ref); err == nil {
			t.Errorf("%s gives no error", ref)
		}
	}
}
