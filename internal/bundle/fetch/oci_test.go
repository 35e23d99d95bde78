package fetch

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const fileLayerType = "application/vnd.oci.image.layer.v1.tar"

func fileLayer(title, content string) testLayer { return testLayer{fileLayerType, title, content} }
func chartLayer(content string) testLayer       { return testLayer{chartLayerType, "", content} }

func TestLayers(t *testing.T) {
	for name, c := range map[string]struct {
		layers              []testLayer
		manifest, want, err string
	}{
		"Chart":     {layers: []testLayer{{fluxLayerType, "", "flux"}, chartLayer("chart")}, want: "chart"},
		"OldChart":  {layers: []testLayer{{"provenance", "", "p"}, {oldChartLayerType, "", "chart"}}, want: "chart"},
		"Flux":      {layers: []testLayer{fileLayer("a", "a"), {fluxLayerType, "", "flux"}}, want: "flux"},
		"Only":      {layers: []testLayer{fileLayer("a.tgz", "a")}, want: "a"},
		"Image":     {layers: []testLayer{fileLayer("", "a"), fileLayer("", "b")}, err: "like a container image"},
		"Escape":    {layers: []testLayer{fileLayer("a", "a"), fileLayer("b/../../b", "b")}, err: "relative path"},
		"Absolute":  {layers: []testLayer{fileLayer("a", "a"), fileLayer("/b", "b")}, err: "relative path"},
		"Twice":     {layers: []testLayer{fileLayer("a", "a"), fileLayer("./a", "b")}, err: `two layers are named "a"`},
		"TooLarge":  {layers: []testLayer{fileLayer("a", strings.Repeat("a", 1<<20)), fileLayer("b", "b")}, err: "limit of 1 MiB"},
		"TooMany":   {layers: make([]testLayer, 300), err: "more than 256 layers"},
		"None":      {err: "no layers"},
		"Index":     {manifest: `{"manifests": [{}]}`, err: "index of several manifests"},
		"NotJSON":   {manifest: "hidden", err: "not valid"},
		"LoginPage": {manifest: "<html>hidden", err: "HTML page"},
		"BadDigest": {manifest: `{"layers": [{"digest": "../../hidden"}]}`, err: "valid size and SHA-256"},
		"Folder": {err: "folder beside other layers", manifest: `{"layers": [{"annotations": {"org.opencontainers.image.title": "b"}},
			{"annotations": {"org.opencontainers.image.title": "a", "io.deis.oras.content.unpack": "true"}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegistry(newServer(t))
			pushed := r.push("v1", c.layers...)
			if c.manifest != "" {
				r.pushManifest("v1", c.manifest)
			}
			if artifact := checkFetch(t, Request{Origin: r.artifact(":v1")}, c.want, c.err); artifact != nil {
				equal(t, "pin", Pin{"v1", pushed}, artifact.Pin)
			}
		})
	}
}

func TestFilesArePacked(t *testing.T) {
	r := newRegistry(newServer(t))
	r.push("v1", fileLayer("dir/b.yaml", "b"), fileLayer("./a.yaml", "a"))
	r.push("v2", fileLayer("a.yaml", "a"), fileLayer("dir/b.yaml", "b"))
	artifact, err := testEnvironment().fetch(t.Context(), Request{Origin: r.artifact(":v1")})
	checkError(t, err, "")
	checkFetch(t, Request{Origin: r.artifact(":v2")}, contentOf(t, artifact), "")

	var files []string
	archive := tar.NewReader(&gunzipper{from: artifact.blob.reader()})
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		files = append(files, header.Name+"="+string(content))
	}
	equal(t, "files", []string{"a.yaml=a", "dir/b.yaml=b"}, files)
}

func TestReferencesAndDigests(t *testing.T) {
	r := newRegistry(newServer(t))
	old := r.push("latest", chartLayer("old"))
	r.push("latest", chartLayer("new"))
	checkFetch(t, Request{Origin: r.artifact("")}, "new", "")
	checkFetch(t, Request{Origin: r.artifact(":latest@" + old)}, "old", "")
	checkFetch(t, Request{Origin: r.artifact(""), Pin: Pin{"latest", old}}, "old", "")
	checkFetch(t, Request{Origin: r.artifact(""), Pin: Pin{"latest", digest("gone")}}, "", "no longer has the recorded")
	checkFetch(t, Request{Origin: r.artifact(":v9")}, "", "no such repository or tag")

	for _, content := range []string{"wrong", "bad", ""} {
		r.put("/v2/team/app/blobs/"+digest("new"), content)
		checkFetch(t, Request{Origin: r.artifact("")}, "", "layer that does not have")
	}
	r.put("/v2/team/app/manifests/"+old, "{}")
	checkFetch(t, Request{Origin: r.artifact("@" + old)}, "", "manifest that does not have")
	r.handle("/v2/team/app/manifests/"+old, endless)
	checkFetch(t, Request{Origin: r.artifact("@" + old)}, "", "limit of 4 MiB")
}

func TestRegistryChart(t *testing.T) {
	r := newRegistry(newServer(t))
	digests := map[string]string{}
	for _, version := range []string{"1.0.0", "1.10.0+build.1", "1.9.0", "v0.5.0", "2.0.0-rc.1", "20260101", "latest"} {
		digests[version] = r.push(tagOf(version), chartLayer(version))
	}
	r.push("0.1.0", fileLayer("a", "a"))
	for version, c := range map[string]struct{ want, err string }{
		"": {want: "1.10.0+build.1"}, "1.10.0+build.1": {want: "1.10.0+build.1"}, "1.10.0": {want: "1.10.0+build.1"},
		"~1.9": {want: "1.9.0"}, "0.5.0": {want: "v0.5.0"}, ">=2.0.0-0": {want: "2.0.0-rc.1"}, "latest": {want: "latest"},
		"3.0.0": {err: "has 2.0.0-rc.1, 1.10.0+build.1, 1.9.0, 1.0.0, v0.5.0 and 1 more"},
		"../x":  {err: "neither a version nor a range"},
		"0.1.0": {err: "not a Helm chart"},
	} {
		if artifact := checkFetch(t, Request{Origin: r.chart(version)}, c.want, c.err); artifact != nil {
			equal(t, "pin of "+version, Pin{c.want, digests[c.want]}, artifact.Pin)
		}
	}
	checkFetch(t, Request{Origin: r.chart("1.x"), Pin: Pin{"1.0.0", digests["1.0.0"]}}, "1.0.0", "")
	other := r.chart("1.0.0")
	other.Name = "other"
	checkFetch(t, Request{Origin: other}, "", "no such chart")

	r.put("/v2/team/app/tags/list", `{"tags": []}`, "Link", "</v2/team/app/tags/list>")
	checkFetch(t, Request{Origin: r.chart("1.x")}, "", "more than 200 pages")
	checkFetch(t, Request{Origin: r.chart("1.0.0")}, "1.0.0", "")
}

func TestRegistryLogin(t *testing.T) {
	docker := func(entry string) []string {
		return []string{keyDockerConfig, `{"auths": {"https://HOST/v1/": ` + entry + `}}`}
	}
	for name, c := range map[string]struct {
		basic bool
		data  []string
		err   string
	}{
		"Basic":            {basic: true, data: []string{"username", "u", "password", "p"}},
		"BasicWrong":       {basic: true, data: []string{"username", "u", "password", "hidden"}, err: "check the credential"},
		"BasicAnonymous":   {basic: true, err: "set secretRef"},
		"BasicWithToken":   {basic: true, data: []string{"token", "hidden"}, err: "try username and password"},
		"Bearer":           {data: []string{"username", "u", "password", "p"}},
		"BearerWrong":      {data: []string{"username", "u", "password", "hidden"}, err: "cannot get a token for the registry: the server answered 401"},
		"Token":            {data: []string{"token", "granted"}},
		"Auth":             {data: docker(`{"auth": "dTpw"}`)},
		"IdentityToken":    {data: docker(`{"identitytoken": "identity"}`)},
		"RegistryToken":    {data: docker(`{"registrytoken": "granted"}`)},
		"LoginOfOtherHost": {data: []string{keyDockerConfig, `{"auths": {"example.com": {"auth": "dTpw"}}}`}, err: "has no login for 127.0.0.1:"},
	} {
		t.Run(name, func(t *testing.T) {
			r, tokens, storage := newRegistry(newTLSServer(t)), newTLSServer(t), newTLSServer(t)
			r.push("1.0.0", chartLayer("a"))
			storage.put("/blob", "a")
			r.handle("/v2/team/app/blobs/"+digest("a"), redirect(storage.URL+"/blob?sig=hidden"))
			tokens.handle("/token", func(w http.ResponseWriter, request *http.Request) {
				known := request.Header.Get("Authorization") == "Basic dTpw" || request.FormValue("refresh_token") == "identity"
				if !known || request.FormValue("scope") != "repository:team/app:pull" {
					status(401)(w, request)
					return
				}
				_, _ = io.WriteString(w, `{"access_token": "granted"}`)
			})
			if r.require(fmt.Sprintf(`Bearer realm="%s/token?hidden=1"`, tokens.URL), "Bearer granted"); c.basic {
				r.require(`Basic realm="x"`, "Basic dTpw")
			}
			data := []string{"ca.crt", r.ca()}
			for _, text := range c.data {
				data = append(data, strings.ReplaceAll(text, "HOST", r.host()))
			}
			checkFetch(t, Request{Origin: r.chart("1.x"), Credential: credential(t, data...)}, "a", c.err)
			equal(t, "Authorization at the storage", "", strings.Join(storage.seen("Authorization"), ""))
		})
	}
}

func TestPlainTokenServiceGetsNoPassword(t *testing.T) {
	r, tokens := newRegistry(newTLSServer(t)), newServer(t)
	r.require(fmt.Sprintf(`Bearer realm="%s/hidden"`, tokens.URL))
	checkFetch(t, Request{Origin: r.artifact(""), Credential: credential(t, "username", "u", "password", "p", "ca.crt", r.ca())}, "", "plain HTTP")
	equal(t, "requests", 0, tokens.requests())
}

func TestRefreshOfATagAsksForTheDigest(t *testing.T) {
	r := newRegistry(newServer(t))
	r.push("v1", chartLayer("a"))
	b, request := newBundle(t, newCache(t.Context(), testEnvironment()), "ns"), Request{Origin: r.artifact(":v1"), Refresh: time.Millisecond}
	b.await(request, "a")
	eventually(t, "refreshes", func() bool { return r.count("HEAD", 200) > 3 })
	equal(t, "downloads of a manifest and a layer", 2, r.count("GET", 200))
	r.push("v1", chartLayer("b"))
	b.await(request, "b")
}
