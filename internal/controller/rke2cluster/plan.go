package rke2cluster

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
)

// makePlan sets e.plan, after asking Rancher about what it would accept and then wait on for ever.
func (e *external) makePlan(ctx context.Context) (err error) {
	if e.live.NeedsNodes() && e.live.Cluster.Status.ID != "" {
		if err := e.readNodes(ctx); err != nil {
			return err
		}
	}
	e.plan, err = e.desired.Plan(e.live, rke2plan.Policies{
		Create: e.scope.Can(xpv2.ManagementActionCreate), Update: e.scope.Can(xpv2.ManagementActionUpdate), Delete: e.scope.Can(xpv2.ManagementActionDelete),
	})
	if err != nil {
		return classifyPlanError(err)
	}
	if !e.plan.HasWrites() && len(e.plan.Postponed)+len(e.plan.Forbidden) == 0 {
		e.memory.inSyncAt = e.cr.Generation
	}
	for _, credential := range e.plan.Credentials {
		if err := e.checkCredential(ctx, credential); err != nil {
			return err
		}
	}
	return e.checkRelease(ctx)
}

func (e *external) checkCredential(ctx context.Context, credential rke2plan.Credential) error {
	err := e.client.CheckSecret(ctx, credential.Namespace, credential.Name)
	name := credential.Namespace + ":" + credential.Name
	switch {
	case !rancher.IsHidden(err):
		return err
	case rancher.IsNotFound(err):
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher has no cloud credential %s; create it, or correct cloudCredentialSecretName", name)
	case credential.OfPool && credential.Namespace != rke2plan.GlobalNamespace:
		// A standard user may create such a Secret, and cannot read it.
		return nil
	}
	return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher has no cloud credential %s that the config's user may read; "+
		"create it as that user, or correct cloudCredentialSecretName", name)
}

func (e *external) checkRelease(ctx context.Context) error {
	version := e.plan.Version
	distribution := rke2plan.Distribution(version)
	if distribution == "" {
		return nil
	}
	listed, release, err := e.client.Releases(ctx, distribution, version)
	switch {
	case err != nil:
		return err
	case release != nil:
		if ignored := e.desired.IgnoredSettings(release); len(ignored) > 0 {
			e.scope.Warn("IgnoredSettings", "Rancher leaves these out of the machines' config file: "+abbreviate.List(ignored, maxFields))
		}
	case len(listed) > 0 && (e.live.Cluster == nil || e.live.Cluster.Spec.KubernetesVersion != version):
		return classifyPlanError(rke2plan.UnknownVersion(version, listed))
	}
	return nil
}
