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

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

// Unlock marks a revision as failed after its helm was killed. Helm refuses every upgrade
// while a revision is pending. Deleting the revision would unblock helm too, but a first
// revision holds the only owner mark and the only list of what was installed.
func (c Client) Unlock(ctx context.Context, r *helmrelease.Revision) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	secret, err := c.releaseSecret(ctx, r)
	if err == nil {
		err = helmrelease.MarkFailed(ctx, secret)
	}
	if err == nil {
		err = c.API.Update(ctx, secret)
	}
	return errors.Wrapf(err, "cannot unlock Helm revision %d", r.Number)
}

// RestoreConfig recreates the configuration Secret from a revision's manifest.
// The CLI cannot upgrade a release without that Secret.
func (c Client) RestoreConfig(ctx context.Context, r *helmrelease.Revision) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	secret, err := c.releaseSecret(ctx, r)
	if err != nil {
		return errors.Wrapf(err, "cannot read Helm revision %d", r.Number)
	}
	config, err := helmrelease.RenderedConfig(ctx, secret)
	if err == nil {
		config.Namespace = c.Namespace
		err = client.IgnoreAlreadyExists(c.API.Create(ctx, config))
	}
	return errors.Wrapf(err, "cannot restore Secret %s", helmrelease.ConfigSecretName(c.Name))
}

// Scale sets the workload's replicas. It is for a workload that was scaled down by hand, which the CLI does not resume.
func (c Client) Scale(ctx context.Context, w *Workload, replicas int64) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	return errors.Wrapf(c.API.Patch(ctx, c.workloadObject(w), patch), "cannot scale %s %s", w.Kind, c.Name)
}

// DeleteWorkload deletes a control plane whose Helm release is gone. The CLI refuses to do that.
func (c Client) DeleteWorkload(ctx context.Context, w *Workload) error {
	return c.Delete(ctx, c.workloadObject(w))
}

func (c Client) workloadObject(w *Workload) client.Object {
	var object unstructured.Unstructured
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(w.Kind))
	object.SetNamespace(c.Namespace)
	object.SetName(c.Name)
	object.SetUID(w.UID)
	return &object
}

// releaseSecret reads the Secret of a revision, and fails if it has changed since the revision was decoded.
func (c Client) releaseSecret(ctx context.Context, r *helmrelease.Revision) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := c.API.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: r.SecretName()}, &secret); err != nil {
		return nil, err
	}
	if !r.StoredIn(&secret) {
		return nil, errors.New("it has changed since it was read")
	}
	return &secret, nil
}
