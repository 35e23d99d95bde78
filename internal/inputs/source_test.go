package inputs

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/memsize"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// sourceOn returns the source of a kind on a stand-in for the API server, whose every answer is what serve writes.
func sourceOn(t *testing.T, example runtime.Object, serve func(io.Writer, *http.Request)) toolscache.ListerWatcherWithContext {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r) }))
	t.Cleanup(server.Close)
	scheme := runtime.NewScheme()
	if builder := runtime.NewSchemeBuilder(corev1.AddToScheme, v1alpha1.AddToScheme); builder.AddToScheme(scheme) != nil {
		t.Fatal("cannot build the scheme")
	}
	c, err := NewClient(&rest.Config{Host: server.URL}, scheme)
	if err != nil {
		t.Fatal(err)
	}
	return c.source(&toolscache.ListWatch{}, example, []string{"shard"})
}

func writeList(w io.Writer, count int, item func(i int) string) {
	_, _ = io.WriteString(w, `{"kind":"List","items":[`+item(0))
	for i := 1; i < count; i++ {
		_, _ = io.WriteString(w, ","+item(i))
	}
	_, _ = io.WriteString(w, `],"metadata":{"resourceVersion":"7"}}`)
}

func bundleJSON(namespace string, i, inlineBytes int) string {
	return fmt.Sprintf(`{"metadata":{"namespace":%q,"name":"b%d"},"spec":{"forProvider":{"templates":[{"inline":"%s"}]}}}`, namespace, i, strings.Repeat("x", inlineBytes))
}

func listFrom(t *testing.T, source toolscache.ListerWatcherWithContext) []runtime.Object {
	t.Helper()
	list, err := source.ListWithContext(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return list.(*internalversion.List).Items
}

func TestOneNamespaceCannotFillTheCache(t *testing.T) {
	source := sourceOn(t, &v1alpha1.ManifestBundle{}, func(w io.Writer, _ *http.Request) {
		writeList(w, 1040, func(i int) string {
			if i < 40 {
				return bundleJSON("greedy", i, 1<<20)
			}
			return bundleJSON("ordinary", i, 20<<10)
		})
	})
	for range 2 { // A second list replaces the first.
		stubs := map[string]int{}
		for _, item := range listFrom(t, source) {
			if bundle := item.(*v1alpha1.ManifestBundle); IsStub(bundle) && memsize.Of(bundle) < smallResourceBytes && Footprint(bundle) > 1<<20 {
				stubs[bundle.Namespace]++
			}
		}
		if diff := cmp.Diff(map[string]int{"greedy": 9}, stubs); diff != "" {
			t.Errorf("Stubs: -want +got:\n%s", diff)
		}
	}
}

func TestTheBudgetIsSharedAndFreed(t *testing.T) {
	b := newCacheBudget(v1alpha1.ShootKind)
	admit := func(namespace, name string, size int, want bool) {
		t.Helper()
		if got := b.admit(client.ObjectKey{Namespace: namespace, Name: name}, size); got != want {
			t.Errorf("%s/%s of %d bytes: want %t", namespace, name, size, want)
		}
	}
	admit("a", "1", kindCacheBytes, true)
	admit("a", "1", kindCacheBytes, true)
	admit("a", "2", smallResourceBytes+1, false)
	admit("a", "2", smallResourceBytes, true)
	admit("b", "1", kindCacheBytes, true)
	admit("c", "1", kindCacheBytes, true)
	admit("d", "1", kindCacheBytes, false)
	admit("a", "1", 0, true)
	admit("d", "1", kindCacheBytes, true)
}

func TestAListOfMetadataIsNeverHeldWhole(t *testing.T) {
	const count = 400
	var peak uint64
	annotation := strings.Repeat("x", 250<<10)
	source := sourceOn(t, metadataOf(secretKind), func(w io.Writer, _ *http.Request) {
		writeList(w, count, func(i int) string {
			if i == count-1 {
				var stats goruntime.MemStats
				goruntime.GC()
				goruntime.ReadMemStats(&stats)
				peak = stats.HeapAlloc
			}
			return fmt.Sprintf(`{"metadata":{"name":"s%d","labels":{"clusters.m.crossplane.io/x":"y"},"annotations":{"a":"%s"}}}`, i, annotation)
		})
	})
	items := listFrom(t, source)
	if len(items) != count || memsize.Of(items[0]) > 1<<10 || items[0].(client.Object).GetLabels() != nil || peak > 32<<20 {
		t.Errorf("got %d items of %d bytes, with a heap of %d MiB", len(items), memsize.Of(items[0]), peak>>20)
	}
}

func TestAListThatIsCutShortFailsAndIsThenPaged(t *testing.T) {
	var query string
	source := sourceOn(t, &v1alpha1.ManifestBundle{}, func(w io.Writer, r *http.Request) {
		query = r.URL.RawQuery
		_, _ = io.WriteString(w, `{"metadata":{"resourceVersion":"7"},"items":[`+bundleJSON("a", 0, 1))
	})
	for _, want := range []string{"resourceVersion=0", "limit=50"} {
		if _, err := source.ListWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "0"}); err == nil || query != want {
			t.Errorf("want an error for the query %s, got %v for %s", want, err, query)
		}
	}
}

func TestAWatchOutlastsWhatCannotBeDecoded(t *testing.T) {
	const maxDepth = 10000
	nested := strings.Repeat(`{"a":`, maxDepth-3) + "1" + strings.Repeat("}", maxDepth-3)
	source := sourceOn(t, &v1alpha1.ManifestBundle{}, func(w io.Writer, _ *http.Request) {
		_, _ = io.WriteString(w, `{"type":"ADDED","object":{"metadata":{"name":"bad"},"spec":{"forProvider":{"templates":[{"wave":1e12}]}}}}
			{"object":{"metadata":{"name":"deep"},"spec":{"forProvider":{"values":`+nested+`}}},"type":"MODIFIED"}
			{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
	})
	events, err := source.WatchWithContext(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			got = append(got, fmt.Sprint("expired ", apierrors.IsResourceExpired(apierrors.FromObject(event.Object))))
		} else {
			object := event.Object.(client.Object)
			got = append(got, fmt.Sprint(object.GetName(), " ", SpecFault(object) != nil))
		}
	}
	if diff := cmp.Diff([]string{"bad true", "deep false", "expired true"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAStubKeepsWhatOthersNeed(t *testing.T) {
	bulk := strings.Repeat("x", 1<<20)
	whole := &v1alpha1.ManifestBundle{}
	if err := json.Unmarshal(resourceJSON(t, `spec: {writeConnectionSecretToRef: {name: s}, forProvider: {dependsOn: [{name: b}]}}`), whole); err != nil {
		t.Fatal(err)
	}
	whole.Annotations = map[string]string{ownership.AnnotationBoundTo: "binding", "note": bulk}
	whole.OwnerReferences = []metav1.OwnerReference{{UID: "owner", Name: bulk, Controller: new(true)}}
	whole.SetConditions(xpv2.Available().WithMessage(bulk))
	stub := newStub(whole, memsize.Of(whole), nil).(*v1alpha1.ManifestBundle)
	got := []any{
		stub.Labels["env"], stub.Annotations[ownership.AnnotationBoundTo], string(metav1.GetControllerOf(stub).UID), stub.GetWriteConnectionSecretToReference().Name,
		stub.Spec.ForProvider.DependsOn[0].Name, stub.GetCondition(xpv2.TypeReady).Reason, memsize.Of(stub) < smallResourceBytes, SpecFault(stub),
	}
	if diff := cmp.Diff([]any{"prod", "binding", "owner", "s", "b", xpv2.ReasonAvailable, true, nil}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	whole.Annotations["note"] = "edited"
	if cmp.Equal(stub.Annotations, newStub(whole, Footprint(stub), nil).GetAnnotations()) {
		t.Error("An edit of an annotation would trigger no reconcile")
	}
}

func TestAStubThatCannotHoldWhatOthersNeedHasAFault(t *testing.T) {
	shoot := &v1alpha1.Shoot{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"shard": "a"}}}
	for i := range 1000 {
		shoot.Labels[fmt.Sprint("label-", i)] = "value"
	}
	if stub := newStub(shoot, 1<<20, []string{"shard"}); SpecFault(stub) == nil || !MayLackLabels(stub) || !cmp.Equal(stub.GetLabels(), map[string]string{"shard": "a"}) {
		t.Errorf("got the fault %v and %d labels", SpecFault(stub), len(stub.GetLabels()))
	}
	config := &v1alpha1.ProviderConfig{Spec: v1alpha1.ProviderConfigSpec{ArgoCD: &v1alpha1.ArgoCDConfig{Namespace: "argocd"}}}
	if stub := newStub(config, 1<<20, nil); SpecFault(stub) != nil || !SameSpec(stub, config) {
		t.Error("A small spec was not kept")
	}
	config.Spec.ArgoCD.Namespace = strings.Repeat("x", 1<<20)
	if stub := newStub(config, 1<<20, nil); SpecFault(stub) == nil || memsize.Of(stub) > smallResourceBytes {
		t.Error("A large spec was kept, or left out in silence")
	}
}
