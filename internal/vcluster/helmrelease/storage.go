package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const (
	releaseKey = "release"

	// A release of vcluster's own chart is about 1 MiB when decompressed.
	maxReleaseSize = 16 << 20
)

// A storedRelease is the part of Helm's release JSON that the provider reads.
type storedRelease struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Info    struct {
		Status        Status `json:"status"`
		FirstDeployed string `json:"first_deployed"`
	} `json:"info"`
	Chart struct {
		Metadata struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"metadata"`
	} `json:"chart"`
	Config   map[string]any `json:"config"`
	Manifest string         `json:"manifest"`
}

func decodeRelease(secret *corev1.Secret) (*storedRelease, error) {
	data, err := decompress(secret.Data[releaseKey])
	if err != nil {
		return nil, errors.Wrapf(err, "cannot unpack the Helm release in Secret %s", secret.Name)
	}
	var stored storedRelease
	// The decoder's error is dropped, because it could quote a secret value.
	if kjson.Unmarshal(data, &stored) != nil || stored.Version < 1 {
		return nil, errors.Errorf("cannot parse the Helm release in Secret %s", secret.Name)
	}
	return &stored, nil
}

// renderedObjects returns the YAML of each object in the manifest, keyed by "Kind/name".
func (s *storedRelease) renderedObjects() map[string]string {
	found := map[string]string{}
	for document := range strings.SplitSeq(s.Manifest, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if yaml.Unmarshal([]byte(document), &object) == nil {
			found[object.Kind+"/"+object.Name] = document
		}
	}
	return found
}

// decompress undoes Helm's encoding of a release, which is gzip and then base64.
func decompress(stored []byte) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, stored)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err // Helm also reads releases that are not compressed
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	data, err = io.ReadAll(io.LimitReader(reader, maxReleaseSize+1))
	if len(data) > maxReleaseSize {
		return nil, errors.Errorf("it is larger than %d MiB", maxReleaseSize>>20)
	}
	return data, err
}

func compress(data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data) // a bytes.Buffer does not fail
	_ = writer.Close()
	return base64.StdEncoding.AppendEncode(nil, compressed.Bytes())
}
