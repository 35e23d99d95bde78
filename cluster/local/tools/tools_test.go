package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

func archiveOf(t *testing.T, files fstest.MapFS) []byte {
	t.Helper()
	var b bytes.Buffer
	zipped := gzip.NewWriter(&b)
	w := tar.NewWriter(zipped)
	for _, err := range []error{w.AddFS(files), w.Close(), zipped.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return b.Bytes()
}

func TestDownload(t *testing.T) {
	program := []byte("the program")
	archive := archiveOf(t, fstest.MapFS{"v1/LICENSE": {Data: []byte("text")}, "v1/tool": {Data: program}})
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"tool":        {Data: program},
		"tampered":    {Data: []byte("another program")},
		"tool.sha256": {Data: fmt.Appendf(nil, "%x", sha256.Sum256(program))},
		"tool.tar.gz": {Data: archive},
		"SUMS":        {Data: fmt.Appendf(nil, "%x  other\n%x  tool.tar.gz\n", sha256.Sum256(nil), sha256.Sum256(archive))},
	}))
	defer server.Close()

	cases := map[string]struct{ file, checksums, member, wantErr string }{
		"Bare":        {"tool", "tool.sha256", "", ""},
		"Archive":     {"tool.tar.gz", "SUMS", "v1/tool", ""},
		"Tampered":    {"tampered", "tool.sha256", "", "cannot trust"},
		"NotListed":   {"tool", "SUMS", "", "cannot find a checksum"},
		"NoChecksums": {"tool", "missing", "", "404"},
		"NoMember":    {"tool.tar.gz", "SUMS", "v2/tool", "no such file"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			dest := filepath.Join(t.TempDir(), "bin", "tool")
			err := artifact{url: server.URL + "/" + tc.file, checksums: server.URL + "/" + tc.checksums, member: tc.member}.download(t.Context(), dest)
			got, _ := os.ReadFile(dest)
			if tc.wantErr == "" && (err != nil || !bytes.Equal(got, program)) {
				t.Errorf("got %q, %v; want the program", got, err)
			}
			if tc.wantErr != "" && (err == nil || !strings.Contains(err.Error(), tc.wantErr) || got != nil) {
				t.Errorf("got %q, %v; want no file and an error with %q", got, err, tc.wantErr)
			}
		})
	}
}

func TestPublishedAddresses(t *testing.T) {
	const kustomize = "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1/"
	cases := map[string]artifact{
		"helm":      {"https://get.helm.sh/helm-v3.19.0-darwin-arm64.tar.gz", "https://get.helm.sh/helm-v3.19.0-darwin-arm64.tar.gz.sha256sum", "darwin-arm64/helm"},
		"helm4":     {"https://get.helm.sh/helm-v4.2.0-darwin-arm64.tar.gz", "https://get.helm.sh/helm-v4.2.0-darwin-arm64.tar.gz.sha256sum", "darwin-arm64/helm"},
		"kustomize": {kustomize + "kustomize_v5.8.1_darwin_arm64.tar.gz", kustomize + "checksums.txt", "kustomize"},
	}
	for name, want := range cases {
		if diff := cmp.Diff(want, sources("darwin", "arm64")[name].artifact, cmp.AllowUnexported(artifact{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTwoVersionsOfHelmStayApart(t *testing.T) {
	// This micromamba installs a file named helm that holds the package it was asked for.
	const micromamba = `#!/bin/sh
while [ $# -gt 1 ]; do [ "$1" = --prefix ] && prefix=$2; shift; done
mkdir -p "$prefix/bin" && printf %s "$1" >"$prefix/bin/helm"
`
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "micromamba"), []byte(micromamba), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("KUBEBUILDER_ASSETS", "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for name, want := range map[string]string{"helm": "kubernetes-helm==3.19.0", "helm4": "kubernetes-helm==4.2.0"} {
		path, err := Path(t.Context(), name)
		if got, _ := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestAssetsWin(t *testing.T) {
	dir := t.TempDir()
	want := filepath.Join(dir, "etcd")
	if err := os.WriteFile(want, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBEBUILDER_ASSETS", dir)
	if got, err := Path(t.Context(), "etcd"); got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	t.Setenv("KUBEBUILDER_ASSETS", filepath.Join(dir, "mistyped"))
	if got, err := Path(t.Context(), "etcd"); err == nil {
		t.Errorf("got %q from a folder that does not exist", got)
	}
}

func TestOnlyACompleteInstallationIsKept(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	calls := 0
	fill := func(dir string) error {
		if calls++; exists(dir) {
			t.Error("The first attempt's files are still there")
		}
		if err := os.Mkdir(dir, 0o700); err != nil || calls > 1 {
			return err
		}
		return errors.New("interrupted")
	}
	for i, wantErr := range []bool{true, false, false} {
		if _, err := cached("tool", fill); (err != nil) != wantErr {
			t.Errorf("attempt %d: %v", i+1, err)
		}
	}
	if calls != 2 {
		t.Errorf("installed %d times, want 2", calls)
	}
}
