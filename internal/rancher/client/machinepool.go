package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A MachinePool holds the fields of a ProvisioningCluster's pool that the provider reasons about.
type MachinePool struct {
	Name                  string            `json:"name"`
	Quantity              *int32            `json:"quantity"`
	EtcdRole              bool              `json:"etcdRole"`
	ControlPlaneRole      bool              `json:"controlPlaneRole"`
	WorkerRole            bool              `json:"workerRole"`
	MachineOS             string            `json:"machineOS"`
	Config                MachineConfigRef  `json:"machineConfigRef"`
	MinSize               *int32            `json:"autoscalingMinSize"`
	MaxSize               *int32            `json:"autoscalingMaxSize"`
	DeploymentAnnotations map[string]string `json:"machineDeploymentAnnotations"`
	RollingUpdate         struct {
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	} `json:"rollingUpdate"`
	// DynamicSchemaSpec is JSON that lists the fields which the driver had when the pool was created. Rancher ignores others.
	DynamicSchemaSpec string `json:"dynamicSchemaSpec"`
}

// The annotations from which an autoscaler takes the bounds of a MachineDeployment. Rancher sets them from a pool's own fields.
const (
	AnnotationMinSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	AnnotationMaxSize = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
)

// Autoscaling returns the bounds within which an autoscaler may change the pool's quantity, or false if none does.
func (p MachinePool) Autoscaling() (minSize, maxSize int, enabled bool) {
	if p.MinSize != nil && p.MaxSize != nil {
		return int(*p.MinSize), int(*p.MaxSize), true
	}
	lower, errLower := strconv.ParseUint(p.DeploymentAnnotations[AnnotationMinSize], 10, 16)
	upper, errUpper := strconv.ParseUint(p.DeploymentAnnotations[AnnotationMaxSize], 10, 16)
	return int(lower), int(upper), errLower == nil && errUpper == nil && lower <= upper
}

// A MachineDeployment is the Cluster API object that keeps a pool's machines.
type MachineDeployment struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ClusterName string `json:"clusterName"`
		Replicas    int    `json:"replicas"`
		Template    struct {
			Spec struct {
				InfrastructureRef struct {
					// Name ends in a digest of the machine config's values.
					Name string `json:"name"`
				} `json:"infrastructureRef"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		// Replicas includes the machines that are being deleted, and Ready may.
		Replicas int `json:"replicas"`
		Ready    int `json:"readyReplicas"`
		// Updated is the name in v1beta1 of what v1beta2 calls UpToDate.
		Updated  int `json:"updatedReplicas"`
		UpToDate int `json:"upToDateReplicas"`
	} `json:"status"`
}

// BelongsToOtherThan reports whether it is another cluster's. Cluster a with pool b-c, and cluster a-b with pool c, give the same name.
func (d *MachineDeployment) BelongsToOtherThan(cluster string) bool {
	return d.Spec.ClusterName != "" && d.Spec.ClusterName != cluster
}

// Template names the machine template that new machines are made from.
func (d *MachineDeployment) Template() string { return d.Spec.Template.Spec.InfrastructureRef.Name }

// UpToDate counts the machines that were made from the current template.
func (d *MachineDeployment) UpToDate() int { return max(d.Status.Updated, d.Status.UpToDate) }

// MachineDeploymentName returns the name that Rancher gives a pool's MachineDeployment. A long one ends in a digest.
func MachineDeploymentName(cluster, pool string) string {
	const keep = 57
	name := cluster + "-" + pool
	if len(name) <= validation.DNS1123LabelMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	prefix := name[:keep]
	if len(validation.IsDNS1123Label(prefix[keep-1:])) > 0 {
		prefix = prefix[:keep-1]
	}
	return (prefix + "-" + hex.EncodeToString(sum[:]))[:validation.DNS1123LabelMaxLength]
}

// MachineDeployment reads a pool's MachineDeployment. It returns nil if there is none, or the user has no rights on it yet.
func (c *Client) MachineDeployment(ctx context.Context, namespace, cluster, pool string) (*MachineDeployment, error) {
	var deployment MachineDeployment
	read := func(olderAPI bool) error {
		resource := schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: "machinedeployments"}
		if olderAPI {
			resource.Version = "v1beta1"
		}
		address := localObject{resource, namespace, MachineDeploymentName(cluster, pool)}
		return c.callLocal(ctx, address, address.request(http.MethodGet, nil), &deployment)
	}
	olderAPI := c.olderClusterAPI.Load()
	err := read(olderAPI)
	if errors.Is(err, ErrNotServed) {
		c.olderClusterAPI.Store(!olderAPI)
		err = read(!olderAPI)
	}
	if IsHidden(err) {
		return nil, nil //nolint:nilnil // Rancher has yet to make it, or has removed it.
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the MachineDeployment of pool %s", pool)
	}
	return &deployment, nil
}
