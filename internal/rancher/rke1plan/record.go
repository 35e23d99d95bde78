package rke1plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// RecordAnnotation holds, on a Rancher cluster or pool, what its owner has set there.
const RecordAnnotation = "clusters.m.crossplane.io/applied"

const recordVersion = 1

// record names what an owner set on a cluster. It holds no value.
type record struct {
	Version     int      `json:"v"`
	Owner       string   `json:"owner"`
	Named       bool     `json:"named,omitempty"`
	Digest      string   `json:"digest"`
	Paths       []string `json:"paths,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	// Triggers holds a fingerprint of each one-shot trigger that is spent.
	Triggers map[string]string `json:"triggers,omitempty"`
}

func (d *Desired) record(named bool) record {
	r := record{
		Version:     recordVersion,
		Owner:       d.input.Owner,
		Named:       named,
		Digest:      d.digest,
		Paths:       leaves(nil, d.fields),
		Labels:      slices.Sorted(maps.Keys(d.input.Labels)),
		Annotations: slices.Sorted(maps.Keys(d.input.Annotations)),
		Triggers:    map[string]string{},
	}
	for name, value := range d.triggers {
		r.Triggers[name] = fingerprint(value)
	}
	return r
}

func (r record) encode() string {
	data, _ := json.Marshal(r) //nolint:errchkjson // Strings always encode.
	return string(data)
}

// readRecord returns nil if the owner has set nothing on the cluster yet.
func readRecord(live map[string]any, owner string) (*record, error) {
	var r record
	if found, err := DecodeRecord(stringMap(live[annotationsKey]), owner, &r); !found {
		return nil, err
	}
	return &r, nil
}

// DecodeRecord reads RecordAnnotation into out, and reports whether it is there and the owner's.
func DecodeRecord(annotations map[string]string, owner string, out any) (bool, error) {
	data, found := annotations[RecordAnnotation]
	if !found {
		return false, nil
	}
	var header struct {
		Version int    `json:"v"`
		Owner   string `json:"owner"`
	}
	if json.Unmarshal([]byte(data), &header) != nil || header.Version != recordVersion || json.Unmarshal([]byte(data), out) != nil {
		return false, errors.Errorf("cannot read the annotation %s in Rancher: it is damaged or from a newer provider; "+
			"upgrade the provider, or remove the annotation to forget which fields were set", RecordAnnotation)
	}
	return header.Owner == owner, nil
}

// Metadata returns live labels or annotations with the wanted keys set and
// the previously wanted ones removed, and whether that changed anything.
// Rancher ignores such changes to keys that contain cattle.io/, except that
// field.cattle.io keys can be set, so those do not count.
func Metadata(live, wanted map[string]string, previous []string) (map[string]string, bool) {
	result := map[string]string{}
	maps.Copy(result, live)
	for _, key := range previous {
		if _, still := wanted[key]; !still && !strings.Contains(key, "cattle.io/") {
			delete(result, key)
		}
	}
	for key, value := range wanted {
		settable := !strings.Contains(key, "cattle.io/") ||
			strings.HasPrefix(key, "field.cattle.io/") && key != "field.cattle.io/creatorId"
		if have, found := live[key]; settable && (!found || strings.TrimSpace(have) != strings.TrimSpace(value)) {
			result[key] = value
		}
	}
	return result, !maps.Equal(result, live)
}
