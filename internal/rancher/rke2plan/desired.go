// Package rke2plan decides what to write to Rancher for an RKE2 or K3s cluster, and whether that is in effect. It does no I/O.
//
// A plan is empty while Rancher has what the spec says, whatever Rancher has added or respelt. It changes a machine
// config only if the spec's has changed, never removes the last machine of a role, and takes etcd machines away one at a time.
package rke2plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// mirrorName matches the names that Rancher keeps for clusters which were made elsewhere.
var mirrorName = regexp.MustCompile(`^(local|c-[a-z0-9]{5})$`)

// A PoolError is a fault of the spec's pools.
type PoolError struct{ error }

func poolErrorf(format string, args ...any) error { return PoolError{fmt.Errorf(format, args...)} }

// Input is an RKE2Cluster.
type Input struct {
	// Owner is the owner mark.
	Owner string
	// Namespace and Name are the cluster's in Rancher.
	Namespace, Name string
	// Parameters is spec.forProvider as JSON. Its durations must be in Go's own spelling.
	Parameters []byte
}

// Desired is a valid spec.
type Desired struct {
	owner, namespace, name string
	// digest covers the spec without its pools.
	digest  string
	version string
	// settings has the shape of Rancher's cluster, without the version, the pools and the operations.
	settings   jsontree.Object
	operations map[string]operation
	pools      []desiredPool
}

type desiredPool struct {
	rancher.MachinePool

	// fields has the shape of Rancher's pool, without the name, the quantity and the machine config.
	fields jsontree.Object
	// config is nil if the spec leaves it to Rancher.
	config *desiredConfig
}

// New checks what can be checked of a spec without Rancher.
func New(in Input) (*Desired, error) {
	spec, err := jsontree.Decode(in.Parameters)
	if err != nil || spec == nil {
		return nil, errors.New("cannot decode the spec")
	}
	delete(spec, "namespace")
	delete(spec, "kubeconfig")
	pools := take[[]any](spec, "machinePools")
	d := &Desired{owner: in.Owner, namespace: in.Namespace, name: in.Name, digest: digest(spec)}
	d.version = take[string](spec, "kubernetesVersion")
	metadata := jsontree.Object{"labels": take[jsontree.Object](spec, "labels"), "annotations": take[jsontree.Object](spec, "annotations")}
	// Annotations that were copied from another cluster may include that cluster's.
	jsontree.Remove(metadata, "annotations", ownership.AnnotationOwner)
	jsontree.Remove(metadata, "annotations", AnnotationApplied)
	d.settings = jsontree.Object{"metadata": metadata, "spec": spec}

	config, isObject := spec["rkeConfig"].(jsontree.Object)
	if spec["rkeConfig"] != nil && !isObject {
		return nil, errors.New("rkeConfig must be a map")
	}
	if _, found := config["machinePools"]; found {
		return nil, errors.New("rkeConfig.machinePools cannot be set; list the pools in machinePools, beside rkeConfig")
	}
	if d.operations, err = takeOperations(config); err != nil {
		return nil, err
	}
	if err := d.checkHarvesterConfig(); err != nil {
		return nil, err
	}
	for _, item := range pools {
		fields, _ := item.(jsontree.Object)
		pool, err := newPool(fields)
		if err != nil {
			return nil, poolErrorf("pool %s: %w", pool.Name, err)
		}
		d.pools = append(d.pools, pool)
	}
	return d, nil
}

// checkHarvesterConfig refuses a value that Rancher would move to a Secret, and that we would then put back in clear.
func (d *Desired) checkHarvesterConfig() error {
	for _, selected := range objects(jsontree.Get(d.settings, "spec", "rkeConfig", "machineSelectorConfig")) {
		text := jsontree.GetAs[string](selected, "config", "cloud-provider-config")
		if strings.EqualFold(jsontree.GetAs[string](selected, "config", "cloud-provider-name"), "harvester") && text != "" && !strings.HasPrefix(text, "secret://") {
			return errors.New("Harvester's cloud-provider-config cannot be inline, as Rancher would replace it; put it in a Secret in Rancher, and set it to secret://<namespace>:<name>")
		}
	}
	return nil
}

func newPool(fields jsontree.Object) (pool desiredPool, err error) {
	if pool.MachinePool, err = typedPool(fields); err != nil {
		return pool, err
	}
	delete(fields, "name")
	delete(fields, "quantity")
	if config := take[jsontree.Object](fields, "machineConfig"); config != nil {
		if pool.config, err = newConfig(config); err != nil {
			return pool, err
		}
	}
	pool.fields = fields
	if rolesOf(pool.MachinePool) == "" {
		return pool, errors.New("it needs at least one role")
	}
	labels := jsontree.GetAs[jsontree.Object](fields, "labels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		// Rancher lays a pool's labels over those that give its machines their roles and their cluster.
		if strings.HasPrefix(key, "rke.cattle.io/") || strings.HasPrefix(key, "cluster.x-k8s.io/") {
			return pool, errors.Errorf("the label %s is Rancher's own, and would change what the machines are; remove it", key)
		}
	}
	return pool, checkNodeMetadata(fields)
}

// checkNodeMetadata refuses labels and taints that Rancher would store, and then fail to put on a MachineDeployment or a node.
func checkNodeMetadata(pool jsontree.Object) error {
	check := func(what, key string, value any) error {
		text, _ := value.(string)
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(text)...); len(problems) > 0 {
			return errors.Errorf("the %s %q is invalid: %s", what, key, problems[0])
		}
		return nil
	}
	for _, field := range []string{"labels", "machineDeploymentLabels"} {
		labels := jsontree.GetAs[jsontree.Object](pool, field)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			if err := check("label", key, labels[key]); err != nil {
				return err
			}
		}
	}
	for _, taint := range objects(pool["taints"]) {
		if err := check("taint", jsontree.GetAs[string](taint, "key"), taint["value"]); err != nil {
			return err
		}
	}
	return nil
}

func typedPool(fields jsontree.Object) (pool rancher.MachinePool, err error) {
	data, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(data, &pool)
	}
	return pool, errors.Wrap(err, "cannot decode it")
}

// take removes a key, and returns its value if that is a T.
func take[T any](object jsontree.Object, key string) T {
	value, _ := object[key].(T)
	delete(object, key)
	return value
}

// objects returns the objects in a list.
func objects(list any) (found []jsontree.Object) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(jsontree.Object); ok {
			found = append(found, object)
		}
	}
	return found
}

// IsMirror reports whether a cluster only stands for one that was made elsewhere. Deleting it would remove that one from Rancher.
func IsMirror(cluster *rancher.ProvisioningCluster) bool {
	return cluster.Spec.RKEConfig == nil || mirrorName.MatchString(cluster.Name)
}

// CheckName refuses a name that Rancher would refuse for a new cluster.
func CheckName(name string) error {
	if len(name) < 2 || len(validation.IsDNS1123Label(name)) > 0 || mirrorName.MatchString(name) {
		return errors.Errorf("Rancher takes no cluster named %q: a name has 2 to 63 lower-case letters, digits and hyphens, and is neither local nor like c-abcde", name)
	}
	return nil
}
