package faults

import (
	"slices"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// storeUndecodable stores a resource of each kind that the provider cannot decode, in a namespace of its own. Half of the time
// the leader is then killed, so that they are in a list as well as in a watch. They stay for the rest of the run.
// The values pass the CRDs through the API server's own gaps, for which see the isolation suite.
func storeUndecodable(r *run, c heldOperations) {
	neighbour := r.NewNamespace()
	subjects := r.everySubject()
	for _, k := range kinds {
		model := subjects[slices.IndexFunc(subjects, func(s *subject) bool { return s.kind == k })]
		// Every replica caches these, and none repairs their status, as they are in no replica's shard.
		neighbour.Applyf(`{kind: %s, metadata: {name: status, labels: {%s: none}}, spec: {%s}}`, k.name, framework.ShardLabel, k.spec(model))
		neighbour.PatchStatus(k.name, "status", `status: {conditions: [{type: Ready, status: "False", reason: Edited, lastTransitionTime: [1]}]}`)
	}
	neighbour.Applyf(`{kind: ManifestBundle, metadata: {name: spec, labels: {%s: %s}},
  spec: {forProvider: {cluster: {secretRef: {name: target}}, templates: [{inline: "", wave: 1.0000000001}]}}}`, framework.ShardLabel, homeShard)
	if r.flipCoin() {
		kill(r, c)
	} else {
		c.release(false)
	}
	framework.Within(r.t, recoveryTimeout, func() error {
		synced := neighbour.Get(bundleKind.name, "spec").Condition("Synced")
		return framework.Contains(synced.Reason+": "+synced.Message, "Undecodable", "templates[0].wave")
	})
}
