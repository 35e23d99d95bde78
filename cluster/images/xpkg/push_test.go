package xpkg

import (
	"io"
	"log"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// It packages an empty program, because building the provider for another architecture would recompile every dependency.
func TestOneTagHoldsBothArchitectures(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/acme/provider-clusters"

	r := Release{Version: "v1.0.0", Dir: t.TempDir()}
	programs := []program{{"provider", compile(t, "example.com/provider")}}
	for _, arch := range architectures {
		if err := r.pack(t.Context(), must(tools.Root()), arch, programs); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := r.Push(t.Context(), repository); err != nil {
		t.Fatal(err)
	}

	var got []string
	index := must(remote.Index(must(name.NewTag(repository + ":v1.0.0"))))
	for _, manifest := range must(index.IndexManifest()).Manifests {
		got = append(got, manifest.Platform.String())
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"linux/amd64", "linux/arm64"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
