package fetch

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseCredential(t *testing.T) {
	ca := newTLSServer(t).ca()
	docker := func(entry string) []string {
		return []string{keyDockerConfig, `{"auths": {"example.com": ` + entry + `}}`}
	}
	for name, c := range map[string]struct {
		data, secrets []string
		err           string
	}{
		"Basic":          {data: []string{"username", "u\n", "password", "p \r\n"}, secrets: []string{"dTpwIA==", "p "}},
		"Token":          {data: []string{"token", " t\n", "other", "x"}, secrets: []string{"t"}},
		"OnlyCA":         {data: []string{"ca.crt", ca}, secrets: []string{}},
		"DockerAuth":     {data: docker(`{"auth": "dTpwOnE="}`), secrets: []string{"dTpwOnE=", "p:q"}},
		"DockerIdentity": {data: docker(`{"auth": "dTo=", "identitytoken": "i"}`), secrets: []string{"i"}},
		"Empty":          {data: []string{"pass", "hidden"}, err: "has no value under"},
		"NoPassword":     {data: []string{"username", "hidden"}, err: "no password"},
		"NoUsername":     {data: []string{"password", "hidden"}, err: "no username"},
		"Mixed":          {data: []string{"username", "u", "password", "hidden", "token", "hidden"}, err: "mixes"},
		"MixedDocker":    {data: append(docker(`{}`), "token", "hidden"), err: "mixes"},
		"HeaderInToken":  {data: []string{"token", "hidden\r\nHost: b"}, err: "line break"},
		"ColonInName":    {data: []string{"username", "a:hidden", "password", "p"}, err: "colon"},
		"BadCA":          {data: []string{"ca.crt", "hidden"}, err: "no certificate"},
		"DockerNotJSON":  {data: []string{keyDockerConfig, "hidden"}, err: "not JSON"},
		"DockerHelper":   {data: docker(`{}`), err: "helpers are not run"},
		"DockerBadAuth":  {data: docker(`{"auth": "hidden"}`), err: "for example.com: auth is not"},
		"DockerHalf":     {data: docker(`{"password": "hidden"}`), err: "needs a password"},
		"DockerHeader":   {data: docker(`{"registrytoken": "hidden\nb"}`), err: "line break"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := ParseCredential(secretData(c.data...))
			if checkError(t, err, c.err); err == nil {
				equal(t, "secrets", c.secrets, got.Secrets())
			}
		})
	}
}

func TestCredentialIsNeverPrinted(t *testing.T) {
	r := Request{Credential: credential(t, "token", "hidden")}
	if text := fmt.Sprintf("%v %+v %#v", r, r, r); strings.Contains(text, "hidden") {
		t.Error(text)
	}
}

func TestCredentialsDiffer(t *testing.T) {
	ids := map[credentialID]bool{}
	all := [][]string{
		nil, {"token", "ab"}, {"token", "ab", "ca.crt", newTLSServer(t).ca()},
		{"username", "a", "password", "bc"}, {"username", "ab", "password", "c"},
	}
	for _, data := range all {
		ids[credential(t, data...).id] = true
	}
	equal(t, "distinct", len(all), len(ids))
}

func TestDockerConfigChoosesByHost(t *testing.T) {
	auths := map[string]dockerAuth{}
	for _, key := range []string{"https://a.example.com/v1/", "B.example.com:443", "b.example.com/team", "c.example.com:5000", "https://index.d.example.com/v1/"} {
		auths[key] = dockerAuth{RegistryToken: key}
	}
	config := credential(t, keyDockerConfig, toJSON(map[string]any{"auths": auths}))
	for address, want := range map[string]string{
		"a.example.com/x":              "https://a.example.com/v1/",
		"https://a.example.com/x.yaml": "https://a.example.com/v1/",
		"b.example.com/teams":          "B.example.com:443",
		"b.example.com/team/app":       "b.example.com/team",
		"c.example.com:5000/x":         "c.example.com:5000",
		"c.example.com/x":              "",
		"sub.a.example.com/x":          "",
		"https://a.example.com:8443/x": "",
		"d.example.com/x":              "",
	} {
		origin := Origin{Kind: OCI, Address: address}
		if strings.HasPrefix(address, "https:") {
			origin.Kind = HTTP
		}
		at, err := origin.locate()
		checkError(t, err, "")
		equal(t, address, want, config.accessTo(at).token)
	}
}
