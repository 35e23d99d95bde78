package rke2plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// Policies are the kinds of write that the resource's management policies allow.
type Policies struct{ Create, Update, Delete bool }

// A Plan holds the next writes, in the order in which they must be made, and what is left after them.
type Plan struct {
	// Configs are the writes to machine configs.
	Configs []ConfigWrite
	// Cluster is the cluster to create or to store, or nil. Changes names what that alters.
	Cluster jsontree.Object
	Changes []string
	// Version is the version that Cluster has, if it changes that or the distribution's config file.
	Version string
	// Credentials are the cloud credentials that Cluster names for the first time.
	Credentials []Credential

	// Postponed has a message for each change that must wait, and Forbidden for each that the policies do not allow.
	Postponed, Forbidden []string
	// Warnings are about parts of the spec that have no effect.
	Warnings []string
}

// HasWrites reports whether there is anything to write now.
func (p Plan) HasWrites() bool { return len(p.Configs) > 0 || p.Cluster != nil }

// A planner holds the state of one call of Desired.Plan.
type planner struct {
	*Desired

	live     Live
	policies Policies
	// document is the cluster as it is to be stored.
	document       jsontree.Object
	previous, next clusterRecord
	// firstWrite means that the cluster is being created or imported.
	firstWrite bool
	plan       Plan
}

// Plan compares the spec with what Rancher has. If it fails, nothing of the spec may be written.
func (d *Desired) Plan(live Live, policies Policies) (Plan, error) {
	p, err := d.newPlanner(live, policies)
	if err != nil {
		return Plan{}, err
	}
	p.planOperations()
	if err := p.planSettings(); err != nil {
		return Plan{}, err
	}
	pools, err := p.planPools()
	if err != nil {
		return Plan{}, err
	}
	if err := p.planConfigs(pools); err != nil {
		return Plan{}, err
	}
	p.finish()
	return p.plan, nil
}

func (d *Desired) newPlanner(live Live, policies Policies) (*planner, error) {
	p := &planner{Desired: d, live: live, policies: policies, firstWrite: true}
	p.next = clusterRecord{Owner: d.owner, Digest: d.digest, Pools: map[string]poolRecord{}}
	if live.Cluster == nil {
		p.document = jsontree.Object{
			"apiVersion": rancher.ProvisioningAPIVersion, "kind": "Cluster", "metadata": jsontree.Object{"namespace": d.namespace, "name": d.name},
		}
		return p, nil
	}
	p.document = jsontree.Clone(live.Cluster.Document)
	record, err := readRecord(clusterRecordFormat, live.Cluster.Annotations, d.owner)
	if record != nil {
		p.previous, p.firstWrite = *record, false
	}
	return p, err
}

// planSettings merges everything but the pools and the operations.
func (p *planner) planSettings() error {
	rewrites, restore := p.restoreRewritesSpec(), digest(canonical(p.restore()))
	if rewrites && p.restoreIsDue() {
		// Until it has finished, Rancher would write the snapshot's settings over ours again and again.
		p.next.Fields, p.next.Restore = p.previous.Fields, p.previous.Restore
		p.postpone("the version and the settings are left to the restore from %s until it has finished", jsontree.GetAs[string](p.restore(), "name"))
		return nil
	}
	earlier := len(p.plan.Changes)
	changed, fields := merge(p.document, p.settings, p.previous.Fields, withoutWebhookEdits)
	keepWebhookEdits(p.document, p.live.document())
	for _, field := range changed {
		p.change(strings.TrimPrefix(strings.TrimPrefix(field, "spec."), "metadata."))
	}
	if err := p.planVersion(); err != nil {
		return err
	}
	if p.next.Fields = fields; rewrites {
		p.next.Restore = restore
	}
	if overwritten := p.plan.Changes[earlier:]; len(overwritten) > 0 && p.next.Restore != p.previous.Restore && rewrites && p.previous.Digest == p.digest {
		return RestoredError{overwritten}
	}
	return nil
}

// finish adds the owner mark and the record, and decides whether the cluster is written.
func (p *planner) finish() {
	// Without rkeConfig, Rancher would take the cluster for an imported one.
	jsontree.Ensure(p.document, "spec", "rkeConfig")
	annotations := jsontree.Ensure(p.document, "metadata", "annotations")
	if annotations[ownership.AnnotationOwner] != p.owner {
		p.change("the owner mark")
	}
	record := clusterRecordFormat.Encode(p.next)
	if len(p.plan.Changes) == 0 && p.policies.Update && record != clusterRecordFormat.Encode(p.previous) {
		p.change("the record of the spec's fields")
	}
	annotations[ownership.AnnotationOwner], annotations[AnnotationApplied] = p.owner, record
	switch {
	case len(p.plan.Changes) == 0:
	case p.live.Cluster != nil && !p.policies.Update:
		p.forbid("Update", "change "+strings.Join(p.plan.Changes, ", "))
		p.plan.Changes = nil
	default:
		p.plan.Cluster = p.document
		known := cloudCredentials(p.live.document(), p.namespace)
		p.plan.Credentials = slices.DeleteFunc(cloudCredentials(p.document, p.namespace), func(c Credential) bool { return slices.Contains(known, c) })
		before, after := controlPlaneSpec(p.live.document()), controlPlaneSpec(p.document)
		if slices.ContainsFunc([]string{"kubernetesVersion", "machineGlobalConfig", "machineSelectorConfig"}, func(field string) bool {
			return !sameAt(before, after, jsontree.Path{field})
		}) {
			p.plan.Version = jsontree.GetAs[string](after, "kubernetesVersion")
		}
	}
}

func (p *planner) change(what string) { p.plan.Changes = append(p.plan.Changes, what) }

func (p *planner) postpone(format string, args ...any) {
	p.plan.Postponed = append(p.plan.Postponed, fmt.Sprintf(format, args...))
}

func (p *planner) warn(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, args...))
}

func (p *planner) forbid(policy, action string) {
	p.plan.Forbidden = append(p.plan.Forbidden, "managementPolicies lacks "+policy+" to "+action)
}
