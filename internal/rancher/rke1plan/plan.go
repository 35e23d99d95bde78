// Package rke1plan decides what to write to a Rancher cluster so that it matches
// what was asked for. It does no I/O.
//
// A plan keeps every field that its owner never set, removes those that the
// owner no longer sets, and is empty once Rancher has stored it, whatever
// Rancher defaulted, trimmed, hid or dropped. What the owner set is recorded in
// an annotation of the cluster, so the record and the change are one write.
package rke1plan

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pkg/errors"
)

// secretDigestRounds makes guessing a password from its digest slow: every
// member of a cluster can read the record.
const secretDigestRounds = 100_000

// Input is a cluster as its owner wants it. What is empty is not asked for.
type Input struct {
	// Owner tells our record from that of an earlier owner.
	Owner string
	Name  string
	// DefaultName is the name where Name is empty, unless the owner never named the cluster.
	DefaultName string
	// Version wins over the one in Config.
	Version             string
	Labels, Annotations map[string]string
	// Fields are top-level fields of the cluster, such as description.
	Fields map[string]any
	// Config is the rancherKubernetesEngineConfig.
	Config map[string]any
	// Secret says that part of Config came from a Secret.
	Secret bool
}

// Desired is a checked and normalised Input.
type Desired struct {
	// Version is the Kubernetes version to send. Callers set it to a full one (see ResolveVersion), or to "" to keep the stored one.
	Version string

	input    Input
	fields   map[string]any
	triggers map[string]any
	hidden   []hiddenValue
	digest   string
}

// New prepares an Input for planning. It does not modify the Input.
func New(input Input) (*Desired, error) {
	document := map[string]any{configKey: input.Config}
	maps.Copy(document, input.Fields)
	fields, err := normalise(document)
	if err != nil {
		return nil, err
	}
	config := block(fields, path{configKey})
	d := &Desired{input: input, fields: fields, triggers: takeTriggers(config), hidden: hiddenValues(nil, fields)}
	if err := checkHidden(d.hidden); err != nil {
		return nil, err
	}
	d.Version = cmp.Or(input.Version, text(config[versionKey]))
	delete(config, versionKey)
	d.digest, err = d.computeDigest()
	return d, err
}

func (d *Desired) computeDigest() (string, error) {
	fields := maps.Clone(d.fields)
	delete(fields, descriptionKey)
	data, err := json.Marshal(fields)
	if err != nil {
		return "", errors.Wrap(err, "cannot encode the cluster")
	}
	rounds := 1
	if d.input.Secret || len(d.hidden) > 0 {
		rounds = secretDigestRounds
	}
	sum, err := pbkdf2.Key(sha256.New, string(data), []byte(RecordAnnotation+d.input.Owner), rounds, 16)
	return hex.EncodeToString(sum), errors.Wrap(err, "cannot digest the cluster")
}

// Digest changes with the configuration, secrets included, and with every field but the description.
func (d *Desired) Digest() string { return d.digest }

// Name is the name that a new cluster gets.
func (d *Desired) Name() string { return cmp.Or(d.input.Name, d.input.DefaultName) }

// Create returns the body that creates the cluster. One-shot triggers are
// recorded as spent: a new cluster has nothing to rotate or restore.
func (d *Desired) Create() map[string]any {
	body := clone(d.fields)
	body[nameKey] = d.Name()
	if d.Version != "" {
		block(body, path{configKey})[versionKey] = d.Version
	}
	body[labelsKey] = anyMap(d.input.Labels)
	annotations := anyMap(d.input.Annotations)
	annotations[RecordAnnotation] = d.record(true).encode()
	body[annotationsKey] = annotations
	return body
}

// Plan is one write to a cluster. The zero value means that there is nothing to write.
type Plan struct {
	Body map[string]any
	// Replace says that Body must replace the cluster. Otherwise it has no RKE
	// configuration and is merged, which cannot start an update of the nodes.
	Replace bool
	// Changes names what differs, never a value.
	Changes []string
	// NewRecord says that the owner sets other fields, or another configuration, than at the last write.
	NewRecord bool
}

// mergeable fields are set without a replace, in which Rancher may touch the configuration and so update every node.
var mergeable = []string{nameKey, descriptionKey}

// Update plans the write that brings a live cluster in line. The echo is the
// one taken after the last write; without it, that write may be made once more.
func (d *Desired) Update(live map[string]any, echo Echo) (Plan, error) {
	previous, err := readRecord(live, d.input.Owner)
	if err != nil {
		return Plan{}, err
	}
	named := d.input.Name != "" || previous != nil && previous.Named
	next := d.record(named)
	wanted := d.wanted(named)

	body := clone(live)
	drift := d.drift(wanted, live, echo)
	changes := without(drift, mergeable)
	if previous != nil {
		changes = append(changes, withdraw(body, without(previous.Paths, next.Paths), wanted)...)
		changes = append(changes, d.fireTriggers(body, previous)...)
	}
	if len(changes) == 0 && d.changedUnseen(previous) {
		changes = []string{path{configKey}.display()}
	}
	plan := Plan{Body: body, Replace: len(changes) > 0, NewRecord: stringMap(live[annotationsKey])[RecordAnnotation] != next.encode()}
	overlay(body, wanted)
	if plan.Replace {
		fillDefaults(body)
	} else {
		delete(body, configKey)
	}
	plan.Changes = slices.Concat(drift, changes, d.updateMetadata(body, previous, next))
	if len(plan.Changes) == 0 {
		if !plan.NewRecord {
			return Plan{}, nil
		}
		plan.Changes = []string{"the annotation " + RecordAnnotation}
	}
	slices.Sort(plan.Changes)
	plan.Changes = slices.Compact(plan.Changes)
	return plan, nil
}

// changedUnseen reports a change that no comparison can show: to a secret that
// Rancher hides, or a field taken out of a list's item.
func (d *Desired) changedUnseen(previous *record) bool {
	if previous == nil {
		return len(d.hidden) > 0
	}
	return previous.Digest != d.digest
}

func (d *Desired) wanted(named bool) map[string]any {
	wanted := clone(d.fields)
	if named {
		wanted[nameKey] = d.Name()
	}
	if d.Version != "" {
		block(wanted, path{configKey})[versionKey] = d.Version
	}
	return wanted
}

func (d *Desired) drift(wanted, live map[string]any, echo Echo) []string {
	var changes []string
	compare(nil, wanted, live, func(p path, have any) {
		if !echo.explains(d.digest, p, have) {
			changes = append(changes, p.display())
		}
	})
	return changes
}

// fireTriggers arms the triggers that differ from those on record.
func (d *Desired) fireTriggers(body map[string]any, previous *record) []string {
	var fired []string
	for name, value := range d.triggers {
		if previous.Triggers[name] != fingerprint(value) {
			block(body, path{configKey})[name] = value
			fired = append(fired, path{configKey, name}.display())
		}
	}
	return fired
}

func (d *Desired) updateMetadata(body map[string]any, previous *record, next record) []string {
	if previous == nil {
		previous = &record{}
	}
	var changes []string
	labels, changed := Metadata(stringMap(body[labelsKey]), d.input.Labels, previous.Labels)
	if changed {
		changes = append(changes, labelsKey)
	}
	annotations, changed := Metadata(stringMap(body[annotationsKey]), d.input.Annotations, previous.Annotations)
	if changed {
		changes = append(changes, annotationsKey)
	}
	annotations[RecordAnnotation] = next.encode()
	body[labelsKey], body[annotationsKey] = anyMap(labels), anyMap(annotations)
	return changes
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}
