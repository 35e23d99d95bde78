package sources

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// callRegistry bypasses the origin's gate and log.
func (o *origin) callRegistry(method, path, body string) http.Header {
	o.t.Helper()
	r, w := httptest.NewRequestWithContext(o.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", manifestType)
	if o.registry.ServeHTTP(w, r); w.Code >= http.StatusMultipleChoices {
		o.t.Fatalf("%s %s: %d %s", method, path, w.Code, w.Body)
	}
	return w.Header()
}

// push stores files as an artifact with one layer, and returns the digest of its manifest.
func (o *origin) push(repository, tag string, files tarball.Files) string {
	o.t.Helper()
	upload := func(mediaType, blob string) string {
		o.callRegistry(http.MethodPost, "/v2/"+repository+"/blobs/uploads/?digest="+digestOf(blob), blob)
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digestOf(blob), len(blob))
	}
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`, manifestType,
		upload("application/vnd.oci.empty.v1+json", "{}"), upload("application/vnd.oci.image.layer.v1.tar+gzip", string(files.Pack(""))))
	o.callRegistry(http.MethodPut, "/v2/"+repository+"/manifests/"+tag, manifest)
	return digestOf(manifest)
}

// A publisher releases versions of the chart "app" with the real Helm, in the origin's chart repository and its registry.
type publisher struct {
	*origin

	dir   string
	index string
	// archives and manifests hold the digests of each version.
	archives, manifests map[string]string
}

// publish releases a chart with one ConfigMap. That is named after the release, and its value is the version and the value "suffix".
func (o *origin) publish(versions ...string) *publisher {
	o.t.Helper()
	p := &publisher{origin: o, dir: tarball.Files{"ca.crt": string(o.ca())}.Write(o.t), archives: map[string]string{}, manifests: map[string]string{}}
	p.release(versions...)
	return p
}

func (p *publisher) release(versions ...string) {
	p.t.Helper()
	for _, version := range versions {
		name := "app-" + version + ".tgz"
		p.helm("package", tarball.Files{
			"Chart.yaml":         "{apiVersion: v2, name: app, version: " + version + "}",
			"values.yaml":        `suffix: ""`,
			"templates/app.yaml": configMap("{{ .Release.Name }}", "{{ .Chart.Version }}{{ .Values.suffix }}"),
		}.Write(p.t))
		p.helm("push", name, "oci://"+p.host()+"/charts", "--ca-file=ca.crt")
		archive := p.read(name)
		p.serve("/charts/"+name, archive)
		p.archives[version] = digestOf(archive)
		p.manifests[version] = p.callRegistry(http.MethodHead, "/v2/charts/app/manifests/"+version, "").Get("Docker-Content-Digest")
	}
	p.helm("repo", "index", ".")
	p.index = p.read("index.yaml")
	p.serve("/charts/index.yaml", p.index)
}

func (p *publisher) read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	framework.Check(p.t, err)
	return string(content)
}

func (p *publisher) helm(args ...string) {
	p.t.Helper()
	program, err := tools.Path(p.t.Context(), "helm4")
	framework.Check(p.t, err)
	command := exec.CommandContext(p.t.Context(), program, args...)
	command.Dir, command.Env = p.dir, []string{"HOME=" + p.dir}
	if out, err := command.CombinedOutput(); err != nil {
		p.t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
}
