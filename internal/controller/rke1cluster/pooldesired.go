package rke1cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// maxPrefixLength leaves room for a counter in a hostname of 63 characters.
const maxPrefixLength = 58

// poolRecord is kept on a Rancher pool. It shows that its owner once listed the
// pool, and names the fields that were set, so that taking one out resets it.
type poolRecord struct {
	Version int    `json:"v"`
	Owner   string `json:"owner"`
	// Name is the pool's name in the spec.
	Name string `json:"name"`
	// Template is the name that TemplateID was resolved from.
	Template    string   `json:"template,omitempty"`
	TemplateID  string   `json:"templateID,omitempty"`
	Fields      []string `json:"fields,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// readPoolRecord returns the zero record for a pool that the owner never listed.
func readPoolRecord(pool rancher.NodePool, owner string) (poolRecord, error) {
	var record poolRecord
	if ours, err := rke1plan.DecodeRecord(pool.Annotations, owner, &record); !ours {
		return poolRecord{}, err
	}
	return record, nil
}

func defaultPrefix(cluster, pool string) string {
	prefix := cluster + "-" + pool + "-"
	if len(prefix) <= maxPrefixLength {
		return prefix
	}
	digest := "-" + renewal.Digest(cluster, pool)[:6] + "-"
	return strings.TrimRight(prefix[:maxPrefixLength-len(digest)], "-") + digest
}

// fieldTracker notes which fields are set now, and knows which were before.
type fieldTracker struct{ before, now []string }

// assign sets a field that is wanted, resets one that no longer is, and leaves any other alone.
func assign[T any](t *fieldTracker, name string, field, wanted *T, reset T) {
	switch {
	case wanted != nil:
		*field = *wanted
		t.now = append(t.now, name)
	case slices.Contains(t.before, name):
		*field = reset
	}
}

// desiredPool returns the pool as it should be. A nil p.live is a new pool.
func desiredPool(p pool, templateID string, cluster rancher.Object, owner string) rancher.NodePool {
	spec, prefix := p.spec, defaultPrefix(cluster.Name, p.spec.Name)
	want := rancher.NodePool{ClusterID: cluster.ID}
	want.Name, want.HostnamePrefix, want.Quantity = spec.Name, prefix, 1
	if p.live != nil {
		want = *p.live
	}
	want.NodeTemplateID = cmp.Or(templateID, want.NodeTemplateID)
	want.Quantity = int(ptr.Deref(spec.Quantity, int32(want.Quantity))) //nolint:gosec // Rancher's count of nodes fits.

	t := &fieldTracker{before: p.record.Fields}
	assign(t, "hostnamePrefix", &want.HostnamePrefix, unlessEmpty(spec.HostnamePrefix), prefix)
	assign(t, "etcd", &want.Etcd, spec.Etcd, false)
	assign(t, "controlPlane", &want.ControlPlane, spec.ControlPlane, false)
	assign(t, "worker", &want.Worker, spec.Worker, false)
	assign(t, "deleteNotReadyAfterSecs", &want.DeleteNotReadyAfterSecs, spec.DeleteNotReadyAfterSecs, 0)
	assign(t, "nodeTaints", &want.NodeTaints, taints(spec.NodeTaints), nil)
	drain := ptr.Deref(want.DrainBeforeDelete, false)
	assign(t, "drainBeforeDelete", &drain, spec.DrainBeforeDelete, false)
	if drain || want.DrainBeforeDelete != nil {
		want.DrainBeforeDelete = &drain
	}

	record := poolRecord{
		Version: 1, Owner: owner, Name: spec.Name, Template: spec.NodeTemplateName, TemplateID: templateID, Fields: t.now,
		Labels: slices.Sorted(maps.Keys(spec.Labels)), Annotations: slices.Sorted(maps.Keys(spec.Annotations)),
	}
	encoded, _ := json.Marshal(record) //nolint:errchkjson // Strings always encode.
	want.Labels, _ = rke1plan.Metadata(want.Labels, spec.Labels, p.record.Labels)
	want.Annotations, _ = rke1plan.Metadata(want.Annotations, spec.Annotations, p.record.Annotations)
	want.Annotations[ownership.AnnotationOwner] = owner
	want.Annotations[rke1plan.RecordAnnotation] = string(encoded)
	return want
}

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func taints(specs []v1alpha1.RKE1Taint) *[]rancher.Taint {
	if len(specs) == 0 {
		return nil
	}
	result := make([]rancher.Taint, len(specs))
	for i, taint := range specs {
		result[i] = rancher.Taint(taint)
	}
	return &result
}

// samePool reports whether writing want over live would change nothing.
func samePool(live, want rancher.NodePool) bool {
	// A server that is too old to drain drops the field. Turning it on also changes the record, so it is sent once.
	sameDrain := live.DrainBeforeDelete == nil || ptr.Equal(live.DrainBeforeDelete, want.DrainBeforeDelete)
	return sameDrain && live.Roles == want.Roles && live.Quantity == want.Quantity &&
		live.HostnamePrefix == want.HostnamePrefix && live.NodeTemplateID == want.NodeTemplateID &&
		live.DeleteNotReadyAfterSecs == want.DeleteNotReadyAfterSecs && slices.Equal(live.NodeTaints, want.NodeTaints) &&
		maps.Equal(live.Labels, want.Labels) && maps.Equal(live.Annotations, want.Annotations)
}
