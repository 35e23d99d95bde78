package manifestbundle

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func TestServedResourcesWithAndWithoutAggregatedDiscovery(t *testing.T) {
	t.Parallel()
	for name, aggregated := range map[string]bool{"Aggregated": true, "Plain": false} {
		t.Run(name, func(t *testing.T) {
			proxy := framework.Bind(t, otherCluster(t), framework.Bare(t).Namespace).Proxy()
			requests := proxy.Inject(faultproxy.Match{}, faultproxy.Before(func(r *http.Request) {
				if !aggregated {
					r.Header.Set("Accept", "application/json")
				}
			}))
			session := remote.NewPool(t.Context(), remote.Options{ProbeTimeout: time.Minute}).NewSession("", func() {})
			defer session.Close()
			cluster, err := session.Connect(remote.Access{REST: func() (*rest.Config, error) { return clientcmd.RESTConfigFromKubeConfig(proxy.Kubeconfig) }})
			framework.Check(t, err)

			var found []string
			framework.Eventually(t, func() error {
				before := requests.Hits()
				resources, failed, err := cluster.ServedResources(t.Context())
				framework.Check(t, err)
				want(t, "two requests were enough", aggregated, requests.Hits()-before == 2)
				if failed["dead.example.org"] == nil || failed["apps"] != nil {
					return errors.Errorf("want the dead API to fail, got %v", failed)
				}
				for _, r := range resources {
					if slices.Contains([]string{"ConfigMap", "HorizontalPodAutoscaler", "Node", "Event", "Binding", "Scale", "ComponentStatus"}, r.Kind) {
						found = append(found, r.Resource+" "+r.GroupVersion().String()+map[bool]string{true: " namespaced"}[r.Namespaced])
					}
				}
				return nil
			})
			want(t, "the resources", []string{"configmaps v1 namespaced", "nodes v1", "horizontalpodautoscalers autoscaling/v2 namespaced"}, found)
		})
	}
}
