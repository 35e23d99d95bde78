package provisioning

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A generatedObject is a control plane or a MachineDeployment, which only the simulation writes.
type generatedObject struct {
	stored     *unstructured.Unstructured
	generation int64
}

func (g *generatedObject) spec() object { return jsontree.GetAs[object](g.stored.Object, "spec") }

func (r *Rancher) writeSpec(ctx context.Context, g *generatedObject, resource schema.GroupVersionResource, kind string, metadata, spec object) error {
	o := &unstructured.Unstructured{Object: object{"apiVersion": resource.GroupVersion().String(), "kind": kind, "metadata": metadata, "spec": spec}}
	var err error
	if g.stored == nil {
		o, err = r.in(resource).Create(ctx, o, metav1.CreateOptions{})
	} else {
		o.SetResourceVersion(g.stored.GetResourceVersion())
		o, err = r.in(resource).Update(ctx, o, metav1.UpdateOptions{})
	}
	if err == nil {
		g.stored, g.generation = o, o.GetGeneration()
	}
	return err
}

func (r *Rancher) writeStatus(ctx context.Context, g *generatedObject, resource schema.GroupVersionResource, status object) error {
	if reflect.DeepEqual(status, g.stored.Object["status"]) {
		return nil
	}
	o := g.stored.DeepCopy()
	o.Object["status"] = status
	o, err := r.in(resource).UpdateStatus(ctx, o, metav1.UpdateOptions{})
	if err == nil {
		g.stored = o
	}
	return err
}

// generate makes the control plane and the MachineDeployments, a step after their inputs have changed. One bad pool stops all of it.
func (r *Rancher) generate(ctx context.Context, c *cluster, o *unstructured.Unstructured) error {
	inputs := fmt.Sprint(o.GetGeneration())
	for _, pool := range children(jsontree.Get(o.Object, "spec", "rkeConfig", "machinePools")) {
		if config := r.config(jsontree.GetAs[string](pool, "machineConfigRef", "name")); config != nil {
			inputs += fmt.Sprint(" ", config.GetUID(), config.GetGeneration())
		}
	}
	if c.controls.HoldGeneration || inputs == c.generatedFrom || !c.generating.elapsed(inputs, step) {
		return nil
	}
	c.generating, c.generatedFrom = delay{}, ""
	pools, values := poolsOf(o.Object), map[string]object{}
	for _, pool := range pools {
		var err error
		if values[pool.Name], err = r.machineValues(ctx, c, o, pool); err != nil {
			c.generationError = err.Error()
			return nil
		}
	}
	c.generationError = ""
	err := cmp.Or(r.generatePlane(ctx, c, o), r.generateDeployments(ctx, c, pools, values))
	if err == nil {
		c.generatedFrom = inputs
	}
	return err
}

func (r *Rancher) config(name string) *unstructured.Unstructured {
	item, _, _ := r.configs.GetByKey(Namespace + "/" + name)
	config, _ := item.(*unstructured.Unstructured)
	return config
}

// machineValues takes ownership of a pool's machine config, and returns the values that its machines are made from.
func (r *Rancher) machineValues(ctx context.Context, c *cluster, o *unstructured.Unstructured, pool poolSpec) (object, error) {
	config := r.config(pool.MachineConfigRef.Name)
	switch {
	case !pool.EtcdRole && !pool.ControlPlaneRole && !pool.WorkerRole:
		return nil, errors.Errorf("machinePool [%s] has no role", pool.Name)
	case config == nil:
		return nil, errors.Errorf("%s %q not found", configResource.GroupResource(), pool.MachineConfigRef.Name)
	}
	if owner := metav1.GetControllerOf(config); owner != nil && owner.Name != c.name {
		return nil, errors.Errorf("%s is already owned by cluster %s", config.GetName(), owner.Name)
	} else if owner == nil {
		owned := config.DeepCopy()
		owned.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(o, o.GroupVersionKind())})
		if _, err := r.in(configResource).Update(ctx, owned, metav1.UpdateOptions{FieldManager: "rancher"}); err != nil {
			return nil, err
		}
	}
	if credential := cmp.Or(pool.CloudCredentialSecretName, jsontree.GetAs[string](o.Object, "spec", "cloudCredentialSecretName")); credential != "" {
		if err := r.findCredential(ctx, credential); err != nil {
			return nil, err
		}
	}
	known, err := jsontree.Decode([]byte(pool.DynamicSchemaSpec))
	values := maps.Clone(config.Object)
	maps.DeleteFunc(values, func(field string, value any) bool {
		return jsontree.Get(known, "resourceFields", field) == nil || value == ""
	})
	return values, err
}

func (r *Rancher) generatePlane(ctx context.Context, c *cluster, o *unstructured.Unstructured) error {
	source := typedSpec(o.Object)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(writer).Encode(source), writer.Close()); err != nil {
		return err
	}
	spec := jsontree.Clone(jsontree.GetAs[object](source, "rkeConfig"))
	delete(spec, "machinePools")
	delete(spec, "machinePoolDefaults")
	spec["clusterName"], spec["managementClusterName"] = c.name, c.id
	for _, field := range []string{"kubernetesVersion", "localClusterAuthEndpoint", "agentEnvVars"} {
		if source[field] != nil {
			spec[field] = source[field]
		}
	}
	if c.plane.stored != nil {
		// An update is a merge patch, in which a null is a removal.
		dropNulls(spec)
	}
	metadata := object{"name": c.name, "annotations": object{"rke.cattle.io/cluster-spec": base64.StdEncoding.EncodeToString(packed.Bytes())}}
	return r.writeSpec(ctx, &c.plane, planeResource, "RKEControlPlane", metadata, spec)
}

func dropNulls(value any) {
	for _, item := range children(value) {
		dropNulls(item)
	}
	o, _ := value.(object)
	maps.DeleteFunc(o, func(_ string, child any) bool { dropNulls(child); return child == nil })
}

func (r *Rancher) generateDeployments(ctx context.Context, c *cluster, pools []poolSpec, values map[string]object) error {
	for _, d := range c.deployments {
		d.removed = true
	}
	for _, pool := range pools {
		replicas := 1
		if pool.Quantity != nil {
			replicas = *pool.Quantity
		}
		if replicas == 0 && r.version == V211 {
			continue
		}
		i := slices.IndexFunc(c.deployments, func(d *deployment) bool { return d.pool.Name == pool.Name })
		if i < 0 {
			i, c.deployments = len(c.deployments), append(c.deployments, &deployment{name: deploymentName(c.name + "-" + pool.Name)})
		}
		d := c.deployments[i]
		template := fmt.Sprintf("%s-%.4x", d.name, sha256.Sum256(fmt.Append(nil, values[pool.Name])))
		d.pool, d.replicas, d.template, d.values, d.removed = pool, replicas, template, values[pool.Name], false
		spec := object{"clusterName": c.name, "replicas": int64(replicas), "template": object{"spec": object{"infrastructureRef": object{"name": template}}}}
		if err := r.writeSpec(ctx, &d.generatedObject, r.deploymentResource(), "MachineDeployment", object{"name": d.name}, spec); err != nil {
			return err
		}
	}
	return nil
}

// deploymentName cuts a long name, and ends it in a digest.
func deploymentName(name string) string {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	switch {
	case len(name) < 64:
		return name
	case name[56] == '-':
		return name[:57] + digest[:6]
	}
	return name[:57] + "-" + digest[:5]
}
