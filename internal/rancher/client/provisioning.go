package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// ProvisioningAPIVersion is the API version of a ProvisioningCluster.
const ProvisioningAPIVersion = "provisioning.cattle.io/v1"

func provisioningCluster(namespace, name string) localObject {
	return localObject{schema.GroupVersionResource{Group: "provisioning.cattle.io", Version: "v1", Resource: "clusters"}, namespace, name}
}

// A ProvisioningCluster is the object from which Rancher builds an RKE2 or K3s cluster.
type ProvisioningCluster struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		KubernetesVersion string       `json:"kubernetesVersion"`
		AuthEndpoint      AuthEndpoint `json:"localClusterAuthEndpoint"`
		// RKEConfig is nil if the object only mirrors a cluster that was made elsewhere.
		RKEConfig *struct {
			MachinePools []MachinePool `json:"machinePools"`
		} `json:"rkeConfig"`
	} `json:"spec"`
	Status struct {
		// ID is the cluster's ID in /v3.
		ID string `json:"clusterName"`
		// HasConnected never returns to false.
		HasConnected bool `json:"ready"`
		// Conditions are mostly copies of the control plane's, and are stale just after a write.
		Conditions Conditions `json:"conditions"`
	} `json:"status"`

	// Document is the whole object, with numbers as json.Number and without its managed fields.
	Document jsontree.Object `json:"-"`
}

// UnmarshalJSON fills both the typed fields and Document.
func (p *ProvisioningCluster) UnmarshalJSON(data []byte) (err error) {
	type fields ProvisioningCluster
	p.Document, err = decodeDocument(data, (*fields)(p))
	p.ManagedFields = nil
	return err
}

// decodeDocument decodes an object into typed, and returns it in a form that can be sent back.
func decodeDocument(data []byte, typed any) (jsontree.Object, error) {
	if err := json.Unmarshal(data, typed); err != nil {
		return nil, err
	}
	document, err := jsontree.Decode(data)
	jsontree.Remove(document, "metadata", "managedFields")
	return document, err
}

// MachinePools returns the cluster's pools. A nil cluster has none.
func (p *ProvisioningCluster) MachinePools() []MachinePool {
	if p == nil || p.Spec.RKEConfig == nil {
		return nil
	}
	return p.Spec.RKEConfig.MachinePools
}

// ProvisioningCluster reads a cluster. See IsHidden for one that is not there.
func (c *Client) ProvisioningCluster(ctx context.Context, namespace, name string) (*ProvisioningCluster, error) {
	return c.sendProvisioningCluster(ctx, "read", http.MethodGet, namespace, name, nil)
}

// CreateProvisioningCluster creates a cluster by POST, as a standard user may not create by apply. A repeat gets 409.
func (c *Client) CreateProvisioningCluster(ctx context.Context, namespace, name string, document jsontree.Object) (*ProvisioningCluster, error) {
	return c.sendProvisioningCluster(ctx, "create", http.MethodPost, namespace, name, document)
}

// ReplaceProvisioningCluster stores an edited Document. It gets 409 if the cluster has changed since that was read.
func (c *Client) ReplaceProvisioningCluster(ctx context.Context, namespace, name string, document jsontree.Object) (*ProvisioningCluster, error) {
	return c.sendProvisioningCluster(ctx, "update", http.MethodPut, namespace, name, document)
}

func (c *Client) sendProvisioningCluster(ctx context.Context, verb, method, namespace, name string, body any) (*ProvisioningCluster, error) {
	var cluster ProvisioningCluster
	address := provisioningCluster(namespace, name)
	if err := c.callLocal(ctx, address, address.request(method, body), &cluster); err != nil {
		return nil, errors.Wrapf(err, "cannot %s cluster %s/%s", verb, namespace, name)
	}
	return &cluster, nil
}

// DeleteProvisioningCluster starts the removal of a cluster with its machines and their configs, but not its tokens.
func (c *Client) DeleteProvisioningCluster(ctx context.Context, cluster *ProvisioningCluster) error {
	err := c.deleteLocal(ctx, provisioningCluster(cluster.Namespace, cluster.Name), cluster.UID)
	return errors.Wrapf(err, "cannot delete cluster %s/%s", cluster.Namespace, cluster.Name)
}
