package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// MachineConfigAPIVersion is the API version of every driver's MachineConfig.
const MachineConfigAPIVersion = "rke-machine-config.cattle.io/v1"

// A MachineConfigRef names a machine config in its cluster's namespace.
type MachineConfigRef struct {
	// APIVersion is usually empty. Another value than MachineConfigAPIVersion names a template of a Cluster API provider.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (r MachineConfigRef) String() string { return r.Kind + "/" + r.Name }

func (r MachineConfigRef) in(namespace string) localObject {
	return localObject{schema.FromAPIVersionAndKind(MachineConfigAPIVersion, "").GroupVersion().WithResource(strings.ToLower(r.Kind) + "s"), namespace, r.Name}
}

// A MachineConfig holds a node driver's settings for one pool.
type MachineConfig struct {
	metav1.ObjectMeta `json:"metadata"`

	// Document is the whole object. The driver's fields are at its top level.
	Document jsontree.Object `json:"-"`
}

// UnmarshalJSON fills both the typed fields and Document.
func (m *MachineConfig) UnmarshalJSON(data []byte) (err error) {
	type fields MachineConfig
	m.Document, err = decodeDocument(data, (*fields)(m))
	m.ManagedFields = nil
	return err
}

// MachineConfig reads a machine config. It returns nil if there is none, or the user has no rights on it yet.
func (c *Client) MachineConfig(ctx context.Context, namespace string, ref MachineConfigRef) (*MachineConfig, error) {
	var config MachineConfig
	address := ref.in(namespace)
	err := c.callLocal(ctx, address, address.request(http.MethodGet, nil), &config)
	if IsHidden(err) {
		return nil, nil //nolint:nilnil // The caller knows whether it should exist.
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read machine config %s", ref)
	}
	return &config, nil
}

// CreateMachineConfig creates a machine config. A repeat gets 409.
func (c *Client) CreateMachineConfig(ctx context.Context, namespace string, ref MachineConfigRef, document jsontree.Object) error {
	address := ref.in(namespace)
	return errors.Wrapf(c.callLocal(ctx, address, address.request(http.MethodPost, document), &struct{}{}), "cannot create machine config %s", ref)
}

// ReplaceMachineConfig stores an edited Document. It gets 409 if the config has changed since that was read.
func (c *Client) ReplaceMachineConfig(ctx context.Context, namespace string, ref MachineConfigRef, document jsontree.Object) error {
	address := ref.in(namespace)
	return errors.Wrapf(c.callLocal(ctx, address, address.request(http.MethodPut, document), &struct{}{}), "cannot update machine config %s", ref)
}

// DeleteMachineConfig deletes a machine config that has been read.
func (c *Client) DeleteMachineConfig(ctx context.Context, ref MachineConfigRef, config *MachineConfig) error {
	return errors.Wrapf(c.deleteLocal(ctx, ref.in(config.Namespace), config.UID), "cannot delete machine config %s", ref)
}
