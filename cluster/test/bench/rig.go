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
	// home is the namespace of the resources on the control plane.
	home = "default"
	// patience bounds every wait.
	patience = 10 * time.Minute
	// settle lets the servers finish the aftermath of one step before the next is timed.
	settle = 500 * time.Millisecond
)

// A rig is a control plane and a target on one etcd. Each scenario gets new ones.
type rig struct {
	options

	stack           *stack.Stack
	control, target *stack.Cluster
	profiling       sync.WaitGroup
}

func withRig(ctx context.Context, o options, use func(context.Context, *rig) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := stack.Start(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	r := &rig{options: o, stack: s}
	defer r.profiling.Wait()
	if r.control, err = s.StartControlPlane(ctx); err != nil {
		return err
	}
	if r.target, err = s.StartCluster(ctx, stack.ClusterOptions{Name: "target", NoControllers: true}); err != nil {
		return err
	}
	if err := r.putKubeconfig(ctx, "target", r.target.Kubeconfig()); err != nil {
		return err
	}
	return use(ctx, r)
}

func (r *rig) startProvider(ctx context.Context) (*subject, error) {
	s := &subject{}
	var flags []string
	if r.profiles != "" {
		address, err := process.ReserveAddress()
		if err != nil {
			return nil, err
		}
		s.profiler = address.String()
		flags = []string{"--profiler-bind-address=" + s.profiler}
	}
	var err error
	if s.Provider, err = r.stack.NewProvider(ctx, r.control, stack.ProviderOptions{Flags: flags}); err != nil {
		return nil, err
	}
	if err := s.Start(ctx); err != nil {
		return nil, err
	}
	go s.follow(ctx)
	time.Sleep(2 * settle)
	return s, nil
}

// profile saves a profile in the background, if profiles were asked for.
func (r *rig) profile(ctx context.Context, s *subject, name, profile string) {
	if r.profiles == "" {
		return
	}
	r.profiling.Go(func() {
		if err := s.saveProfile(ctx, profile, filepath.Join(r.profiles, name+".pprof")); err != nil {
			fmt.Fprintf(os.Stderr, "Cannot save the profile %s: %v\n", name, err)
		}
	})
}

func (r *rig) putKubeconfig(ctx context.Context, name string, kubeconfig []byte) error {
	return r.control.Client().Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, Data: map[string][]byte{"kubeconfig": kubeconfig},
	})
}

func newNamespace(ctx context.Context, c *stack.Cluster, name string) error {
	return c.Client().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// requests returns what a program has asked of a cluster since a time.
func requests(c *stack.Cluster, agent string, since time.Time) (stack.Requests, error) {
	time.Sleep(settle)
	all, err := c.AuditLog()
	return all.By(agent).Since(since), err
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

// watchKind follows a kind in a namespace from now on.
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

// until reads a watch until done says so, and stops it.
func until(ctx context.Context, w watch.Interface, done func(watch.Event) bool) error {
	defer w.Stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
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
func (r *rig) timeUntilReady(ctx context.Context, kind string, count int, submit func(context.Context) error) (time.Duration, error) {
	return timed(func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return submit(ctx) })
		group.Go(func() error { return r.awaitReady(ctx, kind, count) })
		return group.Wait()
	})
}

// awaitReady watches again when a busy server drops the watch. Each one starts with all that exists.
func (r *rig) awaitReady(ctx context.Context, kind string, count int) error {
	ready := map[string]bool{}
	return stack.Retry(ctx, patience, func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(newResource(kind+"List", "").GroupVersionKind())
		w, err := r.control.Client().Watch(ctx, list, client.InNamespace(home), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		if err != nil {
			return err
		}
		return until(ctx, w, func(event watch.Event) bool {
			if o, ok := event.Object.(*unstructured.Unstructured); ok && (stack.Object{Unstructured: o}).Ready() {
				ready[o.GetName()] = true
			}
			return len(ready) >= count
		})
	})
}

// awaitRevision waits until a bundle is Ready with another revision than the one given, and returns that.
func (r *rig) awaitRevision(ctx context.Context, name, other string) (revision string, err error) {
	err = stack.Retry(ctx, patience, func() error {
		bundle := stack.Object{Unstructured: newResource("ManifestBundle", name)}
		if err := r.control.Client().Get(ctx, client.ObjectKeyFromObject(bundle), bundle.Unstructured); err != nil {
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
	o.SetNamespace(home)
	o.SetName(name)
	return o
}
