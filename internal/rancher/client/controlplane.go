package client

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// annotationClusterSpec holds, gzipped and in base64, the cluster spec from which Rancher generated a control plane and the MachineDeployments.
const annotationClusterSpec = "rke.cattle.io/cluster-spec"

// A ControlPlane is the RKEControlPlane that Rancher generates from a ProvisioningCluster, and applies to its machines.
type ControlPlane struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   jsontree.Object `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		// AppliedSpec is the last spec that was in effect on every machine, or nil.
		AppliedSpec jsontree.Object `json:"appliedSpec"`
		Conditions  Conditions      `json:"conditions"`
	} `json:"status"`

	// ClusterSpec is the spec of the cluster as it was when this was generated, or nil if Rancher does not say.
	ClusterSpec jsontree.Object `json:"-"`
}

// ControlPlane reads a cluster's control plane. It returns nil if there is none yet, or the user has no rights on it yet.
func (c *Client) ControlPlane(ctx context.Context, namespace, name string) (*ControlPlane, error) {
	var plane ControlPlane
	address := localObject{schema.GroupVersionResource{Group: "rke.cattle.io", Version: "v1", Resource: "rkecontrolplanes"}, namespace, name}
	err := c.callLocal(ctx, address, address.request(http.MethodGet, nil), &plane)
	if IsHidden(err) {
		return nil, nil //nolint:nilnil // Rancher has yet to make it.
	}
	if packed := plane.Annotations[annotationClusterSpec]; err == nil && packed != "" {
		plane.ClusterSpec, err = unpackClusterSpec(ctx, packed)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the RKEControlPlane")
	}
	return &plane, nil
}

func unpackClusterSpec(ctx context.Context, packed string) (jsontree.Object, error) {
	scoped, end := answer.WithScope(ctx)
	defer end()
	var (
		data []byte
		spec jsontree.Object
	)
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err == nil {
		data, err = answer.Unpack(scoped, reader, answer.MaxObjectBytes)
	}
	if err == nil {
		spec, err = jsontree.Decode(data)
	}
	if err != nil {
		return nil, errors.Wrap(err, "annotation "+annotationClusterSpec)
	}
	return spec, answer.HoldLarge(ctx, memsize.Of(spec))
}
