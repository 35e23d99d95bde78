package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const (
	// resourceNamespace is the namespace of the resources on the control plane.
	resourceNamespace = "default"
	// waitTimeout bounds every wait.
	waitTimeout = 10 * time.Minute
	// settleTime lets the servers finish the background work of one step before the next is timed.
	settleTime = 500 * time.Millisecond
)

// A benchEnv is a control plane and a target cluster on one etcd. Each run gets new ones.
type benchEnv struct {
	options
	*report

	stack           *stack.Stack
	control, target *stack.Cluster
	fleet           []fleetCluster
	profiling       sync.WaitGroup
}

// close stops the servers and proxies. It may be called twice.
func (e *benchEnv) close() {
	e.profiling.Wait()
	e.stack.Close()
	for i := range e.fleet {
		if proxy := e.fleet[i].proxy; proxy != nil {
			proxy.Close()
		}
	}
	e.fleet = nil
}

func withEnv(ctx context.Context, o options, figures *report, use func(context.Context, *benchEnv) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := stack.Start(ctx, stack.Options{})
	if err != nil {
		return err
	}
	e := &benchEnv{options: o, report: figures, stack: s}
	defer e.close()
	if e.control, err = s.StartControlPlane(ctx); err != nil {
		return err
	}
	if e.target, err = s.StartCluster(ctx, stack.ClusterOptions{Name: "target", NoControllers: true}); err != nil {
		return err
	}
	return use(ctx, e)
}

// onNewServers stops this run's servers, and takes a time on new ones. A server that already holds thousands of objects is slower.
func (e *benchEnv) onNewServers(ctx context.Context, measure func(*benchEnv, context.Context) (time.Duration, error)) (took time.Duration, err error) {
	e.close()
	err = withEnv(ctx, e.options, e.report, func(ctx context.Context, e *benchEnv) error {
		took, err = measure(e, ctx)
		return err
	})
	return took, err
}

func (e *benchEnv) startProvider(ctx context.Context, flags ...string) (*monitoredProvider, error) {
	s := &monitoredProvider{}
	if e.profiles != "" {
		address, err := process.ReserveAddress()
		if err != nil {
			return nil, err
		}
		s.profiler = address.String()
		flags = append(flags, "--profiler-bind-address="+s.profiler)
	}
	var err error
	if s.Provider, err = e.stack.NewProvider(ctx, e.control, stack.ProviderOptions{Flags: flags}); err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	go s.sampleMemory(ctx)
	time.Sleep(2 * settleTime)
	return s, nil
}

// profile saves a profile in the background, if profiles were asked for.
func (e *benchEnv) profile(ctx context.Context, s *monitoredProvider, name, profile string) {
	if e.profiles == "" {
		return
	}
	e.profiling.Go(func() {
		if err := s.saveProfile(ctx, profile, filepath.Join(e.profiles, name+".pprof")); err != nil {
			fmt.Fprintf(os.Stderr, "Cannot save the profile %s: %v\n", name, err)
		}
	})
}

func (e *benchEnv) putKubeconfig(ctx context.Context, name string, kubeconfig []byte) error {
	return e.control.Client().Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: resourceNamespace, Name: name}, Data: map[string][]byte{"kubeconfig": kubeconfig},
	})
}

func newNamespace(ctx context.Context, c *stack.Cluster, name string) error {
	return c.Client().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// requests returns the requests that a user agent has sent to a cluster since a time, from its audit log.
func requests(c *stack.Cluster, agent string, since time.Time) (stack.Requests, error) {
	time.Sleep(settleTime)
	all, err := c.AuditLog()
	return all.By(agent).Since(since), err
}

// sleep waits, unless the benchmark is interrupted.
func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// eightAtATime calls do with each number below count.
func eightAtATime(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// watchKind watches a kind in a namespace, without the objects that already exist.
func watchKind(ctx context.Context, c *stack.Cluster, kind, namespace string, metadataOnly bool) (watch.Interface, error) {
	gvk, err := c.Kind(kind)
	if err != nil {
		return nil, err
	}
	gvk.Kind += "List"
	var list client.ObjectList = &unstructured.UnstructuredList{}
	if metadataOnly {
		list = &metav1.PartialObjectMetadataList{}
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	if err := c.Client().List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return nil, err
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return c.Client().Watch(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
}

// watchUntil reads events until done returns true, and stops the watch.
func watchUntil(ctx context.Context, w watch.Interface, done func(watch.Event) bool) error {
	defer w.Stop()
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		select {
		case event, open := <-w.ResultChan():
			if !open || event.Type == watch.Error {
				return errors.New("the server ended a watch")
			}
			if done(event) {
				return nil
			}
		case <-ctx.Done():
			return errors.Wrap(ctx.Err(), "cannot see the awaited change")
		}
	}
}

// timeUntilReady runs submit, and returns how long it is until count resources of a kind have become Ready.
func (e *benchEnv) timeUntilReady(ctx context.Context, kind string, count int, submit func(context.Context) error) (time.Duration, error) {
	return timed(func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return submit(ctx) })
		group.Go(func() error { return e.awaitReady(ctx, kind, count) })
		return group.Wait()
	})
}

// awaitReady waits until count resources of a kind have been Ready. If a busy server drops
// the watch, it opens another, which begins with every existing resource.
func (e *benchEnv) awaitReady(ctx context.Context, kind string, count int) error {
	ready := map[string]bool{}
	return stack.Retry(ctx, waitTimeout, func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(newResource(kind+"List", "").GroupVersionKind())
		w, err := e.control.Client().Watch(ctx, list, client.InNamespace(resourceNamespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		if err != nil {
			return err
		}
		return watchUntil(ctx, w, func(event watch.Event) bool {
			if o, ok := event.Object.(*unstructured.Unstructured); ok && (stack.Object{Unstructured: o}).Ready() {
				ready[o.GetName()] = true
			}
			return len(ready) >= count
		})
	})
}

// awaitRevision waits until a bundle is Ready with a revision that differs from other, and returns that revision.
func (e *benchEnv) awaitRevision(ctx context.Context, name, other string) (revision string, err error) {
	err = stack.Retry(ctx, waitTimeout, func() error {
		bundle := stack.Object{Unstructured: newResource("ManifestBundle", name)}
		if err := e.control.Client().Get(ctx, client.ObjectKeyFromObject(bundle), bundle.Unstructured); err != nil {
			return err
		}
		if revision = bundle.Str("status.atProvider.revision"); !bundle.Ready() || revision == other {
			return errors.New(bundle.Summary())
		}
		return nil
	})
	return revision, err
}

func newResource(kind, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(stack.Group + "/v1alpha1")
	o.SetKind(kind)
	o.SetNamespace(resourceNamespace)
	o.SetName(name)
	return o
}
