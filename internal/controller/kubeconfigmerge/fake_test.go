package kubeconfigmerge

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

var (
	errDown    = condition.Waitf(v1alpha1.ReasonClusterUnreachable, "no answer")
	errRefused = condition.Failf(v1alpha1.ReasonCredentialRefused, "refused")
	errProbing = condition.Pendingf(v1alpha1.ReasonConnecting, "connecting")
	errMissing = condition.Waitf(v1alpha1.ReasonWaitingForInput, "no Secret")

	mark = ownership.Mark{ControlPlane: "default", Kind: v1alpha1.KubeconfigMergeKind, Namespace: "team", Name: "fleet"}
	dev  = map[string]string{"env": "dev"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func id(text string) clusterref.ID {
	parsed, _ := clusterref.ParseID(text)
	return parsed
}

// A fakeCluster is a cluster resource or a Secret. With no token, its kubeconfig cannot be read.
type fakeCluster struct {
	host, token       string
	proxy, serverName string
	labels            map[string]string
	probe             error
}

// A world holds a merge's inputs and outputs in memory. It implements the interfaces
// through which a syncer does I/O, and contains none of the steps of a reconcile.
type world struct {
	merge    v1alpha1.KubeconfigMerge
	clusters map[clusterref.ID]*fakeCluster
	base     base
	cache    kubeconfig.Cache
	// denied is a management action that the merge's policies lack.
	denied xpv2.ManagementAction

	// data and record are the content of the connection secret.
	data   []byte
	record string
	argo   map[string]*corev1.Secret

	// These describe the latest reconcile.
	writes   int
	events   []string
	notReady error
}

// reconcile runs the provider's own syncer, and returns the number of Secrets that it wrote.
func (w *world) reconcile() int {
	w.writes, w.events = 0, nil
	s := syncer{
		merge: &w.merge, scope: w, inputs: w, secret: w, cache: &w.cache, redactor: &redact.Set{},
		argoCD: registrar{merge: &w.merge, scope: w, store: w, addLock: &sync.Mutex{}},
	}
	w.notReady = must(s.sync(context.Background())).notReadyError()
	return w.writes
}

func newWorld(sources ...v1alpha1.MergeSource) *world {
	w := &world{clusters: map[clusterref.ID]*fakeCluster{}, argo: map[string]*corev1.Secret{}, base: base{file: &kubeconfig.File{}}}
	w.merge.UID = "first"
	w.merge.Spec.ForProvider = v1alpha1.KubeconfigMergeParameters{Sources: sources, ArgoCD: &v1alpha1.ArgoCDRegistration{}}
	return w
}

func byRef(name string) (s v1alpha1.MergeSource) {
	s.Ref = &v1alpha1.ClusterResourceReference{Kind: v1alpha1.ShootKind, Name: name}
	return s
}

func bySecret(secret, name string) (s v1alpha1.MergeSource) {
	s.SecretRef, s.Name = &v1alpha1.KeyReference{Name: secret}, name
	return s
}

func bySelector() (s v1alpha1.MergeSource) {
	s.Selector = &v1alpha1.ClusterSelector{MatchLabels: dev}
	return s
}

// add creates or replaces a healthy cluster that bySelector matches.
func (w *world) add(from, token string) *fakeCluster {
	w.clusters[id(from)] = &fakeCluster{host: strings.ReplaceAll(strings.ToLower(from), "/", "-"), token: token, labels: dev}
	return w.cluster(from)
}

func (w *world) cluster(from string) *fakeCluster { return w.clusters[id(from)] }

func (w *world) remove(from string) { delete(w.clusters, id(from)) }

// restore gives the merge a new UID and no status, as a restore from a backup does.
func (w *world) restore() {
	w.merge.UID += "-restored"
	w.merge.Status = v1alpha1.KubeconfigMergeStatus{}
}

func (w *world) registry() *registry {
	return must(newRegistry("argocd", mark, slices.Collect(maps.Values(w.argo))))
}

// tokens returns each context's token, as client-go reads the merged kubeconfig.
func (w *world) tokens() map[string]string {
	config, tokens := must(clientcmd.Load(w.data)), map[string]string{}
	for name, context := range config.Contexts {
		tokens[name] = config.AuthInfos[context.AuthInfo].Token
	}
	return tokens
}

func (w *world) argoTokens() map[string]string {
	tokens := map[string]string{}
	for name, registered := range w.registry().owned {
		tokens[name] = must(argocd.Decode(registered.secret.Data)).Parts().Token
	}
	return tokens
}

// The methods of inputReader.

func (w *world) readSource(index int, from clusterref.ID) source {
	s := newSource(index, w.merge.Spec.ForProvider.Sources[index], from)
	c, found := w.clusters[from]
	if s.found, s.gone, s.err = found, !found && from.IsResource(), errMissing; found {
		s.labels = c.labels
	}
	if found && c.token != "" {
		parts := kubeconfig.Parts{Server: "https://" + c.host + ".example", Token: c.token, ProxyURL: c.proxy, TLSServerName: c.serverName}
		s.config, s.err = must(kubeconfig.FromParts("default", parts)), c.probe
	}
	return s
}

func (w *world) readSources(context.Context) (sources []source, _ error) {
	for i, spec := range w.merge.Spec.ForProvider.Sources {
		switch {
		case spec.Ref != nil:
			sources = append(sources, w.readSource(i, clusterref.IDOf(*spec.Ref, "")))
		case spec.SecretRef != nil:
			sources = append(sources, w.readSource(i, clusterref.ID{Kind: clusterref.SecretKind, Name: spec.SecretRef.Name}))
		default:
			for _, from := range slices.SortedFunc(maps.Keys(w.clusters), clusterref.ID.Compare) {
				if from.IsResource() && w.clusters[from].labels["env"] == "dev" {
					sources = append(sources, w.readSource(i, from))
				}
			}
		}
	}
	return sources, nil
}

func (*world) reserve(context.Context, []byte) error { return nil }

func (w *world) readBase(context.Context) base { return w.base }

func (w *world) findCluster(_ context.Context, from clusterref.ID) (metav1.Object, error) {
	if c, found := w.clusters[from]; found {
		return &metav1.ObjectMeta{Labels: c.labels}, nil
	}
	return nil, nil //nolint:nilnil // A missing cluster is no error.
}

func (*world) findPreviousSecret(context.Context) (*corev1.Secret, error) {
	return nil, nil //nolint:nilnil // A missing Secret is no error.
}

// The methods of connectionSecret.

func (*world) Enabled() bool { return true }

func (*world) PruneOldSecrets(context.Context) error { return nil }

func (w *world) Read(context.Context) (*corev1.Secret, error) {
	if w.data == nil {
		return nil, nil //nolint:nilnil // A missing Secret is no error.
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"clusters.m.crossplane.io/sources": w.record}},
		Data:       map[string][]byte{"kubeconfig": w.data},
	}, nil
}

func (w *world) Write(_ context.Context, data map[string][]byte, annotations map[string]string) error {
	merged, stored := data["kubeconfig"], annotations["clusters.m.crossplane.io/sources"]
	if !bytes.Equal(merged, w.data) || stored != w.record {
		w.data, w.record = merged, stored
		w.writes++
	}
	return nil
}

// The methods of syncScope.

func (*world) Mark() ownership.Mark { return mark }

func (w *world) Can(action xpv2.ManagementAction) bool { return action != w.denied }

func (*world) Bind(context.Context, ownership.Binding) error { return nil }

func (*world) Unbind() {}

func (*world) ConfirmSpec(context.Context) error { return nil }

func (w *world) Event(reason, message string) { w.events = append(w.events, reason+": "+message) }

// The methods of argoCDStore.

func (*world) namespace(context.Context) (string, error) { return "argocd", nil }

func (w *world) listCached(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
	return w.listLive(ctx, namespace, label, value)
}

func (w *world) listByKey(ctx context.Context, namespace string, keys []string) ([]*corev1.Secret, error) {
	all, err := w.listLive(ctx, namespace, clusterSecrets.Label, clusterSecrets.Value)
	return slices.DeleteFunc(all, func(s *corev1.Secret) bool {
		return !slices.ContainsFunc(clusterSecrets.Keys(s), func(key string) bool { return slices.Contains(keys, key) })
	}), err
}

func (w *world) listLive(_ context.Context, _, label, value string) ([]*corev1.Secret, error) {
	return slices.DeleteFunc(slices.Collect(maps.Values(w.argo)), func(s *corev1.Secret) bool { return s.Labels[label] != value }), nil
}

func (w *world) instanceLabelKey(context.Context, string) (string, error) { return "", nil }

func (w *world) get(_ context.Context, _, name string) (*corev1.Secret, error) {
	return w.argo[name], nil
}

func (w *world) write(_ context.Context, c change) error {
	switch {
	case c.desired == nil:
		delete(w.argo, c.live.Name)
	case c.live == nil && w.argo[c.desired.Name] != nil:
		return apierrors.NewAlreadyExists(corev1.Resource("secrets"), c.desired.Name)
	default:
		w.argo[c.desired.Name] = c.desired
	}
	w.writes++
	return nil
}
