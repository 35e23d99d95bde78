package xpkg

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// compile returns an empty Linux program that was built from a module of that path.
func compile(t *testing.T, module string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module " + module, "main.go": "package main\nfunc main() {}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"build", "-o", "program"}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(dir, "program")
}

// mirror matches requests by suffix, so that the tests need not know the programs' versions.
func mirror(t *testing.T, files map[string][]byte) Source {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for suffix, content := range files {
			if strings.HasSuffix(r.URL.Path, suffix) {
				_, _ = w.Write(content)
				return
			}
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return Source{Mirror: server.URL}
}

func checksum(name string, data []byte) []byte {
	return fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(data), name)
}

func tarGz(name string, data []byte) []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	w := tar.NewWriter(zip)
	_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))})
	must(w.Write(data))
	_, _ = w.Close(), zip.Close()
	return out.Bytes()
}

const asset = "vcluster-linux-" + runtime.GOARCH

func TestReleasesAreBundled(t *testing.T) {
	vcluster := must(os.ReadFile(compile(t, "github.com/loft-sh/vcluster")))
	helm := must(os.ReadFile(compile(t, "helm.sh/helm/v3")))
	archive := tarGz("linux-"+runtime.GOARCH+"/helm", helm)
	programs, err := obtainBundled(t.Context(), Options{
		Arch:     runtime.GOARCH,
		VCluster: mirror(t, map[string][]byte{asset: vcluster, "checksums.txt": append(checksum(asset+".sbom", nil), checksum(asset, vcluster)...)}),
		Helm:     mirror(t, map[string][]byte{".tar.gz": archive, ".sha256sum": fmt.Appendf(nil, "%x\n", sha256.Sum256(archive))}),
	}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	got := map[string][32]byte{}
	for _, p := range programs {
		got[p.name] = sha256.Sum256(must(os.ReadFile(p.path)))
	}
	if diff := cmp.Diff(map[string][32]byte{"helm": sha256.Sum256(helm), "vcluster": sha256.Sum256(vcluster)}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestBuildRefuses(t *testing.T) {
	upstream := compile(t, "github.com/loft-sh/vcluster")
	binary := must(os.ReadFile(upstream))
	script := filepath.Join(t.TempDir(), "vcluster")
	if err := os.WriteFile(script, []byte("#!/bin/sh\nexec /opt/vcluster \"$@\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	otherArch := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]

	for name, c := range map[string]struct {
		version, arch, without string
		vcluster               Source
		want                   string
	}{
		"a missing release":     {vcluster: mirror(t, nil), want: "set VCLUSTER_BIN"},
		"a changed release":     {vcluster: mirror(t, map[string][]byte{asset: binary, "checksums.txt": checksum(asset, nil)}), want: "was published"},
		"an unlisted release":   {vcluster: mirror(t, map[string][]byte{asset: binary, "checksums.txt": checksum("other", binary)}), want: "cannot find a checksum"},
		"a missing file":        {vcluster: Source{Path: "/no/such/vcluster"}, want: "no such file"},
		"a script":              {vcluster: Source{Path: script}, want: "as a Go program"},
		"a stand-in":            {vcluster: Source{Path: compile(t, module+"/cluster")}, want: "is not the real vcluster"},
		"a dynamic binary":      {vcluster: Source{Path: compile(t, "github.com/loft-sh/vcluster", "-buildmode=pie")}, want: "dynamically linked"},
		"another architecture":  {vcluster: Source{Path: upstream}, arch: otherArch, want: "not " + otherArch},
		"an unknown ARCH":       {vcluster: Source{Path: upstream}, arch: "x86_64", want: "must be amd64 or arm64"},
		"an unknown WITHOUT":    {vcluster: Source{Path: upstream}, without: "kubectl", want: `cannot leave out "kubectl"`},
		"a version with a path": {vcluster: Source{Path: upstream}, version: "../v1.0.0", want: "must look like v1.2.3"},
	} {
		t.Run(name, func(t *testing.T) {
			r := Release{Version: "v1.0.0", Dir: t.TempDir()}
			o := Options{Arch: runtime.GOARCH, VCluster: c.vcluster, Without: []string{"helm"}}
			if c.version != "" {
				r.Version = c.version
			}
			if c.arch != "" {
				o.Arch = c.arch
			}
			if c.without != "" {
				o.Without = append(o.Without, c.without)
			}
			if err := r.Build(t.Context(), o); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("want an error with %q, got %v", c.want, err)
			}
			if left := must(os.ReadDir(r.Dir)); len(left) > 0 {
				t.Errorf("want no files, got %v", left)
			}
		})
	}
}

func TestPushRefuses(t *testing.T) {
	for repository, want := range map[string]string{
		"":                            "must have a host",
		"acme/provider-clusters":      "must have a host",
		"127.0.0.1:1/acme/clusters:1": "no tag",
		"127.0.0.1:1/acme/clusters":   "run make package",
	} {
		_, err := Release{Version: "v1.0.0", Dir: t.TempDir()}.Push(t.Context(), repository)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want an error with %q, got %v", repository, want, err)
		}
	}
}

func TestImageIsRepeatable(t *testing.T) {
	programs := []program{{"provider", compile(t, "example.com/provider")}}
	digests := map[string]bool{}
	for _, arch := range []string{"arm64", "arm64", "amd64"} {
		path := filepath.Join(t.TempDir(), "image.tar")
		if err := writeImage(path, "v1.0.0", arch, programs); err != nil {
			t.Fatal(err)
		}
		image := must(tarball.ImageFromPath(path, nil))
		if got := must(image.ConfigFile()).Platform().String(); got != "linux/"+arch {
			t.Errorf("want linux/%s, got %s", arch, got)
		}
		digests[must(image.Digest()).String()] = true
	}
	if len(digests) != 2 {
		t.Errorf("want one digest for each architecture, got %v", digests)
	}
}

func TestCertificatesArePublicRoots(t *testing.T) {
	roots := certificates()
	if n := bytes.Count(roots, []byte("BEGIN CERTIFICATE")); n < 50 || !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("want a usable bundle of many roots, got %d", n)
	}
}
