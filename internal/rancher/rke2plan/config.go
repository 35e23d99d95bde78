package rke2plan

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// reservedConfigFields are at the top level of a machine config, and are not the driver's.
var reservedConfigFields = []string{"apiVersion", "kind", "metadata", "common", "providerID"}

type desiredConfig struct {
	kind   string
	fields jsontree.Object
	// numbers has the fields that the spec gives as numbers, whose spelling is lost.
	numbers map[string]float64
}

func newConfig(config jsontree.Object) (*desiredConfig, error) {
	if config["fields"] != nil && !isObject(config["fields"]) {
		return nil, errors.New("machineConfig.fields must be a map")
	}
	fields := mapValues(jsontree.GetAs[jsontree.Object](config, "fields"), numbersAsText)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	for _, field := range reservedConfigFields {
		if _, found := fields[field]; found {
			return nil, errors.Errorf("machineConfig.fields.%s is not a setting of the driver; remove it", field)
		}
	}
	numbers := map[string]float64{}
	for field := range fields {
		if number, err := jsontree.GetAs[json.Number](config, "fields", field).Float64(); err == nil {
			numbers[field] = number
		}
	}
	return &desiredConfig{kind: jsontree.GetAs[string](config, "kind"), fields: fields, numbers: numbers}, nil
}

// matches reports whether a machine config's value is what the spec asks for.
func (c *desiredConfig) matches(field string, stored any) bool {
	text, _ := stored.(string)
	if number, isNumber := c.numbers[field]; isNumber && strings.Contains(text, ".") {
		parsed, err := strconv.ParseFloat(text, 64)
		return err == nil && parsed == number
	}
	return reflect.DeepEqual(c.fields[field], stored) || stored == nil && isZero(c.fields[field])
}

// numbersAsText converts a value for a machine config, whose schema has no numbers.
func numbersAsText(value any) any {
	switch value := value.(type) {
	case json.Number:
		return value.String()
	case []any:
		return mapItems(value, numbersAsText)
	}
	return value
}

// A ConfigWrite creates or replaces a machine config.
type ConfigWrite struct {
	Pool     string
	Ref      rancher.MachineConfigRef
	Document jsontree.Object
	Create   bool
	// Replacement is set if the write may replace machines. It must be saved before the write is sent.
	Replacement *Replacement
}

// newConfigRef names the machine config for a new pool. The name is the same on every attempt, and no other owner's.
func (d *Desired) newConfigRef(pool, kind string) rancher.MachineConfigRef {
	const maxPrefix = 46
	prefix := "nc-" + d.name + "-" + pool
	prefix = strings.TrimRight(prefix[:min(len(prefix), maxPrefix)], "-.")
	return rancher.MachineConfigRef{Kind: kind, Name: prefix + "-" + digest([]string{d.owner, d.name, pool})}
}

// ConfigRefs returns, by pool, the machine configs that Plan needs. cluster is nil before it is created.
func (d *Desired) ConfigRefs(cluster *rancher.ProvisioningCluster) map[string]rancher.MachineConfigRef {
	refs := map[string]rancher.MachineConfigRef{}
	for i := range d.pools {
		pool := &d.pools[i]
		switch live, exists := (Live{Cluster: cluster}).Pool(pool.Name); {
		case pool.config == nil:
		case !exists:
			refs[pool.Name] = d.newConfigRef(pool.Name, pool.config.kind)
		case isDriverConfig(live.Config):
			refs[pool.Name] = rancher.MachineConfigRef{Kind: live.Config.Kind, Name: live.Config.Name}
		}
	}
	return refs
}

// CreatedConfigs returns those of a cluster's machine configs that have the name which this owner gives one.
func (d *Desired) CreatedConfigs(cluster *rancher.ProvisioningCluster) (refs []rancher.MachineConfigRef) {
	for _, pool := range cluster.MachinePools() {
		if pool.Config == d.newConfigRef(pool.Name, pool.Config.Kind) {
			refs = append(refs, pool.Config)
		}
	}
	return refs
}

func isDriverConfig(ref rancher.MachineConfigRef) bool {
	return ref.APIVersion == "" || ref.APIVersion == rancher.MachineConfigAPIVersion
}

func (p *planner) planConfigs(pools []*pool) error {
	for _, pool := range pools {
		if pool.desired == nil {
			continue
		}
		var err error
		if pool.desired.fields["rollingUpdate"] != nil {
			err = checkRollingUpdate(pool, pools)
		}
		if r, endangered := p.endangeredRole(pool, pools); err == nil && endangered && pool.changesRollingUpdate && pool.machines.rolling() && pool.machines.ready > 0 {
			err = errors.Errorf("it is replacing its machines, and too few other %s machines are ready for that rollingUpdate", r.name)
		}
		if err == nil && pool.desired.config != nil {
			err = p.planConfig(pool, pools)
		}
		if err != nil {
			return poolErrorf("pool %s: %w", pool.Name, err)
		}
	}
	return nil
}

func (p *planner) planConfig(pool *pool, pools []*pool) error {
	desired, live := pool.desired.config, p.live.Configs[pool.Name]
	write := ConfigWrite{Pool: pool.Name, Ref: rancher.MachineConfigRef{Kind: pool.Config.Kind, Name: pool.Config.Name}}
	record := configRecord{Owner: p.owner, Digest: digest(desired.fields), Fields: slices.Sorted(maps.Keys(desired.fields))}
	if !isDriverConfig(pool.Config) {
		return errors.Errorf("its machines come from %s of %s, not from a node driver; leave machineConfig out", pool.Config, pool.Config.APIVersion)
	}
	if live == nil {
		return p.planNewConfig(pool, write, record)
	}
	if pool.isNew && live.Annotations[ownership.AnnotationOwner] != p.owner {
		return errors.Errorf("the machine config %s exists without this resource's owner mark; delete it in Rancher", write.Ref)
	}
	own, err := readRecord(configRecordFormat, live.Annotations, p.owner)
	if err != nil {
		return err
	}
	previous := own
	if previous == nil {
		previous = p.previous.Pools[pool.Name].Config
		p.setImportedConfigRecord(pool, previous)
	}
	p.warnOfUnusedFields(pool)
	write.Document = jsontree.Clone(live.Document)
	changed := mergeConfig(write.Document, desired, previous)
	switch {
	case previous != nil && previous.Digest == record.Digest:
		if len(changed) > 0 {
			p.warn("someone has changed %s of pool %s in Rancher; that is not undone until its machineConfig changes, as it would replace the machines",
				strings.Join(changed, ", "), pool.Name)
		}
		return nil
	case len(changed) == 0 && own == nil:
		p.setImportedConfigRecord(pool, &record)
		return nil
	}
	jsontree.Set(write.Document, configRecordFormat.Encode(record), "metadata", "annotations", AnnotationApplied)
	return p.planConfigChange(pool, pools, write, changed)
}

func (p *planner) setImportedConfigRecord(pool *pool, record *configRecord) {
	p.next.Pools[pool.Name] = poolRecord{Fields: p.next.Pools[pool.Name].Fields, Config: record}
}

func (p *planner) planNewConfig(pool *pool, write ConfigWrite, record configRecord) error {
	if write.Ref != p.newConfigRef(pool.Name, pool.desired.config.kind) {
		// The spec of an imported pool may hold only some of the fields, so its config is made again only for an edit.
		previous := p.previous.Pools[pool.Name].Config
		if p.firstWrite || previous != nil && previous.Digest == record.Digest || !strings.Contains(p.live.GenerationError(), write.Ref.Name) {
			return errors.Errorf("Rancher does not show its machine config %s: that is gone, or the config's user may not read it; restore it or the access to it, "+
				"or edit machineConfig to hold every field, and a config that is gone is made again", write.Ref)
		}
		p.warn("the machine config of pool %s is made again from the spec; if its values differ from the lost ones, Rancher replaces the machines", pool.Name)
	}
	if !p.policies.Create {
		p.forbid("Create", "create the machine config of pool "+pool.Name)
		return nil
	}
	if pool.isNew && p.live.Cluster != nil && !p.policies.Update {
		return nil
	}
	write.Create, write.Document = true, jsontree.Clone(pool.desired.config.fields)
	maps.Copy(write.Document, jsontree.Object{
		"apiVersion": rancher.MachineConfigAPIVersion, "kind": write.Ref.Kind,
		"metadata": jsontree.Object{"namespace": p.namespace, "name": write.Ref.Name, "annotations": jsontree.Object{
			ownership.AnnotationOwner: p.owner, AnnotationApplied: configRecordFormat.Encode(record),
		}},
	})
	p.plan.Configs = append(p.plan.Configs, write)
	return nil
}

// mergeConfig sets the desired fields and removes the previous ones, which gives them the driver's defaults. It returns those that change.
func mergeConfig(document jsontree.Object, desired *desiredConfig, previous *configRecord) (changed []string) {
	if previous != nil {
		for _, field := range previous.Fields {
			if _, stays := desired.fields[field]; !stays && document[field] != nil && !slices.Contains(reservedConfigFields, field) {
				delete(document, field)
				changed = append(changed, field)
			}
		}
	}
	for _, field := range slices.Sorted(maps.Keys(desired.fields)) {
		if !desired.matches(field, document[field]) {
			document[field] = jsontree.CloneValue(desired.fields[field])
			changed = append(changed, field)
		}
	}
	return changed
}

// driverFields returns the fields of a machine config that Rancher uses for a pool, or nil if it does not say.
func driverFields(pool rancher.MachinePool) map[string]struct{} {
	var schema struct {
		ResourceFields map[string]struct{} `json:"resourceFields"`
	}
	if json.Unmarshal([]byte(pool.DynamicSchemaSpec), &schema) != nil || len(schema.ResourceFields) == 0 {
		return nil
	}
	return schema.ResourceFields
}

func (p *planner) warnOfUnusedFields(pool *pool) {
	used := driverFields(pool.MachinePool)
	var unused []string
	for _, field := range slices.Sorted(maps.Keys(pool.desired.config.fields)) {
		if _, found := used[field]; used != nil && !found && p.live.Configs[pool.Name].Document[field] != nil {
			unused = append(unused, field)
		}
	}
	if len(unused) > 0 {
		p.warn("Rancher ignores %s of pool %s, which is older than those fields of the driver; to use them, give the pool another name", strings.Join(unused, ", "), pool.Name)
	}
}
