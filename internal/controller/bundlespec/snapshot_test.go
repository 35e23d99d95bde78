package bundlespec

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// secrets is an inputs.DataReader.
type secrets map[string]map[string][]byte

func (s secrets) SecretData(_ context.Context, name string) (map[string][]byte, error) {
	if data, found := s[name]; found {
		return data, nil
	}
	return nil, inputs.ErrMissing
}

func (secrets) ConfigMapData(context.Context, string) (map[string][]byte, error) {
	return nil, inputs.ErrMissing
}

func store(t *testing.T, c Content) secrets {
	t.Helper()
	parts, err := c.Encode()
	if err != nil {
		t.Fatal(err)
	}
	stored := secrets{}
	for i, data := range parts {
		stored[PartName("s", i)] = data
	}
	return stored
}

func downloadOf(entry int, data []byte) Download {
	read := func() ([]byte, error) { return data, nil }
	return Download{entry, fetch.Pin{Version: "1.2.3", Digest: "sha256:" + strconv.Itoa(entry)}, render.Download{Digest: "abc", Size: len(data), Read: read}}
}

func sample() Content {
	return Content{
		Spec: Spec{
			Bundle: v1alpha1.BundleTemplate{
				Namespace: "apps", ListMerge: v1alpha1.ListMergeReplace, Existing: v1alpha1.ExistingShare, Wait: new(true),
				Templates: []v1alpha1.TemplateSource{
					{Inline: new(strings.Repeat("#", maxInlineBytes+1))},
					{ConfigMapRef: &v1alpha1.KeyReference{Name: "same"}},
					{Chart: &v1alpha1.ChartOrigin{Repository: "https://charts.example.com", Name: "app", Version: "1.x"}},
				},
				ValuesFrom: []v1alpha1.ValuesSource{{SecretRef: &v1alpha1.KeyReference{Name: "same"}}},
			},
			Overrides: []v1alpha1.ValuesOverride{{Clusters: v1alpha1.ClusterSelector{MatchLabels: map[string]string{"env": "prod"}}, Values: &runtime.RawExtension{Raw: []byte(`{"replicas":5}`)}}},
		},
		Objects:   []Object{{Name: "same", Data: map[string][]byte{"a": []byte("text")}}, {Secret: true, Name: "same", Data: map[string][]byte{"values.yaml": []byte("a: b")}}},
		Downloads: []Download{downloadOf(2, []byte("archive"))},
	}
}

// If the revision of the same content changed, an upgrade of the provider would start a rollout of every set.
func TestASnapshotIsStoredAsReleased(t *testing.T) {
	content := sample()
	stored := store(t, content)
	goldentest.Check(t, "revision.v1.txt", content.Revision())
	index := goldentest.Check(t, "snapshot-index.v1.json", string(stored["s"][indexKey]))
	unpacked, err := gzip.NewReader(bytes.NewReader(stored["s"][specKey]))
	if err != nil {
		t.Fatal(err)
	}
	spec, _ := io.ReadAll(unpacked)
	goldentest.Check(t, "snapshot-spec.v1.json", string(spec))

	want := secrets{
		"s": {"index.json": []byte(index), "spec.json.gz": stored["s"][specKey]}, "s-1": {"a": []byte("text")}, "s-2": {"values.yaml": []byte("a: b")},
		"s-3": {"0": []byte(*content.Bundle.Templates[0].Inline), "2": []byte("archive")},
	}
	if diff := cmp.Diff(want, stored); diff != "" {
		t.Error(diff)
	}
}

func TestAMemberIsStoredAsReleased(t *testing.T) {
	member := &Member{
		Assignment: rollout.Assignment{
			Version: rollout.Version{Revision: "aaaaaaaaaaaa", Serial: 1}, Stage: "canary",
			LastGood: rollout.Version{Revision: "aaaaaaaaaaaa", Serial: 1}, RolledBackFrom: rollout.Version{Revision: "bbbbbbbbbbbb", Serial: 2},
		},
		Overrides: []int{0, 2}, Shard: "0123456789ab", Removed: true, KeepObjects: true,
	}
	stored := goldentest.Check(t, "set-member.v1.json", member.Encode())
	decoded, err := LoadMember(&metav1.ObjectMeta{Annotations: map[string]string{"clusters.m.crossplane.io/set-member": stored}})
	if diff := cmp.Diff(member, decoded); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestEveryInputChangesTheRevision(t *testing.T) {
	seen := map[string]string{sample().Revision(): "nothing"}
	for name, change := range map[string]func(*Content){
		"an inline template": func(c *Content) { *c.Bundle.Templates[0].Inline += "x" },
		"an override":        func(c *Content) { c.Overrides[0].Clusters.MatchLabels["env"] = "dev" },
		"a key's content":    func(c *Content) { c.Objects[1].Data["values.yaml"] = []byte("a: c") },
		"a key's name":       func(c *Content) { c.Objects[0].Data = map[string][]byte{"b": []byte("text")} },
		"a missing object":   func(c *Content) { c.Objects = c.Objects[:1] },
		"a digest":           func(c *Content) { c.Downloads[0].Pin.Digest += "0" },
		"a version":          func(c *Content) { c.Downloads[0].Pin.Version += "0" },
	} {
		content := sample()
		change(&content)
		if other, same := seen[content.Revision()]; same {
			t.Errorf("A change of %s gives the same revision as one of %s", name, other)
		}
		seen[content.Revision()] = name
	}
}

func TestFilesOfRandomSizesAreReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var content Content
		files := make([][]byte, 6)
		for i := range files {
			files[i] = bytes.Repeat([]byte{byte('a' + i)}, 1+random.IntN([]int{2 * maxInlineBytes, 4 << 20}[random.IntN(2)]))
			content.Bundle.Templates = append(content.Bundle.Templates, v1alpha1.TemplateSource{})
			if i == 0 {
				content.Bundle.Templates[i].Inline = new(string(files[i]))
			} else {
				content.Downloads = append(content.Downloads, downloadOf(i, files[i]))
			}
		}
		stored := store(t, content)
		for name, data := range stored {
			size := 0
			for _, value := range data {
				size += len(value)
			}
			if size > corev1.MaxSecretSize {
				t.Fatalf("Secret %s has %d bytes", name, size)
			}
		}
		snapshot, err := OpenSnapshot(t.Context(), stored, "s")
		if err != nil {
			t.Fatal(err)
		}
		spec, _ := snapshot.Spec()
		if text, err := snapshot.Inline(t.Context(), 0); err != nil || text == nil && *spec.Bundle.Templates[0].Inline != string(files[0]) || text != nil && *text != string(files[0]) {
			t.Fatalf("An inline template of %d bytes is not read back: %v", len(files[0]), err)
		}
		left := maxStoredDownloadBytes
		for _, d := range content.Downloads {
			download, found, err := snapshot.Download(t.Context(), snapshot.Pin(d.Entry))
			if err != nil || snapshot.Pin(d.Entry) != d.Pin || found != (d.Content.Size <= left) {
				t.Fatalf("A download of %d bytes, with room for %d: found is %t: %v", d.Content.Size, left, found, err)
			}
			if !found {
				continue
			}
			if data, _ := download.Read(); !bytes.Equal(data, files[d.Entry]) {
				t.Fatalf("A download of %d bytes is not read back", d.Content.Size)
			}
			left -= d.Content.Size
		}
	}
}

func TestALostPartIsNoMissingInput(t *testing.T) {
	stored := store(t, sample())
	delete(stored, "s-1")
	snapshot, err := OpenSnapshot(t.Context(), stored, "s")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := snapshot.ConfigMapData(t.Context(), "same"); !errors.Is(err, ErrSnapshotLost) || errors.Is(err, inputs.ErrMissing) {
		t.Errorf("A lost part gives %v", err)
	}
	if _, err := snapshot.ConfigMapData(t.Context(), "absent"); !errors.Is(err, inputs.ErrMissing) {
		t.Errorf("An input that did not exist gives %v", err)
	}
	if data, err := snapshot.SecretData(t.Context(), "same"); err != nil || string(data["values.yaml"]) != "a: b" {
		t.Errorf("The Secret of the same name gives %q: %v", data, err)
	}
}

func FuzzADamagedIndexIsAnError(f *testing.F) {
	parts, _ := sample().Encode()
	f.Add(parts[0][indexKey], parts[0][specKey])
	f.Add([]byte(`{"v":1,"files":[{"entry":0,"size":5,"parts":[-1]},{"entry":2,"digest":"x","size":1,"parts":[3]}]}`), []byte("x"))
	f.Fuzz(func(t *testing.T, index, spec []byte) {
		snapshot, err := OpenSnapshot(t.Context(), secrets{"s": {indexKey: index, specKey: spec}, "s-1": parts[1], "s-3": parts[3]}, "s")
		if err != nil {
			return
		}
		_, errSpec := snapshot.Spec()
		_, errInline := snapshot.Inline(t.Context(), 0)
		download, found, errDownload := snapshot.Download(t.Context(), snapshot.Pin(2))
		for _, err := range []error{errSpec, errInline, errDownload} {
			if err != nil && !errors.Is(err, ErrSnapshotLost) {
				t.Errorf("The error is not that of a lost snapshot: %v", err)
			}
		}
		if found {
			if data, _ := download.Read(); len(data) != download.Size {
				t.Errorf("A download has %d bytes and claims %d", len(data), download.Size)
			}
		}
	})
}
