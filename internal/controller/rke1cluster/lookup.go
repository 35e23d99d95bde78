package rke1cluster

import (
	"cmp"
	"context"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// resolveVersion replaces the desired Kubernetes version with a full one that Rancher can install.
// If the stored version already matches, it keeps that and makes no request.
func (e *external) resolveVersion(ctx context.Context, stored, running string) error {
	desired := e.desired.Version
	if _, matches := rke1plan.ResolveVersion(desired, stored); matches || desired == "" {
		e.desired.Version = ""
		return nil
	}
	full, err := e.lookUpVersion(ctx, desired)
	if err != nil {
		return err
	}
	if err := rke1plan.CheckUpgrade(running, full); err != nil {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	}
	e.desired.Version = full
	return nil
}

// lookUpVersion matches a version against Rancher's current ones. A full version may also be an older one for which Rancher has images.
func (e *external) lookUpVersion(ctx context.Context, desired string) (string, error) {
	current, err := e.client.CurrentKubernetesVersions(ctx)
	if err != nil && !rancher.IsNotFound(err) {
		return "", err
	}
	if full, known := rke1plan.ResolveVersion(desired, current...); known {
		return full, nil
	}
	if rke1plan.IsFullVersion(desired) {
		known, err := e.client.HasKubernetesVersion(ctx, desired)
		if err != nil && !rancher.IsNotFound(err) {
			return "", err
		}
		// If the server lists no versions, there is nothing to check against.
		if known || len(current) == 0 {
			return desired, nil
		}
	}
	return "", condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher has no Kubernetes version %q; its current ones are %s",
		desired, cmp.Or(strings.Join(current, ", "), "not listed"))
}

// lookUpTemplate returns the ID of a pool's node template, after checking that the Rancher user can read it.
func (e *external) lookUpTemplate(ctx context.Context, lookup rke1plan.TemplateLookup) (string, error) {
	if lookup.Name != "" {
		return e.lookUpTemplateByName(ctx, lookup.Pool, lookup.Name)
	}
	_, err := e.client.NodeTemplate(ctx, lookup.ID)
	if rancher.IsNotFound(err) || rancher.IsForbidden(err) {
		return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: Rancher has no node template with the ID %q that the config's user may use", lookup.Pool, lookup.ID)
	}
	return lookup.ID, err
}

func (e *external) lookUpTemplateByName(ctx context.Context, pool, name string) (string, error) {
	templates, err := e.client.NodeTemplatesNamed(ctx, name)
	if err != nil {
		return "", err
	}
	ids := make([]string, len(templates))
	for i, template := range templates {
		ids[i] = template.ID
	}
	switch len(ids) {
	case 0:
		return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: Rancher has no node template named %q that the config's user may use", pool, name)
	case 1:
		return ids[0], nil
	}
	return "", condition.Failf(v1alpha1.ReasonInvalidNodePools, "pool %s: several node templates are named %q (%s); choose one with nodeTemplateID", pool, name, strings.Join(ids, ", "))
}
