package helmrelease

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
)

const pendingRelease = `{"name":"dev","version":2,"info":{"status":"pending-upgrade","first_deployed":"2026-01-02T03:04:05Z"},
"chart":{"metadata":{"name":"vcluster","version":"0.36.1"}},"config":{"n":9007199254740993},"future":[1],
"manifest":"---\nkind: Secret\nmetadata: {name: vc-config-dev}\ndata: {config.yaml: e30=}\n---\nkind: StatefulSet\nmetadata: {name: dev}\n---\nkind: Service\nmetadata: {name: dev-headless}"}`

func releaseSecret(release []byte) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{releaseKey: compress(release)}}
}

func TestMarkFailedChangesOnlyTheStatus(t *testing.T) {
	secret := releaseSecret([]byte(pendingRelease))
	want := &Revision{
		Number: 2, Chart: "vcluster", ChartVersion: "0.36.1", Values: map[string]any{"n": int64(9007199254740993)},
		FirstDeployed: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), HasWorkload: true, HasConfig: true,
	}
	for _, want.Status = range []Status{"pending-upgrade", StatusFailed} {
		got, err := DecodeRevision(t.Context(), secret)
		wantError(t, err, "")
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Revision{})); diff != "" {
			t.Error(diff)
		}
		wantError(t, MarkFailed(t.Context(), secret), "")
	}
	if stored, _ := decompress(t.Context(), secret.Data[releaseKey]); !bytes.Contains(stored, []byte(`"future":[1]`)) || secret.Labels["status"] != "failed" {
		t.Errorf("stored %s with labels %v", stored, secret.Labels)
	}
}

func TestDamagedReleasesAreErrors(t *testing.T) {
	for want, secret := range map[string]*corev1.Secret{
		"cannot unpack": {Data: map[string][]byte{releaseKey: []byte("!")}},
		"cannot parse":  releaseSecret([]byte(`{"version":"hunter2"}`)),
		"larger than":   releaseSecret(make([]byte, maxReleaseSize+1)),
	} {
		_, err := DecodeRevision(t.Context(), secret)
		if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes the release: %v", err)
		}
	}
}

func FuzzRelease(f *testing.F) {
	f.Add([]byte(pendingRelease))
	f.Fuzz(func(t *testing.T, release []byte) {
		secret := releaseSecret(release)
		_, _ = RenderedConfig(t.Context(), secret)
		if _, err := DecodeRevision(t.Context(), secret); err != nil || MarkFailed(t.Context(), secret) != nil {
			return
		}
		if after, err := DecodeRevision(t.Context(), secret); err != nil || after.Status != StatusFailed {
			t.Errorf("after unlocking: %+v, %v", after, err)
		}
	})
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || (err != nil && !strings.Contains(err.Error(), part)) {
		t.Fatalf("got error %v, want %q", err, part)
	}
}
