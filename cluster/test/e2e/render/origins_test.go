package render_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

const (
	originPassword = "canary-login"
	manifestType   = "application/vnd.oci.image.manifest.v1+json"
)

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// An origin maps the paths of a web server, a chart repository and a registry to their content.
type origin map[string]string

func (o origin) push(repository, tag, mediaType, layer string) {
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "config": {"mediaType": "application/vnd.cncf.helm.config.v1+json", "digest": %q, "size": 2},
		"layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`, manifestType, digest("{}"), mediaType, digest(layer), len(layer))
	prefix := "/v2/" + repository
	o[prefix+"/manifests/"+tag], o[prefix+"/manifests/"+digest(manifest)], o[prefix+"/blobs/"+digest(layer)] = manifest, manifest, layer
}

func (o origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, found := o[r.URL.Path]
	switch _, password, _ := r.BasicAuth(); {
	case password != originPassword:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, "wrong password "+password, http.StatusUnauthorized)
		return
	case !found:
		http.NotFound(w, r)
		return
	case strings.Contains(r.URL.Path, "/manifests/"):
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Docker-Content-Digest", digest(content))
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content)
}

// startOrigin returns a TLS server's host, and a function that gives a bundle with one entry and the Secret login.
func startOrigin(t *testing.T) (host string, files func(entry, password string) string) {
	t.Helper()
	chart, tree := string(chartWith("user: reader", "echo: "+originPassword).Pack("app")), string(tarball.Files{"prod/kustomization.yaml": "resources: [a.yaml]", "prod/a.yaml": configMap("built")}.Pack("repo"))
	content := origin{
		"/install.yaml": configMap("plain"), "/repo.tar.gz": tree, "/app-1.2.3.tgz": chart,
		"/index.yaml": "apiVersion: v1\nentries:\n  app:\n  - {name: app, version: 1.2.3, urls: [app-1.2.3.tgz]}\n",
	}
	content.push("addons", "v3", "application/vnd.cncf.flux.content.v1.tar+gzip", tree)
	content.push("charts/app", "1.2.3", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", chart)
	server := httptest.NewTLSServer(content)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server.Listener.Addr().String(), func(entry, password string) string {
		return bundle("app", "templates: [{"+strings.Replace(entry, "}", ", secretRef: {name: login}}", 1)+"}]") +
			fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: reader, password: %s, ca.crt: %q}}", password, ca)
	}
}

func TestOriginsAreDownloaded(t *testing.T) {
	host, files := startOrigin(t)
	cases := map[string]struct{ entry, want, note string }{
		"File":       {"http: {url: 'https://%s/install.yaml'}, raw: true", "plain", digest(configMap("plain"))},
		"Archive":    {"http: {url: 'https://%s/repo.tar.gz'}, kustomize: true, path: prod", "built", "sha256:"},
		"ChartAtURL": {"http: {url: 'https://%s/app-1.2.3.tgz'}, helm: {}", "app", "sha256:"},
		"Repository": {"chart: {repository: 'https://%s', name: app, version: 1.x}, refresh: 10m", "app", "1.2.3 sha256:"},
		"Artifact":   {"oci: {reference: '%s/addons:v3'}, kustomize: true, path: prod", "built", "v3 sha256:"},
		"Registry":   {"chart: {repository: 'oci://%s/charts', name: app, version: 1.2.3}", "app", "1.2.3 sha256:"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			entry := fmt.Sprintf(tc.entry, host)
			got := mustRender(t, files(entry, originPassword), "-", "-o", "json")
			if diff := cmp.Diff([]string{"ConfigMap " + tc.want}, ours(t, got.stdout).names()); diff != "" {
				t.Error(diff)
			}
			if !strings.Contains(got.stderr, "downloaded templates[0]: "+tc.note) || strings.Contains(got.stdout+got.stderr, "canary") || tc.want == "app" && !strings.Contains(got.stdout, "reader") {
				t.Errorf("got %+v, want the note %q, and only the password redacted", got, tc.note)
			}
			wantRefusal(t, render(t, files(entry, "canary-wrong"), "-"), "templates[0]: ", "401")
		})
	}
}

func TestFailedDownloads(t *testing.T) {
	host, files := startOrigin(t)
	plain := "http: {url: 'https://" + host + "/install.yaml'}"
	cases := map[string]struct{ files, want string }{
		"NotFound":    {files("http: {url: 'https://"+host+"/none.yaml?token=canary'}", originPassword), "404"},
		"OtherDigest": {files(strings.Replace(plain, "}", ", sha256: "+strings.Repeat("a", 64)+"}", 1), originPassword), strings.Repeat("a", 64)},
		"NoSecret":    {strings.Replace(files(plain, originPassword), "metadata: {name: login}", "metadata: {name: other}", 1), "Secret login does not exist in the files"},
		"NoPassword":  {strings.Replace(files(plain, originPassword), "password:", "pw:", 1), "cannot use Secret login"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, render(t, tc.files, "-", "--allow-link-local-sources"), "templates[0]: ", tc.want)
		})
	}
}
