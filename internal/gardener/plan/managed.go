package plan

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// lasting lists the fields that keep their value when they leave the wish:
// Gardener would refuse their removal, or fill in something harmful such as its
// newest version. An apply that drops a block also drops the defaults in it, so
// most are at risk once we manage anything in the block around them.
var lasting = []struct{ path, within string }{
	{"region", "region"},
	{"cloudProfile", "cloudProfile"},
	{"seedName", "seedName"},
	{"seedSelector", "seedSelector"},
	{"credentialsBindingName", "credentialsBindingName"},
	{"secretBindingName", "secretBindingName"},
	{"dns.domain", "dns"},
	{"kubernetes.version", "kubernetes"},
	{"maintenance.timeWindow", "maintenance"},
	{"maintenance.autoUpdate.kubernetesVersion", "maintenance"},
	{"networking.type", "networking"},
	{"networking.nodes", "networking"},
	{"networking.pods", "networking"},
	{"networking.services", "networking"},
	{"networking.providerConfig", "networking.providerConfig"},
	{"provider.type", "provider"},
	{"provider." + InfrastructureConfig, "provider." + InfrastructureConfig},
	{"provider." + ControlPlaneConfig, "provider." + ControlPlaneConfig},
}

// managers holds the spec's managed fields, split into those of our applies
// and those of everyone else.
type managers struct {
	ours   Object
	others []Object
}

func managersOf(shoot *unstructured.Unstructured, manager string) managers {
	var m managers
	for _, entry := range shoot.GetManagedFields() {
		var fields Object
		if entry.FieldsV1 == nil || kjson.Unmarshal(encode(entry.FieldsV1), &fields) != nil {
			continue
		}
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply {
			m.ours = child(fields, "f:spec")
		} else {
			m.others = append(m.others, child(fields, "f:spec"))
		}
	}
	return m
}

// LastEditor names the field manager, other than ours, that last changed the Shoot.
func LastEditor(shoot *unstructured.Unstructured) string {
	var last metav1.ManagedFieldsEntry
	for _, entry := range shoot.GetManagedFields() {
		if entry.Subresource == "" && !strings.HasPrefix(entry.Manager, FieldManager) && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}

func managed(fields Object, path string) Object {
	return child(fields, "f:"+strings.ReplaceAll(path, ".", ".f:"))
}

func managedPool(fields Object, name string) Object {
	pool, _ := managed(fields, workersPath)["k:"+string(encode(Object{"name": name}))].(Object)
	return pool
}

// keepLasting adds to spec the live value of each lasting field that applying
// it would otherwise remove.
func (m managers) keepLasting(spec, live Object) {
	for _, field := range lasting {
		if managed(m.ours, field.within) != nil {
			fill(spec, field.path, get(live, field.path))
		}
	}
	for _, pool := range objects(list(spec, workersPath)) {
		name := text(pool, "name")
		if managed(managedPool(m.ours, name), "machine.image") != nil {
			fill(pool, "machine.image.name", get(find(list(live, workersPath), "name", name), "machine.image.name"))
		}
	}
}

// applyRemoves reports whether the pool goes when our apply no longer lists it.
func (m managers) applyRemoves(pool string) bool {
	for _, fields := range m.others {
		if managed(managedPool(fields, pool), "name") != nil {
			return false
		}
	}
	return managedPool(m.ours, pool) != nil
}
