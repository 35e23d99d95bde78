package host

import (
	"context"
	"fmt"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

// Unlock records a revision whose helm was killed as failed; until then helm
// refuses every upgrade. Deleting it would also do, but a first revision holds
// the only owner mark and the only list of what was installed.
func (s Site) Unlock(ctx context.Context, r *helmrelease.Revision) error {
	secret, err := s.secretOf(ctx, r)
	if err == nil {
		err = helmrelease.MarkFailed(secret)
	}
	if err == nil {
		err = s.Client.Update(ctx, secret)
	}
	return errors.Wrapf(err, "cannot unlock Helm revision %d", r.Number)
}

// RestoreConfig puts back a revision's configuration Secret, without which the
// CLI cannot upgrade.
func (s Site) RestoreConfig(ctx context.Context, r *helmrelease.Revision) error {
	secret, err := s.secretOf(ctx, r)
	if err != nil {
		return errors.Wrapf(err, "cannot read Helm revision %d", r.Number)
	}
	config, err := helmrelease.RenderedConfig(secret)
	if err == nil {
		config.Namespace = s.Namespace
		err = client.IgnoreAlreadyExists(s.Client.Create(ctx, config))
	}
	return errors.Wrapf(err, "cannot restore Secret %s", helmrelease.ConfigSecretName(s.Name))
}

// Scale sets the workload's replicas. The CLI resumes only what it paused.
func (s Site) Scale(ctx context.Context, w *Workload, replicas int64) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return errors.Wrapf(s.Client.Patch(ctx, s.objectOf(w), patch), "cannot scale %s %s", w.Kind, s.Name)
}

// RemoveWorkload deletes a control plane that has lost its release, which the CLI refuses to do.
func (s Site) RemoveWorkload(ctx context.Context, w *Workload) error {
	return s.Remove(ctx, s.objectOf(w))
}

func (s Site) objectOf(w *Workload) client.Object {
	var object unstructured.Unstructured
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(w.Kind))
	object.SetNamespace(s.Namespace)
	object.SetName(s.Name)
	object.SetUID(w.UID)
	return &object
}

func (s Site) secretOf(ctx context.Context, r *helmrelease.Revision) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: r.SecretName()}, &secret); err != nil {
		return nil, err
	}
	if !r.StoredIn(&secret) {
		return nil, errors.New("it has changed since it was read")
	}
	return &secret, nil
}
