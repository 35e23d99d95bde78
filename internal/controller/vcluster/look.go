package vcluster

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

const (
	readTimeout = 30 * time.Second
	// maxStateAge bounds how long what is not watched, such as a node's address, can be out of date.
	maxStateAge = 15 * time.Minute
)

// A memory is what a VCluster keeps between passes.
type memory struct {
	cluster *remote.Cluster
	client  client.Client

	// state was read when the watches showed versions.
	state    *host.State
	versions string
	readAt   time.Time

	pace pace
}

// A sighting is all that a watch keeps of an object.
type sighting struct{ topic, version string }

var sightings = remote.View[sighting]{
	Decode: func(object []byte) (sighting, error) {
		var o metav1.PartialObjectMetadata
		err := json.Unmarshal(object, &o)
		s := sighting{topic: o.Name, version: string(o.UID) + "@" + o.ResourceVersion}
		switch {
		case o.Labels["owner"] == "helm":
			s.topic = releaseTopic(o.Labels["name"])
		case o.Labels["statefulset.kubernetes.io/pod-name"] != "", o.Labels["pod-template-hash"] != "":
			s.topic = releaseTopic(o.Labels["release"])
		}
		return s, err
	},
	Topics: func(s sighting) []string { return []string{s.topic} },
}

func releaseTopic(name string) string { return "release " + name }

// connect finds the host, and returns once it is known to be healthy.
func (e *external) connect(ctx context.Context) error {
	if err := e.place.findHost(ctx, e.scope.Clusters, e.configs, e.vc); err != nil {
		return err
	}
	if err := e.place.requireTrust("namespace", e.vc.Spec.ForProvider.Namespace != "" && !e.scope.Deleting()); err != nil {
		return err
	}
	if _, err := e.scope.Bound(e.place.binding()); err != nil {
		return err
	}
	cluster, err := e.scope.Remote.Connect(e.place.host.Access)
	if err != nil {
		return err
	}
	if e.identity, err = cluster.AwaitHealth(ctx); err != nil {
		return err
	}
	if m := e.memory; m.cluster != cluster {
		if m.client, err = host.NewAPIClient(cluster.Config(), cluster.HTTPClient()); err != nil {
			return err
		}
		m.cluster, m.readAt = cluster, time.Time{}
	}
	e.site = host.Client{API: e.memory.client, Namespace: e.place.namespace, Name: e.place.name}
	return nil
}

// look returns the host's state, and asks the host only if a watched object has changed.
func (e *external) look(ctx context.Context) (*host.State, error) {
	m := e.memory
	versions, current := e.watch(ctx)
	if current && versions == m.versions && time.Since(m.readAt) < maxStateAge {
		return m.state, nil
	}
	state, err := e.read(ctx)
	if err == nil && current {
		m.versions, m.readAt = versions, time.Now()
	}
	return state, err
}

// read asks the host, and so does the look after it.
func (e *external) read(ctx context.Context) (*host.State, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	e.memory.readAt = time.Time{}
	state, err := e.site.Read(ctx, e.memory.state)
	if err != nil {
		return nil, explainRefusal(err)
	}
	e.memory.state = state
	return state, nil
}

func explainRefusal(err error) error {
	if apierrors.IsForbidden(err) {
		return condition.Failf(v1alpha1.ReasonCredentialRefused, "%w", err)
	}
	return err
}

// watch declares the watches, and sums up what they show. They stay inside the
// host namespace, so an account that is confined to it is enough.
func (e *external) watch(ctx context.Context) (versions string, current bool) {
	name := e.place.name
	scope := func(group schema.GroupVersion, resource, selector string) remote.Scope {
		return remote.Scope{Resource: group.WithResource(resource), Namespace: e.place.namespace, LabelSelector: selector, MetadataOnly: true}
	}
	core, apps := corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion
	topics := []string{name, releaseTopic(name), helmrelease.ConfigSecretName(name), host.KubeconfigSecretName(name)}
	var watches []*remote.Watch[sighting]
	for _, s := range []remote.Scope{
		scope(core, "secrets", ""), scope(core, "services", ""), scope(apps, "statefulsets", ""), scope(apps, "deployments", ""),
		scope(core, "pods", labels.Set(host.PodLabels(name)).String()),
	} {
		watches = append(watches, remote.Subscribe(e.scope.Remote, e.memory.cluster, s, sightings, topics...))
	}
	seen := []string{e.identity.UID, e.place.String()}
	for _, w := range watches {
		if w.Synced(ctx) != nil || w.Polled() {
			return "", false
		}
		for _, s := range w.List() {
			if slices.Contains(topics, s.topic) {
				seen = append(seen, s.version)
			}
		}
	}
	slices.Sort(seen)
	return strings.Join(seen, " "), true
}

// watchNamespace wakes the resource when its host namespace comes or goes.
func (e *external) watchNamespace() {
	remote.Subscribe(e.scope.Remote, e.memory.cluster, remote.Scope{
		Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), FieldSelector: "metadata.name=" + e.place.namespace, MetadataOnly: true,
	}, sightings)
}
