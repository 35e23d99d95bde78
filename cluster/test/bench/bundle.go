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

// A tally gathers the runs of one step, and the most requests and writes that any of them made.
type tally struct {
	timings

	requests, writes int
}

// measure times a step, and counts what agent has asked of the target by the time that finish returns.
func (t *tally) measure(r *rig, agent string, step func() (time.Duration, error), finish func() error) error {
	since := time.Now()
	took, err := step()
	if err == nil && finish != nil {
		err = finish()
	}
	if err != nil {
		return err
	}
	asked, err := requests(r.target, agent, since)
	t.timings, t.requests, t.writes = append(t.timings, took), max(t.requests, len(asked)), max(t.writes, len(asked.Writes()))
	return err
}

type bundleFigures struct {
	bare, kubectl, kubectlEdit, apply, edit, repair tally
	applyTime                                       timings
	peak                                            int64
}

func oneBundle(ctx context.Context, r *rig) error {
	var f bundleFigures
	// The server's first requests of a kind are slow, whoever sends them.
	if _, err := r.timeBare(ctx, workload{"warm-up", 200, "one"}); err != nil {
		return err
	}
	for run := range r.runs {
		if err := f.runPeers(ctx, r, run); err != nil {
			return err
		}
		provider, err := r.startProvider(ctx)
		if err != nil {
			return err
		}
		if err := f.runProvider(ctx, r, provider, run); err != nil {
			return err
		}
		if run == r.runs-1 {
			f.print()
			return f.atRest(ctx, r, provider)
		}
		// Each run has a provider that has never seen the cluster, and has this bundle alone.
		r.profiling.Wait()
		provider.Kill()
		if err := r.forgetBundle(ctx, fmt.Sprint("bundle", run)); err != nil {
			return err
		}
	}
	return nil
}

func (f *bundleFigures) runPeers(ctx context.Context, r *rig, run int) error {
	err := f.bare.measure(r, "bare", func() (time.Duration, error) { return r.timeBare(ctx, workload{fmt.Sprint("bare", run), 1000, "one"}) }, nil)
	if err != nil {
		return err
	}
	w := workload{fmt.Sprint("kubectl", run), 1000, "one"}
	file := filepath.Join(r.target.Dir, "objects.yaml")
	kubectl := func(ctx context.Context) error {
		_, err := r.stack.Run(ctx, r.target.Kubeconfig(), "kubectl", "apply", "--server-side", "--namespace", w.namespace, "--filename", file)
		return err
	}
	if err := os.WriteFile(file, []byte(w.file()), 0o600); err != nil {
		return err
	}
	if err := f.kubectl.measure(r, "kubectl", func() (time.Duration, error) { return r.timeUntilAllExist(ctx, w, kubectl) }, nil); err != nil {
		return err
	}
	w.value = "two"
	if err := os.WriteFile(file, []byte(w.file()), 0o600); err != nil {
		return err
	}
	return f.kubectlEdit.measure(r, "kubectl", func() (time.Duration, error) { return r.timeUntilLive(ctx, w, kubectl) }, nil)
}

func (f *bundleFigures) runProvider(ctx context.Context, r *rig, provider *subject, run int) error {
	w, revision := workload{fmt.Sprint("bundle", run), 1000, "one"}, ""
	awaitReady := func() (err error) {
		revision, err = r.awaitRevision(ctx, w.namespace, revision)
		return err
	}
	r.profile(ctx, provider, "bundle-processor", "profile?seconds=5")
	before := provider.processorTime()
	if err := f.apply.measure(r, stack.ProviderAgent, func() (time.Duration, error) { return r.timeBundle(ctx, w) }, awaitReady); err != nil {
		return err
	}
	f.applyTime = append(f.applyTime, provider.processorTime()-before)

	w.value = "two"
	edited, err := w.submission(r.source, "target")
	if err != nil {
		return err
	}
	edit := func(ctx context.Context) error {
		patch, err := client.MergeFrom(&unstructured.Unstructured{Object: map[string]any{}}).Data(edited[0])
		if err != nil {
			return err
		}
		return r.control.Client().Patch(ctx, edited[0], client.RawPatch(types.MergePatchType, patch))
	}
	if err := f.edit.measure(r, stack.ProviderAgent, func() (time.Duration, error) { return r.timeUntilLive(ctx, w, edit) }, awaitReady); err != nil {
		return err
	}
	disturb := func(ctx context.Context) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.editedName()}}
		return r.target.Client().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"data":{"setting":"drifted"}}`)))
	}
	err = f.repair.measure(r, stack.ProviderAgent, func() (time.Duration, error) { return r.timeUntilLive(ctx, w, disturb) }, nil)
	f.peak = max(f.peak, provider.peakMemory())
	r.profile(ctx, provider, "bundle-heap", "heap")
	return err
}

func (f *bundleFigures) print() {
	for _, row := range []struct {
		what string
		tally
	}{
		{"Bare apply, 8 at a time", f.bare}, {"kubectl apply --server-side", f.kubectl}, {"kubectl, one object edited", f.kubectlEdit},
		{"Provider", f.apply}, {"Provider, one object edited", f.edit}, {"Provider, outside edit", f.repair},
	} {
		note(row.what, fmt.Sprintf("%s, %d requests", row.timings, row.requests))
	}
	note("Provider's processor time for the apply", f.applyTime.String())
	judgeRatio("Submit until all exist", f.apply.median(), f.kubectl.median(), "kubectl", 0.7)
	judgeCount("  requests", f.apply.requests, 1050)
	judgeRatio("Edit one object until it is live", f.edit.median(), f.kubectlEdit.median(), "kubectl", 0.15)
	judgeCount("  requests", f.edit.requests, 5)
	judgeCount("  writes", f.edit.writes, 1)
	judgeRatio("Outside edit until repaired", f.repair.median(), f.kubectlEdit.median(), "kubectl's edit", 0.1)
}

func (f *bundleFigures) atRest(ctx context.Context, r *rig, provider *subject) error {
	r.profiling.Wait()
	before := provider.processorTime()
	if err := r.watchRest(ctx, r.target); err != nil {
		return err
	}
	used := time.Duration(float64(provider.processorTime()-before) / r.rest.Minutes())
	judgeRatio("Processor time at rest, a minute", used, f.kubectlEdit.median(), "kubectl's edit", 0.1)
	judgeMemory("Peak memory", max(f.peak, provider.peakMemory()), 100)
	return nil
}

func (r *rig) watchRest(ctx context.Context, c *stack.Cluster) error {
	since := time.Now()
	select {
	case <-time.After(r.rest):
	case <-ctx.Done():
		return ctx.Err()
	}
	asked, err := requests(c, stack.ProviderAgent, since)
	judgeCount("Requests at rest, a minute", int(float64(len(asked))/r.rest.Minutes()+0.5), 20)
	judgeCount("  writes", len(asked.Writes()), 0)
	return err
}

func (r *rig) timeBare(ctx context.Context, w workload) (time.Duration, error) {
	config := r.target.Config()
	config.UserAgent = "bare"
	sender, err := newSender(config)
	if err != nil {
		return 0, err
	}
	return r.timeUntilAllExist(ctx, w, func(ctx context.Context) error {
		return eightAtATime(ctx, w.objects, func(ctx context.Context, i int) error { return w.applyBare(ctx, sender, i) })
	})
}

func (r *rig) timeBundle(ctx context.Context, w workload) (time.Duration, error) {
	objects, err := w.submission(r.source, "target")
	if err != nil {
		return 0, err
	}
	return r.timeUntilAllExist(ctx, w, func(ctx context.Context) error { return r.create(ctx, objects) })
}

func (r *rig) create(ctx context.Context, objects []client.Object) error {
	for _, o := range objects {
		if err := r.control.Client().Create(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// forgetBundle removes a bundle while no provider runs, and leaves its objects.
func (r *rig) forgetBundle(ctx context.Context, name string) error {
	bundle := newResource("ManifestBundle", name)
	if err := r.control.Client().Patch(ctx, bundle, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
		return err
	}
	return r.control.Client().Delete(ctx, bundle)
}

// timeUntilAllExist makes the workload's namespace, runs submit, and returns how long it is until watches have shown every object.
func (r *rig) timeUntilAllExist(ctx context.Context, w workload, submit func(context.Context) error) (time.Duration, error) {
	if err := newNamespace(ctx, r.target, w.namespace); err != nil {
		return 0, err
	}
	seeing, ctx := errgroup.WithContext(ctx)
	for _, s := range shapes {
		changes, err := watchKind(ctx, r.target, s.kind, w.namespace, true)
		if err != nil {
			return 0, err
		}
		left := w.groups()
		seeing.Go(func() error {
			return until(ctx, changes, func(event watch.Event) bool {
				if event.Type == watch.Added {
					left--
				}
				return left == 0
			})
		})
	}
	return timed(func() error {
		seeing.Go(func() error { return submit(ctx) })
		return seeing.Wait()
	})
}

// timeUntilLive runs submit, and returns how long it is until the edited object has the workload's value.
func (r *rig) timeUntilLive(ctx context.Context, w workload, submit func(context.Context) error) (time.Duration, error) {
	changes, err := watchKind(ctx, r.target, "ConfigMap", w.namespace, false)
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		if err := submit(ctx); err != nil {
			return errors.Wrap(err, "cannot make the edit")
		}
		return until(ctx, changes, func(event watch.Event) bool {
			o, ok := event.Object.(*unstructured.Unstructured)
			return ok && o.GetName() == w.editedName() && stack.Object{Unstructured: o}.Str("data.setting") == w.value
		})
	})
}
