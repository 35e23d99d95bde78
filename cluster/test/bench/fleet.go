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
	fleetSize                  = 200
	objectsEach                = 50
	hangingEvery               = 10
	annotationReconcileRequest = "crossplane.io/reconcile-requested-at"
)

// A fleetCluster looks like a cluster of its own to the provider: it is a proxy in front of the target,
// with its own address, CA and token.
type fleetCluster struct {
	workload

	proxy      *faultproxy.Proxy
	kubeconfig []byte
}

// fleet times a bare apply, the provider, and the provider with some clusters hanging. Each timing
// gets new API servers, because one that already holds 10,000 objects is slower.
func fleet(ctx context.Context, e *benchEnv) error {
	bare, err := e.withFleet(ctx, fleetSize, objectsEach, e.applyFleetBare)
	if err != nil {
		return err
	}
	printRow("Bare apply, 8 at a time", seconds(bare))
	e.stack.Close()

	var whole time.Duration
	err = withEnv(ctx, e.options, func(ctx context.Context, e *benchEnv) error {
		whole, err = e.withFleet(ctx, fleetSize, objectsEach, func(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
			return e.applyWholeFleet(ctx, clusters, bare)
		})
		return err
	})
	if err != nil {
		return err
	}
	return withEnv(ctx, e.options, func(ctx context.Context, e *benchEnv) error {
		took, err := e.withFleet(ctx, fleetSize, objectsEach, e.applyFleetWithHangingClusters)
		if err == nil {
			checkRatio("180 Ready while 20 never answer", took, whole, "all 200", 1.2)
		}
		return err
	})
}

func (e *benchEnv) withFleet(ctx context.Context, size, objects int, measure func(context.Context, []fleetCluster) (time.Duration, error)) (time.Duration, error) {
	err := e.target.Apply(ctx, "", `{kind: ClusterRoleBinding, metadata: {name: fleet}, subjects: [{kind: Group, name: "system:serviceaccounts:default"}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	if err != nil {
		return 0, err
	}
	clusters := make([]fleetCluster, size)
	defer func() {
		for _, m := range clusters {
			if m.proxy != nil {
				m.proxy.Close()
			}
		}
	}()
	if err := eightAtATime(ctx, size, func(ctx context.Context, i int) error { return e.addFleetCluster(ctx, &clusters[i], i, objects) }); err != nil {
		return 0, err
	}
	return measure(ctx, clusters)
}

func (e *benchEnv) addFleetCluster(ctx context.Context, m *fleetCluster, i, objects int) error {
	m.workload = workload{fmt.Sprint("cluster", i), objects, "one"}
	if err := newNamespace(ctx, e.target, m.namespace); err != nil {
		return err
	}
	direct, err := e.target.ServiceAccountKubeconfig(ctx, "default", m.namespace)
	if err != nil {
		return err
	}
	if m.proxy, err = faultproxy.Start(e.target.URL(), e.target.CA().Cert); err != nil {
		return err
	}
	m.proxy.UseHTTP2()
	if m.kubeconfig, err = m.proxy.Front(direct); err != nil {
		return err
	}
	return e.putKubeconfig(ctx, m.namespace, m.kubeconfig)
}

func restClientsOf(clusters []fleetCluster) ([]rest.Interface, error) {
	restClients := make([]rest.Interface, len(clusters))
	for i, m := range clusters {
		config, err := clientcmd.RESTConfigFromKubeConfig(m.kubeconfig)
		if err == nil {
			restClients[i], err = newRESTClient(config)
		}
		if err != nil {
			return nil, err
		}
	}
	return restClients, nil
}

func (e *benchEnv) applyFleetBare(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
	restClients, err := restClientsOf(clusters)
	if err != nil {
		return 0, err
	}
	return applyBareWith(ctx, clusters, restClients)
}

func applyBareWith(ctx context.Context, clusters []fleetCluster, restClients []rest.Interface) (time.Duration, error) {
	each := clusters[0].objects
	return timed(func() error {
		return eightAtATime(ctx, len(clusters)*each, func(ctx context.Context, i int) error {
			return clusters[i/each].applyBare(ctx, restClients[i/each], i%each)
		})
	})
}

// applyFleet submits a bundle for each cluster, and returns the time until the given number of them are Ready.
func (e *benchEnv) applyFleet(ctx context.Context, clusters []fleetCluster, ready int) (time.Duration, error) {
	return e.timeUntilReady(ctx, "ManifestBundle", ready, func(ctx context.Context) error {
		return eightAtATime(ctx, len(clusters), func(ctx context.Context, i int) error {
			objects, err := clusters[i].bundleObjects("template", clusters[i].namespace)
			if err != nil {
				return err
			}
			return e.create(ctx, objects)
		})
	})
}

// applyWholeFleet measures the first apply, the cost at rest and a restart, with every cluster answering.
func (e *benchEnv) applyWholeFleet(ctx context.Context, clusters []fleetCluster, bare time.Duration) (time.Duration, error) {
	provider, err := e.startProvider(ctx)
	if err != nil {
		return 0, err
	}
	idle, since := provider.memory(), time.Now()
	e.profile(ctx, provider, "fleet-processor", "profile?seconds=20")
	took, err := e.applyFleet(ctx, clusters, len(clusters))
	if err != nil {
		return 0, err
	}
	sent, err := requests(e.target, stack.ProviderAgent, since)
	if err != nil {
		return 0, err
	}
	checkRatio("All Ready", took, bare, "bare", 2)
	printRow("  requests, and processor time", fmt.Sprintf("%d, %s", len(sent), seconds(provider.cpuTime())))

	before, since := provider.cpuTime(), time.Now()
	time.Sleep(e.rest)
	used := provider.cpuTime() - before
	if sent, err = requests(e.target, stack.ProviderAgent, since); err != nil {
		return 0, err
	}
	clusterMinutes := fleetSize * e.rest.Minutes()
	printRow("At rest, for each cluster and minute", fmt.Sprintf("%.1f requests, %.1f ms of processor time", float64(len(sent))/clusterMinutes, used.Seconds()*1000/clusterMinutes))
	checkMemory("Peak memory for each cluster", (provider.peakMemory()-idle)/fleetSize, 1.5)
	e.profile(ctx, provider, "fleet-heap", "heap")
	e.profiling.Wait()
	return took, e.measureRestart(ctx, provider, "ManifestBundle", e.target)
}

func (e *benchEnv) applyFleetWithHangingClusters(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
	for i := 0; i < len(clusters); i += hangingEvery {
		clusters[i].proxy.Inject(faultproxy.Match{}, faultproxy.Hang())
	}
	if _, err := e.startProvider(ctx); err != nil {
		return 0, err
	}
	return e.applyFleet(ctx, clusters, fleetSize-fleetSize/hangingEvery)
}

// reconcileAll requests a reconcile of each resource of a kind, and waits until all are reconciled and Ready.
func (e *benchEnv) reconcileAll(ctx context.Context, kind string) error {
	return e.changeAll(ctx, kind, "{}")
}

// changeAll is reconcileAll, and sets labels, given in JSON, in the same write.
func (e *benchEnv) changeAll(ctx context.Context, kind, labels string) error {
	all, err := e.control.List(ctx, kind, resourceNamespace)
	if err != nil {
		return err
	}
	token := time.Now().Format(time.RFC3339)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":%s,"annotations":{%q:%q}}}`, labels, annotationReconcileRequest, token))
	if err := eightAtATime(ctx, len(all), func(ctx context.Context, i int) error { return e.control.Client().Patch(ctx, &all[i], patch) }); err != nil {
		return err
	}
	return stack.Retry(ctx, waitTimeout, func() error {
		time.Sleep(settleTime)
		all, err := e.control.List(ctx, kind, resourceNamespace)
		for i := range all {
			if o := (stack.Object{Unstructured: &all[i]}); !o.Ready() || o.Str("status.lastHandledReconcileAt") != token {
				return errors.New(o.Summary())
			}
		}
		return err
	})
}
