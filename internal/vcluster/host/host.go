package host

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

// Helm keeps ten revisions unless it is told otherwise.
const maxHistory = 12

// A Site is one virtual cluster's place on a host, seen through the host's API.
// Only the server's own "not found" ever counts as absence.
type Site struct {
	Client    client.Client
	Namespace string
	Name      string
}

// ReleaseLabels select the Secrets of a Helm release.
func ReleaseLabels(name string) map[string]string {
	return map[string]string{"owner": "helm", "name": name}
}

// PodLabels select the pods of a control plane.
func PodLabels(name string) map[string]string {
	return map[string]string{"app": "vcluster", "release": name}
}

// Read asks the host for the virtual cluster's state. Revisions that are
// unchanged since earlier, which may be nil, are not fetched again.
func (s Site) Read(ctx context.Context, earlier *State) (*State, error) {
	// The release comes first: if it is deployed, what follows is at least as new.
	history, err := s.history(ctx, earlier)
	if err != nil {
		return nil, err
	}
	state := &State{History: history}
	if state.Workload, err = s.workload(ctx); err != nil || !state.Exists() {
		return state, err
	}
	if state.Service, err = get[corev1.Service](ctx, s, "Service", s.Name); err != nil {
		return nil, err
	}
	config, err := get[corev1.Secret](ctx, s, "Secret", helmrelease.ConfigSecretName(s.Name))
	if err != nil {
		return nil, err
	}
	state.HasConfig = config != nil
	exported, err := get[corev1.Secret](ctx, s, "Secret", KubeconfigSecretName(s.Name))
	if err != nil {
		return nil, err
	}
	if exported != nil {
		state.Kubeconfig = exported.Data["config"]
	}
	return state, s.readPods(ctx, state)
}

// get returns nil for an object that does not exist.
func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, s Site, kind, name string) (P, error) {
	object := P(new(T))
	err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, object)
	if isAbsent(err, name) {
		return nil, nil
	}
	return object, errors.Wrapf(err, "cannot read %s %s on the host", kind, name)
}

// isAbsent tells the API server's answer about an object from a proxy's 404.
func isAbsent(err error, name string) bool {
	var status *apierrors.StatusError
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		errors.As(err, &status) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

func (s Site) list(ctx context.Context, kind string, labels map[string]string) ([]metav1.PartialObjectMetadata, error) {
	var found metav1.PartialObjectMetadataList
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
	err := s.Client.List(ctx, &found, client.InNamespace(s.Namespace), client.MatchingLabels(labels))
	return found.Items, errors.Wrapf(err, "cannot list %ss in the host's namespace %s", kind, s.Namespace)
}

func (s Site) history(ctx context.Context, earlier *State) ([]*helmrelease.Revision, error) {
	stored, err := s.list(ctx, "Secret", ReleaseLabels(s.Name))
	if err != nil {
		return nil, err
	}
	number := func(o metav1.PartialObjectMetadata) int { n, _ := strconv.Atoi(o.Labels["version"]); return n }
	slices.SortFunc(stored, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(number(b), number(a)) })

	var history []*helmrelease.Revision
	for i := range stored {
		if i >= maxHistory && stored[i].Labels["status"] != string(helmrelease.StatusDeployed) {
			continue
		}
		revision, err := s.revision(ctx, &stored[i], earlier)
		if err != nil {
			return nil, err
		}
		if revision != nil {
			history = append(history, revision)
		}
	}
	return history, nil
}

// revision returns nil for one that helm has pruned since it was listed.
func (s Site) revision(ctx context.Context, listed metav1.Object, earlier *State) (*helmrelease.Revision, error) {
	if earlier != nil {
		if i := slices.IndexFunc(earlier.History, func(r *helmrelease.Revision) bool { return r.StoredIn(listed) }); i >= 0 {
			return earlier.History[i], nil
		}
	}
	secret, err := get[corev1.Secret](ctx, s, "Secret", listed.GetName())
	if err != nil || secret == nil {
		return nil, err
	}
	return helmrelease.DecodeRevision(secret)
}

// workload prefers the one that is staying, while the chart swaps one kind for the other.
func (s Site) workload(ctx context.Context) (*Workload, error) {
	set, err := get[appsv1.StatefulSet](ctx, s, "StatefulSet", s.Name)
	if err != nil {
		return nil, err
	}
	if set != nil && set.DeletionTimestamp == nil {
		return statefulSetWorkload(set), nil
	}
	deployment, err := get[appsv1.Deployment](ctx, s, "Deployment", s.Name)
	switch {
	case err != nil:
		return nil, err
	case deployment != nil:
		return deploymentWorkload(deployment), nil
	case set != nil:
		return statefulSetWorkload(set), nil
	}
	return nil, nil
}

func (s Site) readPods(ctx context.Context, state *State) error {
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels(PodLabels(s.Name))); err != nil {
		return errors.Wrap(err, "cannot list the control plane's pods on the host")
	}
	state.Trouble = troubleOf(pods.Items)
	if state.Paused() {
		synced, err := s.list(ctx, "Pod", map[string]string{syncedLabel: s.Name})
		state.StrayPods = slices.ContainsFunc(synced, func(p metav1.PartialObjectMetadata) bool { return p.DeletionTimestamp == nil })
		return err
	}
	if state.Service == nil || state.Service.Spec.Type != corev1.ServiceTypeNodePort {
		return nil
	}
	i := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.Status.HostIP != "" && p.DeletionTimestamp == nil })
	if i < 0 {
		return nil
	}
	var err error
	state.NodeAddress, err = s.nodeAddress(ctx, &pods.Items[i])
	return err
}

// nodeAddress prefers the node's public address, where we may read nodes.
func (s Site) nodeAddress(ctx context.Context, pod *corev1.Pod) (string, error) {
	var node corev1.Node
	err := s.Client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return "", errors.Wrap(err, "cannot read the control plane's node on the host")
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeExternalIP {
			return address.Address, nil
		}
	}
	return pod.Status.HostIP, nil
}

// KubeconfigSecretName names the Secret that a running control plane writes.
func KubeconfigSecretName(name string) string { return "vc-" + name }
