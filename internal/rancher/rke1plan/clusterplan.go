package rke1plan

import (
	"slices"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// CreateBody returns the request body that creates the cluster. It records the triggers
// as already fired, because a new cluster has nothing to rotate or restore.
func (d *Desired) CreateBody() map[string]any {
	body := d.document(true)
	body[labelsKey] = anyMap(d.input.Labels)
	annotations := anyMap(d.input.Annotations)
	annotations[AnnotationApplied] = clusterRecordFormat.Encode(d.record(true))
	body[annotationsKey] = annotations
	return body
}

// A ClusterPlan is one write to a cluster. The zero value means that there is nothing to write.
type ClusterPlan struct {
	Body map[string]any
	// Replace is true if Body must replace the cluster. Otherwise Body has no RKE
	// configuration and is merged, which cannot make Rancher update the nodes.
	Replace bool
	// Changes names the fields that differ. It holds none of their values.
	Changes []string
	// RecordChanged is true if the set of fields or the configuration has changed since the owner's last write.
	RecordChanged bool
}

// mergeableFields can be set without a replace. During a replace Rancher may
// alter the RKE configuration, which updates every node.
var mergeableFields = []string{nameKey, descriptionKey}

// PlanUpdate returns the write that makes a live cluster match the spec. Pass the rewrites
// from the response to the last write; without them, that write may be repeated once.
func (d *Desired) PlanUpdate(live map[string]any, rewrites ServerRewrites) (ClusterPlan, error) {
	previous, err := readClusterRecord(live, d.input.Owner)
	if err != nil {
		return ClusterPlan{}, err
	}
	setName := d.input.Name != "" || previous != nil && previous.Named
	desired, record := d.document(setName), d.record(setName)
	encodedRecord := clusterRecordFormat.Encode(record)

	body := jsontree.Clone(live)
	drift := d.drift(desired, live, rewrites)
	needReplace := without(drift, mergeableFields)
	if previous != nil {
		needReplace = append(needReplace, removeFields(body, without(previous.Paths, record.Paths), desired)...)
		needReplace = append(needReplace, d.fireTriggers(body, previous)...)
	}
	if len(needReplace) == 0 && d.hasInvisibleChange(previous) {
		needReplace = []string{displayPath(configKey)}
	}
	plan := ClusterPlan{Body: body, Replace: len(needReplace) > 0, RecordChanged: stringMap(live[annotationsKey])[AnnotationApplied] != encodedRecord}
	mergeInto(body, desired)
	if plan.Replace {
		fillDefaults(body)
	} else {
		delete(body, configKey)
	}
	plan.Changes = slices.Concat(drift, needReplace, d.updateMetadata(body, previous, encodedRecord))
	if len(plan.Changes) == 0 {
		if !plan.RecordChanged {
			return ClusterPlan{}, nil
		}
		plan.Changes = []string{"the annotation " + AnnotationApplied}
	}
	slices.Sort(plan.Changes)
	plan.Changes = slices.Compact(plan.Changes)
	return plan, nil
}

// hasInvisibleChange reports a change that a diff cannot find: a new value in a
// write-only field, or a field that was removed from an item of a list.
func (d *Desired) hasInvisibleChange(previous *clusterRecord) bool {
	if previous == nil {
		return len(d.writeOnly) > 0
	}
	return previous.Digest != d.digest
}

// drift names the desired fields that differ on the live cluster, except those that Rancher itself rewrote.
func (d *Desired) drift(desired, live map[string]any, rewrites ServerRewrites) []string {
	var names []string
	diff(nil, desired, live, func(path jsontree.Path, liveValue any) {
		if !rewrites.covers(d.digest, path, liveValue) {
			names = append(names, displayPath(path...))
		}
	})
	return names
}

// updateMetadata sets the labels, the annotations and the record in body. It returns
// "labels" and "annotations" if they changed; a change of the record alone does not count.
func (d *Desired) updateMetadata(body map[string]any, previous *clusterRecord, encodedRecord string) []string {
	if previous == nil {
		previous = &clusterRecord{}
	}
	var changes []string
	labels, changed := mergeMetadata(stringMap(body[labelsKey]), d.input.Labels, previous.Labels)
	if changed {
		changes = append(changes, labelsKey)
	}
	annotations, changed := mergeMetadata(stringMap(body[annotationsKey]), d.input.Annotations, previous.Annotations)
	if changed {
		changes = append(changes, annotationsKey)
	}
	annotations[AnnotationApplied] = encodedRecord
	body[labelsKey], body[annotationsKey] = anyMap(labels), anyMap(annotations)
	return changes
}

func without(all, excluded []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(excluded, s) })
}
