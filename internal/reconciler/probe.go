package reconciler

import (
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// reissueBackoff paces new credentials for a cluster that refuses every one.
var reissueBackoff = backoff.Exponential{Initial: 5 * time.Second, Max: 5 * time.Minute}

// reissues counts the credentials that have been refused since one last worked.
type reissues struct {
	count int
	// lastIssuedAt tells the latest of them from its successor.
	lastIssuedAt time.Time
}

// Probe connects with a credential that a cluster kind has issued, as its users will. It returns the latest probe's result without waiting.
func (s *Scope) Probe(ctx context.Context, credential connectionsecret.Credential) (*remote.Cluster, remote.Identity, error) {
	self := clusterref.Cluster{Kind: s.r.kind.Name, Object: s.object}
	target, err := s.Clusters.OwnTarget(ctx, self, credential.Kubeconfig, credential.Record)
	if err != nil {
		return nil, remote.Identity{}, err
	}
	if inUse := s.Secret.InUse(ctx); inUse.Kubeconfig != nil && !inUse.Record.IssuedAt.Equal(credential.Record.IssuedAt) {
		// A session has one connection for each Source, and the credential in use keeps its own until this one has passed.
		target.Access.Source, target.Access.SharedAs = self.Source()+" candidate", self.Source()
	}
	cluster, err := s.Remote.Connect(target.Access)
	if err != nil {
		return nil, remote.Identity{}, err
	}
	identity, err := cluster.HealthOf(target.Access)
	return cluster, identity, err
}

// IsRefused is a connectionsecret.Request.Revoked for an issuer that cannot be asked. It goes by the cluster's probes.
func (s *Scope) IsRefused(ctx context.Context, credential connectionsecret.Credential) (bool, error) {
	state := State[reissues](s)
	_, _, err := s.Probe(ctx, credential)
	if err == nil {
		*state = reissues{}
	}
	if !remote.IsRefused(err) {
		return false, nil
	}
	if issuedAt := credential.Record.IssuedAt; !issuedAt.Equal(state.lastIssuedAt) {
		*state = reissues{state.count + 1, issuedAt}
	}
	if wait := time.Until(state.lastIssuedAt.Add(reissueBackoff.Delay(state.count - 1))); wait > 0 {
		s.RequeueWithin(wait)
		return false, nil
	}
	return true, nil
}
