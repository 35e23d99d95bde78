package rke2plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const restoreField = "etcdSnapshotRestore"

// operationFields are the fields of rkeConfig that make Rancher do something once, whenever their generation changes.
var operationFields = []string{"etcdSnapshotCreate", restoreField, "rotateCertificates", "rotateEncryptionKeys"}

type operation struct {
	value      jsontree.Object
	generation int64
}

func readOperation(value any) operation {
	object, _ := value.(jsontree.Object)
	generation, _ := jsontree.GetAs[json.Number](object, "generation").Int64()
	return operation{object, generation}
}

// takeOperations removes the operations from rkeConfig, and returns them.
func takeOperations(config jsontree.Object) (map[string]operation, error) {
	operations := map[string]operation{}
	for _, field := range operationFields {
		value := take[any](config, field)
		if isZero(value) {
			continue
		}
		if operations[field] = readOperation(value); operations[field].generation < 1 {
			return nil, errors.Errorf("rkeConfig.%s needs a generation of at least 1; raise it each time that the operation is to run", field)
		}
	}
	return operations, nil
}

// planOperations sends each operation whose generation is higher than the spec has ever had it. Operations are
// never enforced: putting an earlier one back, after one from Rancher's UI or by a revert in Git, would run it again.
func (p *planner) planOperations() {
	p.next.Operations = map[string]int64{}
	maps.Copy(p.next.Operations, p.previous.Operations)
	config := jsontree.Ensure(p.document, "spec", "rkeConfig")
	for _, field := range slices.Sorted(maps.Keys(p.operations)) {
		wanted, stored := p.operations[field], readOperation(config[field])
		switch recorded := p.previous.Operations[field]; {
		case p.firstWrite:
			// A create or an import runs nothing.
		case wanted.generation > recorded && wanted.generation != stored.generation:
			config[field] = jsontree.Clone(wanted.value)
			p.change("rkeConfig." + field)
		case wanted.generation > recorded:
			p.warn("rkeConfig.%s was not run, as Rancher already has its generation %d; raise it", field, stored.generation)
		case wanted.generation == stored.generation && !equivalent(wanted.value, stored.value), field == restoreField && stored.value == nil:
			p.warn("this rkeConfig.%s takes effect only with a generation above %d", field, recorded)
		}
		p.next.Operations[field] = max(p.next.Operations[field], wanted.generation)
	}
	_, listed := p.operations[restoreField]
	if stored := readOperation(config[restoreField]); !listed && stored.generation > 0 && stored.generation == p.previous.Operations[restoreField] && p.restoreIsDue() {
		delete(config, restoreField)
		p.change("rkeConfig." + restoreField)
	}
}

func (p *planner) restore() jsontree.Object {
	return jsontree.GetAs[jsontree.Object](p.document, "spec", "rkeConfig", restoreField)
}

// restoreIsDue reports whether the cluster is to have a restore that Rancher has not finished.
func (p *planner) restoreIsDue() bool {
	return !equivalent(p.restore(), jsontree.GetAs[jsontree.Object](p.live.appliedSpec(), restoreField))
}

// restoreRewritesSpec reports whether the cluster's restore has Rancher write the snapshot's settings into the cluster.
func (p *planner) restoreRewritesSpec() bool {
	mode := jsontree.GetAs[string](p.restore(), "restoreRKEConfig")
	return jsontree.GetAs[string](p.restore(), "name") != "" && mode != "" && mode != "none"
}

// A RestoredError means that a restore has overwritten settings, and that the spec has not been edited since.
type RestoredError struct{ Fields []string }

func (e RestoredError) Error() string {
	return "a restore from a snapshot has changed the cluster's settings"
}
