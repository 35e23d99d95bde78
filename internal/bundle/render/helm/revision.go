package helm

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const maxRevisionBytes = 32 << 20

// errDamaged quotes nothing, because a revision holds Secrets.
var errDamaged = errors.Errorf("its record is damaged, or larger than the limit of %d MiB", maxRevisionBytes>>20)

// storedRevision is the part of Helm's record that a take-over needs. Helm 3 and 4 agree on it.
type storedRevision struct {
	Version int `json:"version"`
	Info    struct {
		Status       string `json:"status"`
		Description  string `json:"description"`
		LastDeployed string `json:"last_deployed"`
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

// DecodeRevision reads the key "release" of one of Helm's Secrets: JSON, usually gzipped, in base64.
func DecodeRevision(stored []byte) (render.HelmRevision, error) {
	decoded := bufio.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	var (
		text   io.Reader = decoded
		record storedRevision
		err    error
	)
	if start, _ := decoded.Peek(2); string(start) == "\x1f\x8b" {
		text, err = gzip.NewReader(decoded)
	}
	if err != nil || json.NewDecoder(io.LimitReader(text, maxRevisionBytes)).Decode(&record) != nil || record.Version < 1 {
		return render.HelmRevision{}, errDamaged
	}
	documents, err := parseDocuments(record.Manifest, inventory.TrimAll)
	if err != nil {
		return render.HelmRevision{}, errDamaged
	}
	revision := render.HelmRevision{
		Number: record.Version, Status: record.Info.Status, Chart: record.Chart.Metadata.Name, ChartVersion: record.Chart.Metadata.Version,
		Values: record.Config, Objects: refsOf(documents), Endings: endingsOf(record.Manifest),
	}
	revision.Time, _ = time.Parse(time.RFC3339, record.Info.LastDeployed) // Only the function now uses it.
	if number, isRollback := strings.CutPrefix(record.Info.Description, "Rollback to "); isRollback {
		revision.RollbackTo, _ = strconv.Atoi(number) // Anything else is a user's own description.
	}
	return revision, nil
}

func refsOf(documents []any) (refs []render.Ref) {
	for _, document := range documents {
		fields, _ := document.(jsontree.Object)
		text := func(path ...string) string { return jsontree.GetAs[string](fields, path...) }
		if items, hasItems := fields["items"].([]any); hasItems && strings.HasSuffix(text("kind"), "List") && text("metadata", "name") == "" {
			refs = append(refs, refsOf(items)...)
			continue
		}
		refs = append(refs, render.Ref{APIVersion: text("apiVersion"), Kind: text("kind"), Namespace: text("metadata", "namespace"), Name: text("metadata", "name")})
	}
	return refs
}
