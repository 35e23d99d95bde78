package main

import (
	"context"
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

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A step is how long something took, and the requests that the target received for it.
type step struct {
	took time.Duration
	sent stack.Requests
}

// measureStep runs and times a step. It then calls finish, if set, and collects what the user agent has sent since the step began.
func (e *benchEnv) measureStep(agent string, run func() (time.Duration, error), finish func() error) (s step, err error) {
	since := time.Now()
	if s.took, err = run(); err == nil && finish != nil {
		err = finish()
	}
	if err == nil {
		s.sent, err = requests(e.target, agent, since)
	}
	return s, err
}

// oneBundle compares the provider with a bare apply and kubectl on 1,000 objects.
func oneBundle(ctx context.Context, e *benchEnv) error {
	bare, provider, err := e.prepareBundleRun(ctx)
	if err != nil {
		return err
	}
	e.addMemory("Memory of the idle provider", provider.memory())
	e.profile(ctx, provider, "bundle-processor", "profile?seconds=5")
	if err := e.measureBundle(ctx, provider, bare); err != nil {
		return err
	}
	e.checkMemory("Peak memory", provider.ownPeakMemory(), 80)
	e.addMemory("Peak memory, the executable's pages in it", process.MemoryBytes(provider.PID(), "RssFile"))
	e.addMemory("Peak memory, with the render child", provider.peakMemory())
	e.profile(ctx, provider, "bundle-heap", "heap")
	e.profiling.Wait()
	provider.Kill()
	return e.measureKubectl(ctx)
}

// prepareBundleRun measures B, the time of a bare apply of 1,000 objects, and only then starts a provider.
func (e *benchEnv) prepareBundleRun(ctx context.Context) (time.Duration, *monitoredProvider, error) {
	if err := e.warmUp(ctx); err != nil {
		return 0, nil, err
	}
	bare, err := e.timeBare(ctx, workload{"bare", 1000, "one"})
	if err != nil {
		return 0, nil, err
	}
	e.addTime("B: a bare apply, 8 at a time", bare)
	provider, err := e.startProvider(ctx)
	return bare, provider, err
}

// warmUp is needed because a new API server is slow on its first requests for each kind.
func (e *benchEnv) warmUp(ctx context.Context) error {
	_, err := e.timeBare(ctx, workload{"warm-up", 500, "one"})
	if err != nil {
		return err
	}
	objects, err := workload{"warm-up", len(objectTemplates), "one"}.bundleObjects(e.source)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := e.control.Client().Create(ctx, o, client.DryRunAll); err != nil {
			return err
		}
	}
	return sleep(ctx, settleTime)
}

// measureBundle times the provider's first apply, an edit of one object, and a repair of drift.
func (e *benchEnv) measureBundle(ctx context.Context, provider *monitoredProvider, bare time.Duration) error {
	w, revision := workload{"bundle", 1000, "one"}, ""
	awaitReady := func() (err error) {
		revision, err = e.awaitRevision(ctx, w.namespace, revision)
		return err
	}
	before := provider.cpuTime()
	apply, err := e.measureStep(stack.ProviderAgent, func() (time.Duration, error) { return e.timeBundle(ctx, w) }, awaitReady)
	if err != nil {
		return err
	}
	e.checkRatio("Submit until all exist", apply.took, bare, "B", 1.2)
	e.checkCount("Submit until all exist, requests", len(apply.sent), 1050)
	e.addTime("Submit until Ready, the provider's processor time", provider.cpuTime()-before)

	w.value = "two"
	sendEdit, err := e.editOf(w)
	if err != nil {
		return err
	}
	edit, err := e.measureStep(stack.ProviderAgent, func() (time.Duration, error) { return e.timeUntilLive(ctx, w, sendEdit) }, awaitReady)
	if err != nil {
		return err
	}
	e.checkRatio("Edit one object until it is live", edit.took, bare, "B", 0.1)
	e.checkCount("Edit one object, requests", len(edit.sent), 5)
	e.checkCount("Edit one object, writes", len(edit.sent.Writes()), 1)

	repair, err := e.timeUntilLive(ctx, w, func(ctx context.Context) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.editedName()}}
		return e.target.Client().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"data":{"setting":"drifted"}}`)))
	})
	if err == nil {
		e.checkRatio("Outside edit until repaired", repair, bare, "B", 0.06)
	}
	return err
}

// editOf returns a function that gives an existing bundle the workload's text or values.
func (e *benchEnv) editOf(w workload) (func(context.Context) error, error) {
	edited, err := w.bundleObjects(e.source)
	if err != nil {
		return nil, err
	}
	patch, err := client.MergeFrom(&unstructured.Unstructured{Object: map[string]any{}}).Data(edited[0])
	return func(ctx context.Context) error {
		return e.control.Client().Patch(ctx, edited[0], client.RawPatch(types.MergePatchType, patch))
	}, err
}

func (e *benchEnv) measureKubectl(ctx context.Context) error {
	w, file := workload{"kubectl", 1000, "one"}, filepath.Join(e.target.Dir, "objects.yaml")
	kubectl := func(ctx context.Context) error {
		_, err := e.stack.Run(ctx, e.target.Kubeconfig(), "kubectl", "apply", "--server-side", "--namespace", w.namespace, "--filename", file)
		return err
	}
	measure := func(name string, until func(context.Context, workload, func(context.Context) error) (time.Duration, error)) error {
		if err := os.WriteFile(file, []byte(w.file()), 0o600); err != nil {
			return err
		}
		s, err := e.measureStep("kubectl", func() (time.Duration, error) { return until(ctx, w, kubectl) }, nil)
		if err == nil {
			e.addTime(name, s.took)
			e.addCount(name+", requests", len(s.sent))
		}
		return err
	}
	if err := measure("kubectl apply --server-side", e.timeUntilAllExist); err != nil {
		return err
	}
	w.value = "two"
	return measure("kubectl, one object edited", e.timeUntilLive)
}

// bundleAtRest measures what a Ready bundle of 1,000 objects costs while nothing changes.
func bundleAtRest(ctx context.Context, e *benchEnv) error {
	bare, provider, err := e.prepareBundleRun(ctx)
	if err != nil {
		return err
	}
	if _, err := e.applyUntilReady(ctx, workload{"bundle", 1000, "one"}); err != nil {
		return err
	}
	rest, err := e.watchAtRest(ctx, "rest", e.target, provider)
	if err != nil {
		return err
	}
	e.checkCount("Requests a minute", rest.requestsPerMinute, 6)
	e.checkCount("Writes anywhere", rest.writes, 0)
	e.checkRatio("Processor time a minute", rest.cpuPerMinute, bare, "B", 0.1)
	return nil
}

// applyUntilReady returns the time until all objects exist, once the bundle is Ready.
func (e *benchEnv) applyUntilReady(ctx context.Context, w workload) (time.Duration, error) {
	took, err := e.timeBundle(ctx, w)
	if err == nil {
		_, err = e.awaitRevision(ctx, w.namespace, "")
	}
	return took, err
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
	// With a cluster reference of its own, a bundle does not watch the objects of those that were timed before it.
	if err := e.putKubeconfig(ctx, w.namespace, e.target.Kubeconfig()); err != nil {
		return 0, err
	}
	objects, err := w.bundleObjects(e.source)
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
