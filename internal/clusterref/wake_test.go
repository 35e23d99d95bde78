package clusterref

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A liveCache is a cache whose changes reach a real Store as events. It also stands in for the API server.
type liveCache struct {
	cache.Cache

	store     *inputs.Store
	informers map[reflect.Type]*inputstest.Informer
	version   int
	// woken counts the requeues of each resolver, and indexed the objects that the Store has looked at.
	woken   map[string]int
	indexed int
}

func newLiveCache(t *testing.T, kinds ...string) *liveCache {
	t.Helper()
	c := &liveCache{informers: map[reflect.Type]*inputstest.Informer{}, woken: map[string]int{}}
	var err error
	c.store, err = inputs.NewStore(t.Context(), c, c, inputstest.NewControlPlane().Scheme(), func(object client.Object) []string {
		c.indexed++
		return IndexTerms(object)
	})
	for _, kind := range kinds {
		if err == nil {
			err = c.store.Activate(t.Context(), kind)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *liveCache) informer(object client.Object) *inputstest.Informer {
	goType := reflect.TypeOf(object)
	if _, isMetadata := object.(*metav1.PartialObjectMetadata); isMetadata || c.informers[goType] == nil {
		c.informers[goType] = inputstest.NewInformer()
	}
	return c.informers[goType]
}

func (c *liveCache) GetInformer(_ context.Context, example client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return c.informer(example), nil
}

func (c *liveCache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	object, found, _ := c.informer(into).GetIndexer().GetByKey(key.String())
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	return nil
}

func (c *liveCache) put(object client.Object) {
	c.version++
	object = object.DeepCopyObject().(client.Object)
	object.SetResourceVersion(strconv.Itoa(c.version))
	c.informer(object).Put(object)
}

func (c *liveCache) resolver(name string) *Resolver {
	return NewResolver(c.store.NewReader(namespace, func() { c.woken[name]++ }), nil)
}

func (c *liveCache) takeWoken() (names []string) {
	for name := range c.woken {
		names = append(names, name)
	}
	clear(c.woken)
	slices.Sort(names)
	return names
}

func TestAChangeWakesOnlyThoseWhoUseIt(t *testing.T) {
	everyone := []string{"labels", "merge", "name", "selector"}
	ready := func(reason xpv2.ConditionReason) func(*v1alpha1.VCluster) {
		return func(c *v1alpha1.VCluster) { c.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: reason}) }
	}
	for name, tc := range map[string]struct {
		change func(*v1alpha1.VCluster)
		want   []string
	}{
		"its status": {ready(xpv2.ReasonAvailable), nil},
		"a reconcile request": {func(c *v1alpha1.VCluster) {
			c.Annotations = map[string]string{meta.AnnotationKeyReconcileRequestedAt: "now"}
		}, nil},
		"its version":        {func(c *v1alpha1.VCluster) { c.Spec.ForProvider.KubernetesVersion = "v1.34.0" }, nil},
		"another label":      {func(c *v1alpha1.VCluster) { c.Labels["team"] = "a" }, []string{"labels"}},
		"the selected label": {func(c *v1alpha1.VCluster) { c.Labels["env"] = "prod" }, []string{"labels", "merge", "other", "selector"}},
		"a pause":            {ready(v1alpha1.ReasonPaused), everyone},
		"its Secret":         {func(c *v1alpha1.VCluster) { c.SetWriteConnectionSecretToReference(nil) }, everyone},
		"its route":          {func(c *v1alpha1.VCluster) { c.Spec.ForProvider.Namespace = "elsewhere" }, everyone},
		"its deletion":       {func(c *v1alpha1.VCluster) { deleted(c) }, everyone},
		"a namesake":         {func(c *v1alpha1.VCluster) { c.UID = "another" }, everyone},
		"a second match":     {func(c *v1alpha1.VCluster) { c.Name = "second" }, []string{"labels", "merge", "selector"}},
		"another namespace":  {func(c *v1alpha1.VCluster) { c.Namespace = "other" }, nil},
	} {
		c, cluster, owner := newLiveCache(t, Kinds()...), named(&v1alpha1.VCluster{}, "lab", "dev"), bundle("app", "")
		c.put(cluster)
		_, _ = c.resolver("name").Cluster(t.Context(), ID{Kind: v1alpha1.VClusterKind, Name: "lab"})
		_, _ = c.resolver("selector").SelectOne(t.Context(), owner, byEnv("dev"))
		_, _ = c.resolver("other").SelectOne(t.Context(), owner, byEnv("prod"))
		_, _ = c.resolver("merge").Select(t.Context(), owner, byEnv("dev"), AccessView)
		_, _ = c.resolver("labels").Select(t.Context(), owner, byEnv("dev"), LabelledAccessView)
		tc.change(cluster)
		c.put(cluster)
		if diff := cmp.Diff(tc.want, c.takeWoken()); diff != "" {
			t.Errorf("%s: -want, +woken:\n%s", name, diff)
		}
	}
}

func TestALateKindAndARelistWakeASelector(t *testing.T) {
	c := newLiveCache(t)
	c.put(named(&v1alpha1.Shoot{}, "lab", "dev"))
	for _, env := range []string{"dev", "prod"} {
		if matches, err := c.resolver(env).Select(t.Context(), bundle("app", ""), byEnv(env), AccessView); len(matches) > 0 || err != nil {
			t.Fatalf("Before the kind is active, got %v and %v", matches, err)
		}
	}
	if err := c.store.Activate(t.Context(), v1alpha1.ShootKind); err != nil {
		t.Fatal(err)
	}
	activated := c.takeWoken()
	c.store.Refresh(v1alpha1.ShootKind)
	if diff := cmp.Diff([][]string{{"dev"}, {"dev", "prod"}}, [][]string{activated, c.takeWoken()}); diff != "" {
		t.Errorf("-want, +woken:\n%s", diff)
	}
}

func TestADeletionIsWokenOnlyByItsUsersSteps(t *testing.T) {
	c, user := newLiveCache(t, userKinds...), bundle("app", "Shoot/lab")
	c.put(user)
	if _, err := c.resolver("lab").Users(t.Context(), Cluster{Kind: v1alpha1.ShootKind, Object: named(&v1alpha1.Shoot{}, "lab", "")}); err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct {
		change func()
		wakes  bool
	}{
		{func() { user.Status.AtProvider.Revision = "2" }, false},
		{func() { c.put(bundle("elsewhere", "Shoot/other")) }, false},
		{func() { c.put(bundle("late", "Secret/lab-connection")) }, true},
		{func() { deleted(user) }, true},
		{func() { user.Annotations[inputs.AnnotationUnreachableSince] = "now" }, true},
		{func() { user.Finalizers = nil }, true},
	} {
		step.change()
		c.put(user)
		if woken := c.takeWoken(); len(woken) > 0 != step.wakes {
			t.Errorf("Step %d woke %v", i, woken)
		}
	}
}

// Each selector is run again only when it is woken, and must always have what a scan of all clusters gives.
func TestASelectorIsWokenExactlyWhenItsMatchesChange(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	shuffle := func(object metav1.Object) {
		object.SetLabels(map[string]string{})
		for range random.IntN(4) {
			object.GetLabels()[strconv.Itoa(random.IntN(3))] = []string{"", "a"}[random.IntN(2)]
		}
		if uid := random.IntN(3); uid > 0 {
			object.SetOwnerReferences([]metav1.OwnerReference{{UID: types.UID(strconv.Itoa(uid)), Controller: new(true)}})
		}
	}
	c, clusters := newLiveCache(t, Kinds()...), map[string]resource.ModernManaged{}
	var checks []func(woken []string)
	for i := range 40 {
		owner, r := bundle(strconv.Itoa(i), ""), c.resolver(strconv.Itoa(i))
		shuffle(owner)
		selector := v1alpha1.ClusterSelector{MatchLabels: owner.Labels, MatchControllerRef: i%3 == 0}
		run := func() string {
			r.Begin(&redact.Set{})
			defer r.ReleaseUnused()
			matches, _ := r.Select(t.Context(), owner, selector, AccessView)
			return fmt.Sprint(matches)
		}
		seen := run()
		checks = append(checks, func(woken []string) {
			var scan []Cluster
			for _, cluster := range clusters {
				if Matches(owner, selector, cluster) {
					scan = append(scan, Cluster{Kind: v1alpha1.ShootKind, Object: cluster})
				}
			}
			slices.SortFunc(scan, func(a, b Cluster) int { return a.ID().Compare(b.ID()) })
			before, wasWoken := seen, slices.Contains(woken, owner.Name)
			if wasWoken {
				seen = run()
			}
			if seen != fmt.Sprint(scan) || wasWoken && seen == before {
				t.Fatalf("%+v had %s and has %s, want %s; woken: %t", selector, before, seen, scan, wasWoken)
			}
		})
	}
	for range 500 {
		cluster := named(&v1alpha1.Shoot{}, strconv.Itoa(random.IntN(8)), "")
		if shuffle(cluster); random.IntN(4) == 0 {
			delete(clusters, cluster.Name)
			c.informer(cluster).Delete(cluster)
		} else {
			clusters[cluster.Name] = cluster
			c.put(cluster)
		}
		woken := c.takeWoken()
		for _, check := range checks {
			check(woken)
		}
	}
}

func TestASelectionLooksAtFewClusters(t *testing.T) {
	const fleet = 300
	c, owner := newLiveCache(t, Kinds()...), bundle("app", "")
	// The label that all share sorts first, and the selectors come before their clusters.
	selectorOf := func(i int) v1alpha1.ClusterSelector {
		return v1alpha1.ClusterSelector{MatchLabels: map[string]string{"env": "prod", "name": strconv.Itoa(i)}}
	}
	for i := range fleet {
		_, _ = c.resolver(strconv.Itoa(i)).SelectOne(t.Context(), owner, selectorOf(i))
	}
	for i := range fleet {
		cluster := named(&v1alpha1.Shoot{}, strconv.Itoa(i), "")
		cluster.Labels = selectorOf(i).MatchLabels
		c.put(cluster)
	}
	c.indexed = 0
	for i := range fleet {
		if cluster, err := c.resolver("again").SelectOne(t.Context(), owner, selectorOf(i)); err != nil || c.woken[cluster.Object.GetName()] != 1 {
			t.Fatalf("Selector %d: got %v, and was woken %d times", i, err, c.woken[strconv.Itoa(i)])
		}
	}
	if c.indexed > fleet {
		t.Errorf("%d selections looked at %d clusters", fleet, c.indexed)
	}
}
