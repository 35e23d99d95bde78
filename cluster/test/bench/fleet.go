package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	fleetSize      = 200
	objectsEach    = 50
	silentEvery    = 10
	reconcileAsked = "crossplane.io/reconcile-requested-at"
)

// A member is a cluster of the fleet: an address, an authority and a token of its own, in front of the target.
type member struct {
	workload

	proxy      *faultproxy.Proxy
	kubeconfig []byte
}

// fleet gives each of its three timings new servers, as one that already holds 10,000 objects is slower.
func fleet(ctx context.Context, r *rig) error {
	bare, err := r.withFleet(ctx, r.applyFleetBare)
	if err != nil {
		return err
	}
	note("Bare apply, 8 at a time", seconds(bare))
	r.stack.Close()

	var whole time.Duration
	err = withRig(ctx, r.options, func(ctx context.Context, r *rig) error {
		whole, err = r.withFleet(ctx, func(ctx context.Context, members []member) (time.Duration, error) {
			return r.applyWholeFleet(ctx, members, bare)
		})
		return err
	})
	if err != nil {
		return err
	}
	return withRig(ctx, r.options, func(ctx context.Context, r *rig) error {
		took, err := r.withFleet(ctx, r.applyAilingFleet)
		if err == nil {
			judgeRatio("180 Ready while 20 never answer", took, whole, "all 200", 1.2)
		}
		return err
	})
}

func (r *rig) withFleet(ctx context.Context, measure func(context.Context, []member) (time.Duration, error)) (time.Duration, error) {
	err := r.target.Apply(ctx, "", `{kind: ClusterRoleBinding, metadata: {name: fleet}, subjects: [{kind: Group, name: "system:serviceaccounts:default"}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	if err != nil {
		return 0, err
	}
	members := make([]member, fleetSize)
	defer func() {
		for _, m := range members {
			if m.proxy != nil {
				m.proxy.Close()
			}
		}
	}()
	if err := eightAtATime(ctx, fleetSize, func(ctx context.Context, i int) error { return r.enlist(ctx, &members[i], i) }); err != nil {
		return 0, err
	}
	return measure(ctx, members)
}

func (r *rig) enlist(ctx context.Context, m *member, i int) error {
	m.workload = workload{fmt.Sprint("cluster", i), objectsEach, "one"}
	if err := newNamespace(ctx, r.target, m.namespace); err != nil {
		return err
	}
	direct, err := r.target.ServiceAccountKubeconfig(ctx, "default", m.namespace)
	if err != nil {
		return err
	}
	if m.proxy, err = faultproxy.Start(r.target.URL(), r.target.CA().Cert); err != nil {
		return err
	}
	if m.kubeconfig, err = m.proxy.Front(direct); err != nil {
		return err
	}
	return r.putKubeconfig(ctx, m.namespace, m.kubeconfig)
}

func (r *rig) applyFleetBare(ctx context.Context, members []member) (time.Duration, error) {
	senders := make([]rest.Interface, len(members))
	for i, m := range members {
		config, err := clientcmd.RESTConfigFromKubeConfig(m.kubeconfig)
		if err == nil {
			senders[i], err = newSender(config)
		}
		if err != nil {
			return 0, err
		}
	}
	return timed(func() error {
		return eightAtATime(ctx, len(members)*objectsEach, func(ctx context.Context, i int) error {
			return members[i/objectsEach].applyBare(ctx, senders[i/objectsEach], i%objectsEach)
		})
	})
}

// applyFleet submits a bundle for each member, and returns the time until so many are Ready.
func (r *rig) applyFleet(ctx context.Context, members []member, ready int) (time.Duration, error) {
	return r.timeUntilReady(ctx, "ManifestBundle", ready, func(ctx context.Context) error {
		return eightAtATime(ctx, len(members), func(ctx context.Context, i int) error {
			objects, err := members[i].submission("template", members[i].namespace)
			if err != nil {
				return err
			}
			return r.create(ctx, objects)
		})
	})
}

func (r *rig) applyWholeFleet(ctx context.Context, members []member, bare time.Duration) (time.Duration, error) {
	provider, err := r.startProvider(ctx)
	if err != nil {
		return 0, err
	}
	idle, since := provider.memory(), time.Now()
	r.profile(ctx, provider, "fleet-processor", "profile?seconds=20")
	took, err := r.applyFleet(ctx, members, len(members))
	if err != nil {
		return 0, err
	}
	asked, err := requests(r.target, stack.ProviderAgent, since)
	if err != nil {
		return 0, err
	}
	judgeRatio("All Ready", took, bare, "bare", 2)
	note("  requests, and processor time", fmt.Sprintf("%d, %s", len(asked), seconds(provider.processorTime())))

	before, since := provider.processorTime(), time.Now()
	time.Sleep(r.rest)
	used := provider.processorTime() - before
	if asked, err = requests(r.target, stack.ProviderAgent, since); err != nil {
		return 0, err
	}
	clusterMinutes := fleetSize * r.rest.Minutes()
	note("At rest, for each cluster and minute", fmt.Sprintf("%.1f requests, %.1f ms of processor time", float64(len(asked))/clusterMinutes, used.Seconds()*1000/clusterMinutes))
	judgeMemory("Peak memory for each cluster", (provider.peakMemory()-idle)/fleetSize, 1.5)
	r.profile(ctx, provider, "fleet-heap", "heap")
	r.profiling.Wait()
	return took, r.restart(ctx, provider, "ManifestBundle", r.target)
}

func (r *rig) applyAilingFleet(ctx context.Context, members []member) (time.Duration, error) {
	for i := 0; i < len(members); i += silentEvery {
		members[i].proxy.Inject(faultproxy.Match{}, faultproxy.Hang())
	}
	if _, err := r.startProvider(ctx); err != nil {
		return 0, err
	}
	return r.applyFleet(ctx, members, fleetSize-fleetSize/silentEvery)
}

// awaitPassOverAll asks for a pass over each resource of a kind, and waits until all have had it and are Ready.
func (r *rig) awaitPassOverAll(ctx context.Context, kind string) error {
	all, err := r.control.List(ctx, kind, home)
	if err != nil {
		return err
	}
	token := time.Now().Format(time.RFC3339)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, reconcileAsked, token))
	if err := eightAtATime(ctx, len(all), func(ctx context.Context, i int) error { return r.control.Client().Patch(ctx, &all[i], patch) }); err != nil {
		return err
	}
	return stack.Retry(ctx, patience, func() error {
		time.Sleep(settle)
		all, err := r.control.List(ctx, kind, home)
		for i := range all {
			if o := (stack.Object{Unstructured: &all[i]}); !o.Ready() || o.Str("status.lastHandledReconcileAt") != token {
				return errors.New(o.Summary())
			}
		}
		return err
	})
}
