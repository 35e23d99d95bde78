package rke2cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
)

const (
	// configGrantDelay is how long a standard user may have to wait for the rights on a machine config that the user has created.
	configGrantDelay = 10 * time.Second
	// configGrantTimeout is when that wait becomes a failure.
	configGrantTimeout = 2 * time.Minute
)

// readConfigs reads the machine configs that the spec describes or that have just changed, and records those that are the resource's own.
func (e *external) readConfigs(ctx context.Context) error {
	e.live.Configs = map[string]*rancher.MachineConfig{}
	refs := map[string]rancher.MachineConfigRef{}
	if e.desired != nil {
		refs = e.desired.ConfigRefs(e.live.Cluster)
		// After a restore from a backup, the state may lack the config of a pool that is to be removed.
		for _, ref := range e.desired.CreatedConfigs(e.live.Cluster) {
			e.ownConfig(ref)
		}
	}
	for name := range e.state.Replacements {
		if pool, found := e.live.Pool(name); found {
			refs[name] = rancher.MachineConfigRef{Kind: pool.Config.Kind, Name: pool.Config.Name}
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(refs)) {
		config, err := e.client.MachineConfig(ctx, e.namespace(), refs[pool])
		// The create of the config reports an unknown kind, as only then does a standard user learn of it.
		if err != nil && !errors.Is(err, rancher.ErrNotServed) {
			return err
		}
		if e.live.Configs[pool] = config; e.owns(config) {
			e.ownConfig(refs[pool]).Seen = true
			delete(e.memory.hiddenSince, refs[pool])
		}
	}
	e.storeState()
	return nil
}

func (e *external) owns(config *rancher.MachineConfig) bool {
	return config != nil && config.Annotations[ownership.AnnotationOwner] == e.scope.Mark().String()
}

// ownConfig returns the state's entry for a machine config, which it adds if there is none.
func (e *external) ownConfig(ref rancher.MachineConfigRef) *ownedConfig {
	i := slices.IndexFunc(e.state.Configs, func(c ownedConfig) bool { return c.MachineConfigRef == ref })
	if i < 0 {
		i, e.state.Configs = len(e.state.Configs), append(e.state.Configs, ownedConfig{MachineConfigRef: ref})
	}
	return &e.state.Configs[i]
}

// hiddenFor returns for how long a machine config that may exist has not been visible, and starts that timer if need be.
func (e *external) hiddenFor(ref rancher.MachineConfigRef) time.Duration {
	if e.memory.hiddenSince == nil {
		e.memory.hiddenSince = map[rancher.MachineConfigRef]time.Time{}
	}
	if _, found := e.memory.hiddenSince[ref]; !found {
		e.memory.hiddenSince[ref] = time.Now()
	}
	return time.Since(e.memory.hiddenSince[ref])
}

// writeConfigs first saves what a crash must not lose: the configs that may come to exist, and the replacements that may begin.
func (e *external) writeConfigs(ctx context.Context) error {
	if len(e.plan.Configs) == 0 {
		return nil
	}
	for _, write := range e.plan.Configs {
		if write.Create {
			e.ownConfig(write.Ref)
		}
		if write.Replacement != nil {
			e.state.Replacements[write.Pool] = *write.Replacement
		}
	}
	if err := e.bind(ctx); err != nil {
		return err
	}
	for _, write := range e.plan.Configs {
		var err error
		if write.Create {
			err = e.createConfig(ctx, write)
		} else {
			err = e.retryIfConflict(e.client.ReplaceMachineConfig(ctx, e.namespace(), write.Ref, write.Document))
		}
		if err != nil {
			return fmt.Errorf("pool %s: %w", write.Pool, err)
		}
	}
	return nil
}

// createConfig succeeds only if this call has made the config. One that exists and cannot be read yet may have other values.
func (e *external) createConfig(ctx context.Context, write rke2plan.ConfigWrite) error {
	waiting := condition.Waitf(xpv2.ReasonCreating, "waiting for Rancher to give its user access to the machine config %s", write.Ref)
	if since, found := e.memory.hiddenSince[write.Ref]; found && time.Since(since) < configGrantDelay {
		return waiting
	}
	err := e.client.CreateMachineConfig(ctx, e.namespace(), write.Ref, write.Document)
	switch {
	case err == nil:
		delete(e.memory.hiddenSince, write.Ref)
		e.hiddenFor(write.Ref)
		e.ownConfig(write.Ref).Seen = false
		e.storeState()
	case errors.Is(err, rancher.ErrNotServed):
		return condition.Failf(v1alpha1.ReasonInvalidMachinePools, "Rancher has no machine config of the kind %s; correct it, or activate its node driver", write.Ref.Kind)
	case rancher.IsConflict(err) && e.hiddenFor(write.Ref) < configGrantTimeout:
		return waiting
	case rancher.IsConflict(err):
		return condition.Failf(v1alpha1.ReasonInvalidMachinePools, "the machine config %s exists, and the config's user may not read it; "+
			"restore that access or, if no pool uses it, delete it in Rancher", write.Ref)
	}
	return err
}

// followReplacements drops the replacements that the MachineDeployments now show, and announces each once its change is stored.
func (e *external) followReplacements() {
	following := map[string]rke2plan.Replacement{}
	for pool, before := range e.state.Replacements {
		after, goesOn := before.Advance(e.live, pool, time.Now())
		if after.Stored && !before.Stored {
			e.scope.Event("ReplacingMachines", "Rancher will replace every machine of pool "+pool+", as its machine config has changed: "+strings.Join(after.Fields, ", "))
		}
		if goesOn {
			following[pool] = after
		}
	}
	e.state.Replacements, e.live.Replacements = following, following
	e.storeState()
}

// deleteUnusedConfigs deletes the resource's machine configs that no pool has, or is about to have.
// Rancher keeps them for as long as the cluster exists, and for a day if it never did.
func (e *external) deleteUnusedConfigs(ctx context.Context) error {
	if !e.scope.Can(xpv2.ManagementActionDelete) {
		return nil
	}
	inUse := map[string]bool{}
	if e.live.Cluster != nil {
		for _, pool := range e.live.Cluster.MachinePools() {
			inUse[pool.Config.String()] = true
		}
		for _, ref := range e.desired.ConfigRefs(e.live.Cluster) {
			inUse[ref.String()] = true
		}
	}
	defer e.storeState()
	for _, owned := range slices.Clone(e.state.Configs) {
		if inUse[owned.String()] {
			continue
		}
		if done, err := e.deleteConfig(ctx, owned); err != nil {
			return err
		} else if done {
			e.state.Configs = slices.DeleteFunc(e.state.Configs, func(c ownedConfig) bool { return c == owned })
			delete(e.memory.hiddenSince, owned.MachineConfigRef)
		}
	}
	return nil
}

func (e *external) deleteConfig(ctx context.Context, owned ownedConfig) (done bool, err error) {
	config, err := e.client.MachineConfig(ctx, e.namespace(), owned.MachineConfigRef)
	switch {
	case errors.Is(err, rancher.ErrNotServed):
		return true, nil
	case err != nil:
		return false, err
	case config == nil && !owned.Seen && e.hiddenFor(owned.MachineConfigRef) < configGrantDelay:
		e.scope.RequeueWithin(time.Second)
		return false, nil
	case !e.owns(config) || !e.mayDelete(config):
		return true, nil
	}
	if err := e.client.DeleteMachineConfig(ctx, owned.MachineConfigRef, config); !rancher.IsHidden(err) {
		return true, err
	}
	// Rancher has just removed it together with its cluster.
	return true, nil
}

// mayDelete spares a config that belongs to a cluster other than the one that the resource has now.
// If that cluster is gone, Rancher deletes the config itself. If not, someone has taken the cluster over.
func (e *external) mayDelete(config *rancher.MachineConfig) bool {
	for _, owner := range config.OwnerReferences {
		if owner.APIVersion == rancher.ProvisioningAPIVersion {
			return e.live.Cluster != nil && owner.UID == e.live.Cluster.UID
		}
	}
	return true
}
