package provisioning

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A poolSpec holds the fields of a pool that the controllers act on.
type poolSpec struct {
	Name                                   string
	Quantity                               *int
	EtcdRole, ControlPlaneRole, WorkerRole bool
	DrainBeforeDelete                      bool
	MachineConfigRef                       corev1.ObjectReference
	CloudCredentialSecretName              string
	DynamicSchemaSpec                      string
	RollingUpdate                          struct{ MaxSurge, MaxUnavailable *intstr.IntOrString }
}

// convert copies a value into another type through JSON, as Rancher does.
func convert[T any](value any) (converted T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &converted)
	}
	log.Report("converting an object", err)
	return converted
}

func poolsOf(cluster object) []poolSpec {
	return convert[[]poolSpec](jsontree.Get(cluster, "spec", "rkeConfig", "machinePools"))
}

func children(list any) (objects []object) {
	items, _ := list.([]any)
	for _, item := range items {
		if o, ok := item.(object); ok {
			objects = append(objects, o)
		}
	}
	return objects
}

// typedSpec returns a cluster's spec as it is after a write through Rancher's Go types. They drop
// most zero values, add empty blocks and drain options, respell durations and quantities, and hold free-form numbers as floats.
func typedSpec(cluster object) object {
	var spec object
	data, _ := json.Marshal(convert[object](cluster["spec"]))
	log.Report("converting a spec", kjson.Unmarshal(data, &spec))
	dropZeros(jsontree.Ensure(spec, "localClusterAuthEndpoint"))
	for _, bound := range []string{"limits", "requests"} {
		amounts := jsontree.GetAs[object](spec, "clusterAgentDeploymentCustomization", "overrideResourceRequirements", bound)
		for name, amount := range amounts {
			amounts[name] = new(convert[resource.Quantity](amount)).String()
		}
	}
	config := jsontree.GetAs[object](spec, "rkeConfig")
	if config == nil {
		return spec
	}
	for _, field := range []string{"chartValues", "machineGlobalConfig"} {
		config[field] = jsontree.Get(config, field)
	}
	for _, field := range []string{"dataDirectories", "machinePoolDefaults"} {
		dropZeros(jsontree.Ensure(config, field))
	}
	dropZeros(jsontree.GetAs[object](config, "etcd", "s3"))
	dropZeros(jsontree.GetAs[object](config, "etcd"))
	for _, field := range []string{"controlPlaneDrainOptions", "workerDrainOptions"} {
		options := jsontree.Ensure(config, "upgradeStrategy", field)
		for key, zero := range (object{
			"enabled": false, "force": false, "deleteEmptyDirData": false, "disableEviction": false,
			"gracePeriod": int64(0), "timeout": int64(0), "skipWaitForDeleteTimeoutSeconds": int64(0),
		}) {
			if options[key] == nil {
				options[key] = zero
			}
		}
	}
	for _, pool := range children(config["machinePools"]) {
		dropZeros(pool, "quantity", "autoscalingMinSize", "autoscalingMaxSize")
		for _, field := range []string{"drainBeforeDeleteTimeout", "nodeStartupTimeout", "unhealthyNodeTimeout"} {
			if pool[field] != nil {
				pool[field] = convert[metav1.Duration](pool[field]).Duration.String()
			}
		}
	}
	return spec
}

func dropZeros(o object, except ...string) {
	kept := object{}
	for _, key := range except {
		if value, found := o[key]; found {
			kept[key] = value
		}
	}
	for key, value := range o {
		if _, isKept := kept[key]; !isKept && (value == false || value == "" || value == int64(0)) {
			delete(o, key)
		}
	}
}
