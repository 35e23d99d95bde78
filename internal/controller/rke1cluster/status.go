package rke1cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const (
	maxMessageBytes = 2048
	// maxClauses limits the items that one message lists.
	maxClauses = 3
	// maxFieldNames limits unknownFields and overriddenFields.
	maxFieldNames = 50
)

// setClusterStatus copies the cluster's state and its redacted message to atProvider.
func (e *external) setClusterStatus() {
	status := &e.cr.Status.AtProvider
	status.ID, status.State, status.KubernetesVersion = e.cluster.ID, e.cluster.State, e.cluster.Version.Running
	message := e.scope.Redactor().Text(clusterMessage(e.cluster.Object, e.nodes))
	if secretsUnknown := e.desired == nil && e.cr.Spec.ForProvider.RKEConfigSecretRef != nil; secretsUnknown && message != "" {
		message = "Rancher's message is withheld while rkeConfigSecretRef cannot be used, as it may quote a password"
	}
	status.Message = abbreviate.Text(message, maxMessageBytes)
}

// clusterMessage appends the nodes' errors to Rancher's message for the cluster, which does not mention them.
func clusterMessage(cluster rancher.Object, nodes []rancher.Node) string {
	var failures []string
	for _, node := range nodes {
		if node.Failing() {
			failures = append(failures, fmt.Sprintf("node %s: %s", node.Hostname, node.Message))
		}
	}
	slices.Sort(failures)
	return abbreviate.Join(cluster.Message, summarise(failures))
}

// livePoolsStatus describes the pools without reference to the spec.
func (e *external) livePoolsStatus() rke1plan.PoolsStatus {
	return rke1plan.ObservePools(e.pools, e.nodes, e.ownerMark())
}

func (e *external) setPoolsStatus(pools []rke1plan.PoolStatus) {
	var observations []v1alpha1.RKE1NodePoolObservation
	for _, pool := range pools {
		observations = append(observations, v1alpha1.RKE1NodePoolObservation(pool))
	}
	e.cr.Status.AtProvider.NodePools = observations
}

// reportRewrites lists in atProvider the fields that Rancher dropped or overrode.
// If it dropped any, this warns about them and returns the warning.
func (e *external) reportRewrites() string {
	redacted := func(names []string) []string {
		names = names[:min(len(names), maxFieldNames)]
		for i := range names {
			names[i] = e.scope.Redactor().Text(names[i])
		}
		return names
	}
	unknown, overridden := e.state.Rewrites.FieldNames()
	status := &e.cr.Status.AtProvider
	status.UnknownFields, status.OverriddenFields = redacted(unknown), redacted(overridden)
	if len(unknown) == 0 {
		return ""
	}
	warning := "Rancher dropped as unknown: " + strings.Join(status.UnknownFields, ", ") + "; keys are spelt as in its API, in camelCase"
	e.scope.Warn("UnknownFields", warning)
	return warning
}

// reportPasswords warns, and returns the warning, while the nodes lack passwords that Rancher has stored. Call it once nothing is left to roll out.
func (e *external) reportPasswords() string {
	if e.state.PasswordsAwait == "" {
		return ""
	}
	if e.state.PasswordsAwait != rke1plan.AppliedFingerprint(e.cluster.Document) {
		next := e.state
		next.PasswordsAwait = ""
		e.setState(next)
		return ""
	}
	const warning = "Rancher has stored the new passwords, but does not update the nodes for a password alone; " +
		"they keep the old ones until another field of rkeConfig changes, so do not revoke those yet"
	e.scope.Warn("PasswordsNotRolledOut", warning)
	return warning
}

func summarise(clauses []string) string { return abbreviate.Clauses(clauses, maxClauses) }
