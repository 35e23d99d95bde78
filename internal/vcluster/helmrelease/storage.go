package helmrelease

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/internal/answer"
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

func decodeRelease(ctx context.Context, secret *corev1.Secret) (*storedRelease, error) {
	data, err := decompress(ctx, secret.Data[releaseKey])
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

// decompress undoes Helm's encoding of a release, which is gzip and then base64. The result is charged to the scope of ctx.
func decompress(ctx context.Context, stored []byte) ([]byte, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, stored)
	if err != nil {
		return nil, err
	}
	// Helm also reads releases that are not compressed.
	var reader io.Reader = bytes.NewReader(data)
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	}
	return answer.Unpack(ctx, reader, maxReleaseSize)
}

func compress(data []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data) // a bytes.Buffer does not fail
	_ = writer.Close()
	return base64.StdEncoding.AppendEncode(nil, compressed.Bytes())
}
