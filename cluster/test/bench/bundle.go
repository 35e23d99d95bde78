package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A stepResult holds the time of each run of one step, and the most requests and writes that any run made.
type stepResult struct {
	timings

	requests, writes int
}

// measure runs and times a step. It then calls finish, if set, and counts the requests
// that the user agent has sent to the target since the step began.
func (t *stepResult) measure(e *benchEnv, agent string, step func() (time.Duration, error), finish func() error) error {
	since := time.Now()
	took, err := step()
	if err == nil && finish != nil {
		err = finish()
	}
	if err != nil {
		return err
	}
	sent, err := requests(e.target, agent, since)
	t.timings, t.requests, t.writes = append(t.timings, took), max(t.requests, len(sent)), max(t.writes, len(sent.Writes()))
	return err
}

type bundleResults struct {
	bare, kubectl, kubectlEdit, apply, edit, repair stepResult
	applyCPU                                        timings
	peak                                            int64
}

// oneBundle compares the provider with kubectl and a bare apply on 1,000 objects.
func oneBundle(ctx context.Context, e *benchEnv) error {
	var f bundleResults
	// Warm up: the API server is slow on its first requests for each kind.
	if _, err := e.timeBare(ctx, workload{"warm-up", 200, "one"}); err != nil {
		return err
	}
	for run := range e.runs {
		if err := f.runBaselines(ctx, e, run); err != nil {
			return err
		}
		provider, err := e.startProvider(ctx)
		if err != nil {
			return err
		}
		if err := f.runProvider(ctx, e, provider, run); err != nil {
			return err
		}
		if run == e.runs-1 {
			f.print()
			return f.atRest(ctx, e, provider)
		}
		// Each run gets a new provider with empty caches and no other bundle.
		e.profiling.Wait()
		provider.Kill()
		if err := e.orphanBundle(ctx, fmt.Sprint("bundle", run)); err != nil {
			return err
		}
	}
	return nil
}

// runBaselines times the same work done by a bare apply and by kubectl.
func (f *bundleResults) runBaselines(ctx context.Context, e *benchEnv, run int) error {
	err := f.bare.measure(e, "bare", func() (time.Duration, error) { return e.timeBare(ctx, workload{fmt.Sprint("bare", run), 1000, "one"}) }, nil)
	if err != nil {
		return err
	}
	w := workload{fmt.Sprint("kubectl", run), 1000, "one"}
	file := filepath.Join(e.target.Dir, "objects.yaml")
	kubectl := func(ctx context.Context) error {
		_, err := e.stack.Run(ctx, e.target.Kubeconfig(), "kubectl", "apply", "--server-side", "--namespace", w.namespace, "--filename", file)
		return err
	}
	if err := os.WriteFile(file, []byte(w.file()), 0o600); err != nil {
		return err
	}
	if err := f.kubectl.measure(e, "kubectl", func() (time.Duration, error) { return e.timeUntilAllExist(ctx, w, kubectl) }, nil); err != nil {
		return err
	}
	w.value = "two"
	if err := os.WriteFile(file, []byte(w.file()), 0o600); err != nil {
		return err
	}
	return f.kubectlEdit.measure(e, "kubectl", func() (time.Duration, error) { return e.timeUntilLive(ctx, w, kubectl) }, nil)
}

// runProvider times the provider's first apply, an edit of one object, and a repair of drift.
func (f *bundleResults) runProvider(ctx context.Context, e *benchEnv, provider *monitoredProvider, run int) error {
	w, revision := workload{fmt.Sprint("bundle", run), 1000, "one"}, ""
	awaitReady := func() (err error) {
		revision, err = e.awaitRevision(ctx, w.namespace, revision)
		return err
	}
	e.profile(ctx, provider, "bundle-processor", "profile?seconds=5")
	before := provider.cpuTime()
	if err := f.apply.measure(e, stack.ProviderAgent, func() (time.Duration, error) { return e.timeBundle(ctx, w) }, awaitReady); err != nil {
		return err
	}
	f.applyCPU = append(f.applyCPU, provider.cpuTime()-before)

	w.value = "two"
	edited, err := w.bundleObjects(e.source, "target")
	if err != nil {
		return err
	}
	edit := func(ctx context.Context) error {
		patch, err := client.MergeFrom(&unstructured.Unstructured{Object: map[string]any{}}).Data(edited[0])
		if err != nil {
			return err
		}
		return e.control.Client().Patch(ctx, edited[0], client.RawPatch(types.MergePatchType, patch))
	}
	if err := f.edit.measure(e, stack.ProviderAgent, func() (time.Duration, error) { return e.timeUntilLive(ctx, w, edit) }, awaitReady); err != nil {
		return err
	}
	drift := func(ctx context.Context) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.editedName()}}
		return e.target.Client().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"data":{"setting":"drifted"}}`)))
	}
	err = f.repair.measure(e, stack.ProviderAgent, func() (time.Duration, error) { return e.timeUntilLive(ctx, w, drift) }, nil)
	f.peak = max(f.peak, provider.peakMemory())
	e.profile(ctx, provider, "bundle-heap", "heap")
	return err
}

func (f *bundleResults) print() {
	for _, row := range []struct {
		what string
		stepResult
	}{
		{"Bare apply, 8 at a time", f.bare}, {"kubectl apply --server-side", f.kubectl}, {"kubectl, one object edited", f.kubectlEdit},
		{"Provider", f.apply}, {"Provider, one object edited", f.edit}, {"Provider, outside edit", f.repair},
	} {
		printRow(row.what, fmt.Sprintf("%s, %d requests", row.timings, row.requests))
	}
	printRow("Provider's processor time for the apply", f.applyCPU.String())
	checkRatio("Submit until all exist", f.apply.median(), f.kubectl.median(), "kubectl", 0.7)
	checkCount("  requests", f.apply.requests, 1050)
	checkRatio("Edit one object until it is live", f.edit.median(), f.kubectlEdit.median(), "kubectl", 0.15)
	checkCount("  requests", f.edit.requests, 5)
	checkCount("  writes", f.edit.writes, 1)
	checkRatio("Outside edit until repaired", f.repair.median(), f.kubectlEdit.median(), "kubectl's edit", 0.1)
}

func (f *bundleResults) atRest(ctx context.Context, e *benchEnv, provider *monitoredProvider) error {
	e.profiling.Wait()
	before := provider.cpuTime()
	if err := e.measureAtRest(ctx, e.target); err != nil {
		return err
	}
	used := time.Duration(float64(provider.cpuTime()-before) / e.rest.Minutes())
	checkRatio("Processor time at rest, a minute", used, f.kubectlEdit.median(), "kubectl's edit", 0.1)
	checkMemory("Peak memory", max(f.peak, provider.peakMemory()), 100)
	return nil
}

// measureAtRest prints how many requests and writes an idle provider sends to a cluster.
func (e *benchEnv) measureAtRest(ctx context.Context, c *stack.Cluster) error {
	since := time.Now()
	select {
	case <-time.After(e.rest):
	case <-ctx.Done():
		return ctx.Err()
	}
	sent, err := requests(c, stack.ProviderAgent, since)
	checkCount("Requests at rest, a minute", int(float64(len(sent))/e.rest.Minutes()+0.5), 20)
	checkCount("  writes", len(sent.Writes()), 0)
	return err
}

func (e *benchEnv) timeBare(ctx context.Context, w workload) (time.Duration, error) {
	config := e.target.Config()
	config.UserAgent = "bare"
	restClient, err := newRESTClient(config)
	if err != nil {
		return 0, err
	}
	return e.timeUntilAllExist(ctx, w, func(ctx context.Context) error {
		return eightAtATime(ctx, w.objects, func(ctx context.Context, i int) error { return w.applyBare(ctx, restClient, i) })
	})
}

func (e *benchEnv) timeBundle(ctx context.Context, w workload) (time.Duration, error) {
	objects, err := w.bundleObjects(e.source, "target")
	if err != nil {
		return 0, err
	}
	return e.timeUntilAllExist(ctx, w, func(ctx context.Context) error { return e.create(ctx, objects) })
}

func (e *benchEnv) create(ctx context.Context, objects []client.Object) error {
	for _, o := range objects {
		if err := e.control.Client().Create(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// orphanBundle removes a bundle while no provider runs, and leaves its objects.
func (e *benchEnv) orphanBundle(ctx context.Context, name string) error {
	bundle := newResource("ManifestBundle", name)
	if err := e.control.Client().Patch(ctx, bundle, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
		return err
	}
	return e.control.Client().Delete(ctx, bundle)
}

// timeUntilAllExist makes the workload's namespace, runs submit, and returns how long it is until watches have shown every object.
func (e *benchEnv) timeUntilAllExist(ctx context.Context, w workload, submit func(context.Context) error) (time.Duration, error) {
	if err := newNamespace(ctx, e.target, w.namespace); err != nil {
		return 0, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range objectTemplates {
		changes, err := watchKind(ctx, e.target, s.kind, w.namespace, true)
		if err != nil {
			return 0, err
		}
		left := w.objectsPerKind()
		group.Go(func() error {
			return watchUntil(ctx, changes, func(event watch.Event) bool {
				if event.Type == watch.Added {
					left--
				}
				return left == 0
			})
		})
	}
	return timed(func() error {
		group.Go(func() error { return submit(ctx) })
		return group.Wait()
	})
}

// timeUntilLive runs submit, and returns how long it is until the edited object has the workload's value.
func (e *benchEnv) timeUntilLive(ctx context.Context, w workload, submit func(context.Context) error) (time.Duration, error) {
	changes, err := watchKind(ctx, e.target, "ConfigMap", w.namespace, false)
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		if err := submit(ctx); err != nil {
			return errors.Wrap(err, "cannot make the edit")
		}
		return watchUntil(ctx, changes, func(event watch.Event) bool {
			o, ok := event.Object.(*unstructured.Unstructured)
			return ok && o.GetName() == w.editedName() && stack.Object{Unstructured: o}.Str("data.setting") == w.value
		})
	})
}
