package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	setKind        = "ManifestBundleSet"
	setObjectsEach = 10
)

// bundleSet times a bare apply, the least that a set must add to that, a set, and a set with some clusters hanging, each on new API servers.
func bundleSet(ctx context.Context, e *benchEnv) error {
	bare, err := e.withFleet(ctx, e.clusters, setObjectsEach, e.applySetBare)
	if err != nil {
		return err
	}
	e.stack.Close()

	err = withEnv(ctx, e.options, func(ctx context.Context, e *benchEnv) error {
		_, err := e.withFleet(ctx, e.clusters, setObjectsEach, func(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
			return e.applyFleetAtFloor(ctx, clusters, bare)
		})
		return err
	})
	if err != nil {
		return err
	}
	var whole time.Duration
	err = withEnv(ctx, e.options, func(ctx context.Context, e *benchEnv) error {
		whole, err = e.withFleet(ctx, e.clusters, setObjectsEach, func(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
			return e.applyWholeSet(ctx, clusters, bare)
		})
		return err
	})
	if err != nil {
		return err
	}
	return withEnv(ctx, e.options, func(ctx context.Context, e *benchEnv) error {
		took, err := e.withFleet(ctx, e.clusters, setObjectsEach, e.applySetWithHangingClusters)
		if err == nil {
			checkRatio("The others Ready while a tenth never answer", took, whole, "all", 1.2)
		}
		return err
	})
}

func (e *benchEnv) applySetBare(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
	restClients, err := connectedClientsOf(ctx, clusters)
	if err != nil {
		return 0, err
	}
	before := e.processorTimes()
	took, err := applyBareWith(ctx, clusters, restClients)
	if err == nil {
		printRow("Bare apply, 8 at a time", seconds(took))
		printRow("  processor time", e.describeUseSince(before))
	}
	return took, err
}

var clusterWide = regexp.MustCompile(`^(/api/v1|/apis/[^/]+/[^/]+)/(configmaps|secrets|serviceaccounts|roles|rolebindings)$`)

// onlyNamespace makes a proxy list and watch only its own objects, as a cluster of its own would.
// Otherwise the one server would offer each write to the watches of all clusters, which no real fleet does.
func onlyNamespace(namespace string) faultproxy.Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.URL.Path = clusterWide.ReplaceAllString(r.URL.Path, "$1/namespaces/"+namespace+"/$2")
		forward.ServeHTTP(w, r)
	}
}

// registerFleet starts a provider, and returns once it has made a Ready ExternalCluster of each cluster.
func (e *benchEnv) registerFleet(ctx context.Context, clusters []fleetCluster) (*monitoredProvider, error) {
	if err := e.control.Apply(ctx, "", `{kind: ClusterProviderConfig, metadata: {name: default}, spec: {allowedNamespaces: [`+resourceNamespace+`]}}`); err != nil {
		return nil, err
	}
	for _, c := range clusters {
		c.proxy.Inject(faultproxy.Match{}, onlyNamespace(c.namespace))
	}
	provider, err := e.startProvider(ctx)
	if err != nil {
		return nil, err
	}
	_, err = e.timeUntilReady(ctx, "ExternalCluster", len(clusters), func(ctx context.Context) error {
		return eightAtATime(ctx, len(clusters), func(ctx context.Context, i int) error {
			return e.control.Apply(ctx, resourceNamespace, fmt.Sprintf(
				`{kind: ExternalCluster, metadata: {name: %[1]s}, spec: {forProvider: {secretRef: {name: %[1]s}}, writeConnectionSecretToRef: {name: %[1]s-connection}}}`, clusters[i].namespace))
		})
	})
	time.Sleep(10 * settleTime)
	return provider, err
}

// createSet gives each cluster a render of its own, because the clusters share one API server and each needs its own namespace.
func (e *benchEnv) createSet(ctx context.Context) error {
	set := newResource(setKind, "addons")
	set.Object["spec"] = map[string]any{"forProvider": map[string]any{
		"clusters": map[string]any{},
		"bundle": map[string]any{
			"templates": []any{map[string]any{"inline": workload{objects: setObjectsEach}.templateIn("{{ cluster.name }}")}},
			"values":    map[string]any{"setting": "one"},
		},
	}}
	return e.control.Client().Create(ctx, set)
}

// readSet fails unless the set has a number of healthy clusters.
func (e *benchEnv) readSet(ctx context.Context, ready int) (stack.Object, error) {
	set := stack.Object{Unstructured: newResource(setKind, "addons")}
	if err := e.control.Client().Get(ctx, client.ObjectKeyFromObject(set), set.Unstructured); err != nil {
		return set, err
	}
	if got := set.Int("status.atProvider.ready"); got != int64(ready) {
		return set, errors.Errorf("%d clusters are healthy, not %d: %s", got, ready, set.Summary())
	}
	return set, nil
}

func (e *benchEnv) applyWholeSet(ctx context.Context, clusters []fleetCluster, bare time.Duration) (time.Duration, error) {
	provider, err := e.registerFleet(ctx, clusters)
	if err != nil {
		return 0, err
	}
	before, othersBefore, since := provider.cpuTime(), e.processorTimes(), time.Now()
	e.profile(ctx, provider, "set-processor", "profile?seconds=20")
	took, err := e.timeUntilReady(ctx, setKind, 1, e.createSet)
	if err != nil {
		return 0, err
	}
	used := fmt.Sprintf("%s, provider %.1f s", e.describeUseSince(othersBefore), (provider.cpuTime() - before).Seconds())
	set, err := e.readSet(ctx, len(clusters))
	if err != nil {
		return 0, err
	}
	checkRatio("All Ready", took, bare, "bare", 1.5)
	toTarget, toControl, err := e.providerRequests(since)
	if err != nil {
		return 0, err
	}
	printRow("  requests to the clusters and the control plane", fmt.Sprintf("%d and %d", len(toTarget), len(toControl)))
	printRow("  processor time", used)
	status, err := json.Marshal(set.Field("status"))
	if err != nil {
		return 0, err
	}
	checkCount("Bytes of status", len(status), 16<<10)
	if err := e.measureSetAtRest(provider); err != nil {
		return 0, err
	}
	checkMemory("Peak memory", provider.peakMemory(), 768)
	e.profile(ctx, provider, "set-heap", "heap")
	e.profiling.Wait()
	return took, nil
}

func (e *benchEnv) providerRequests(since time.Time) (toTarget, toControl stack.Requests, err error) {
	if toTarget, err = requests(e.target, stack.ProviderAgent, since); err == nil {
		toControl, err = requests(e.control, stack.ProviderAgent, since)
	}
	return toTarget, toControl, err
}

func (e *benchEnv) measureSetAtRest(provider *monitoredProvider) error {
	// The config's count of its users, and the last events, follow a little later.
	time.Sleep(30 * settleTime)
	before, since := provider.cpuTime(), time.Now()
	time.Sleep(e.rest)
	cores := (provider.cpuTime() - before).Seconds() / e.rest.Seconds()
	toTarget, toControl, err := e.providerRequests(since)
	if err != nil {
		return err
	}
	checkCount("At rest, writes anywhere", len(toTarget.Writes())+len(toControl.Writes()), 0)
	printVerdict("  cores", fmt.Sprintf("%.3f", cores), "at most 0.05", cores <= 0.05)
	return nil
}

func (e *benchEnv) applySetWithHangingClusters(ctx context.Context, clusters []fleetCluster) (time.Duration, error) {
	var hanging atomic.Bool
	answering := len(clusters)
	for i := 0; i < len(clusters); i += hangingEvery {
		answering--
		clusters[i].proxy.Inject(faultproxy.Match{}, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if hanging.Load() {
				faultproxy.Hang()(w, r, forward)
			} else {
				forward.ServeHTTP(w, r)
			}
		})
	}
	if _, err := e.registerFleet(ctx, clusters); err != nil {
		return 0, err
	}
	// They stop answering just now, so the provider has yet to find that out.
	hanging.Store(true)
	start := time.Now()
	if err := e.createSet(ctx); err != nil {
		return 0, err
	}
	err := stack.Retry(ctx, waitTimeout, func() error {
		_, err := e.readSet(ctx, answering)
		return err
	})
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	if err := e.awaitReady(ctx, setKind, 1); err != nil {
		return 0, err
	}
	printRow("The set Ready while a tenth never answer", seconds(time.Since(start)))
	return took, nil
}
