package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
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
	objectsEach                = 10
	annotationReconcileRequest = "crossplane.io/reconcile-requested-at"
)

// A fleetCluster looks like a cluster of its own to the provider: it is a proxy in front of the target,
// with its own address, CA and token.
type fleetCluster struct {
	workload

	proxy      *faultproxy.Proxy
	kubeconfig []byte
	hanging    *atomic.Bool
}

func (e *benchEnv) startFleet(ctx context.Context) ([]fleetCluster, error) {
	err := e.target.Apply(ctx, "", `{kind: ClusterRoleBinding, metadata: {name: fleet}, subjects: [{kind: Group, name: "system:serviceaccounts:default"}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	if err != nil {
		return nil, err
	}
	clusters := make([]fleetCluster, e.clusters)
	e.fleet = clusters
	return clusters, eightAtATime(ctx, len(clusters), func(ctx context.Context, i int) error { return e.addFleetCluster(ctx, &clusters[i], i) })
}

func (e *benchEnv) addFleetCluster(ctx context.Context, m *fleetCluster, i int) error {
	m.workload = workload{fmt.Sprint("cluster", i), objectsEach, "one"}
	m.hanging = &atomic.Bool{}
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
	m.proxy.Inject(faultproxy.Match{}, m.serve)
	if m.kubeconfig, err = m.proxy.Front(direct); err != nil {
		return err
	}
	return e.putKubeconfig(ctx, m.namespace, m.kubeconfig)
}

var clusterWide = regexp.MustCompile(`^(/api/v1|/apis/[^/]+/[^/]+)/(configmaps|secrets|serviceaccounts|roles|rolebindings)$`)

// serve lists and watches only the cluster's own objects, as a server of its own would.
// Otherwise the one server would offer each write to the watches of all clusters, which no real fleet does.
func (m *fleetCluster) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	if m.hanging.Load() {
		faultproxy.Hang()(w, r, forward)
		return
	}
	r.URL.Path = clusterWide.ReplaceAllString(r.URL.Path, "$1/namespaces/"+m.namespace+"/$2")
	forward.ServeHTTP(w, r)
}

// connectedClientsOf opens each connection, because a provider also has those from when its clusters were registered.
func connectedClientsOf(ctx context.Context, clusters []fleetCluster) ([]rest.Interface, error) {
	restClients := make([]rest.Interface, len(clusters))
	return restClients, eightAtATime(ctx, len(clusters), func(ctx context.Context, i int) error {
		config, err := clientcmd.RESTConfigFromKubeConfig(clusters[i].kubeconfig)
		if err == nil {
			restClients[i], err = newRESTClient(config)
		}
		if err != nil {
			return err
		}
		return restClients[i].Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// applyFleetBare times a bare apply of every cluster's objects.
func (e *benchEnv) applyFleetBare(ctx context.Context) (time.Duration, error) {
	clusters, err := e.startFleet(ctx)
	if err != nil {
		return 0, err
	}
	restClients, err := connectedClientsOf(ctx, clusters)
	if err != nil {
		return 0, err
	}
	took, err := timed(func() error {
		return eightAtATime(ctx, len(clusters)*objectsEach, func(ctx context.Context, i int) error {
			return clusters[i/objectsEach].applyBare(ctx, restClients[i/objectsEach], i%objectsEach)
		})
	})
	if err == nil {
		e.addTime("A bare apply, 8 at a time", took)
	}
	return took, err
}

// registerFleet starts a provider for each shard, and returns once they have made a Ready ExternalCluster of each cluster.
// One cluster in ten has its token minted by the provider.
func (e *benchEnv) registerFleet(ctx context.Context, clusters []fleetCluster, shards int) ([]*monitoredProvider, error) {
	if err := e.control.Apply(ctx, "", `{kind: ClusterProviderConfig, metadata: {name: default}, spec: {allowedNamespaces: [`+resourceNamespace+`]}}`); err != nil {
		return nil, err
	}
	providers := make([]*monitoredProvider, shards)
	for i := range providers {
		var (
			flags []string
			err   error
		)
		if shards > 1 {
			flags = []string{fmt.Sprint("--watch-selector=shard=s", i)}
		}
		if providers[i], err = e.startProvider(ctx, flags...); err != nil {
			return nil, err
		}
	}
	_, err := e.timeUntilReady(ctx, "ExternalCluster", len(clusters), func(ctx context.Context) error {
		return eightAtATime(ctx, len(clusters), func(ctx context.Context, i int) error {
			renew := map[bool]string{true: ", renew: {}"}[i%10 == 5]
			return e.control.Apply(ctx, resourceNamespace, fmt.Sprintf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {shard: s%[2]d}},
  spec: {forProvider: {secretRef: {name: %[1]s}%[3]s}, writeConnectionSecretToRef: {name: %[1]s-connection}}}`, clusters[i].namespace, i%shards, renew))
		})
	})
	if err != nil {
		return nil, err
	}
	return providers, awaitQuiet(ctx, providers...)
}

// changeAll sets labels, given in JSON, on each resource of a kind and requests its reconcile. It waits until all are reconciled and Ready.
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
