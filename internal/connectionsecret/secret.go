// Package connectionsecret writes connection secrets and renews the credentials in them. It never creates
// an empty Secret, writes a Secret only when it differs, and never writes one that belongs to someone else.
package connectionsecret

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// annotationTemporary marks a connection secret that was created during its resource's deletion, and has no owner reference.
const annotationTemporary = v1alpha1.Group + "/temporary"

// A Scope is what a Publisher needs from the running reconcile.
type Scope interface {
	Resource() resource.ModernManaged
	Mark() ownership.Mark
	// Deleting is false while a deleted cluster resource publishes a credential for its users to clean up with.
	Deleting() bool
	// ConfirmSpecIfShared fails if another replica may have published for a later spec.
	ConfirmSpecIfShared(ctx context.Context) error
	RequeueWithin(limit time.Duration)
	Event(reason, message string)
}

// A Publisher writes one resource's connection secret. It is kept between reconciles.
type Publisher struct {
	writer client.Writer
	reader *inputs.Reader
	scope  Scope

	// latest is the newest credential. It is kept so that a failed write or a damaged Secret can be repaired without minting another.
	latest *credentialData
	// accepted is the credential that EnsureCredential last returned to a kind that Needed it.
	accepted Credential
	// lastPublished is the time of issue of the newest credential that the Secret is known to have held.
	lastPublished time.Time
	// prunedFor is the name that the connection secret had when earlier ones were last deleted, or nil if they never were.
	prunedFor *string
	parsed    parsedKubeconfig
}

// NewPublisher returns a Publisher that reads through the resource's own reader.
func NewPublisher(writer client.Writer, reader *inputs.Reader) *Publisher {
	return &Publisher{writer: writer, reader: reader}
}

// Begin sets the Scope of the reconcile that is starting. Pass nil when it ends.
func (p *Publisher) Begin(scope Scope) { p.scope = scope }

// Enabled reports whether the resource asks for a connection secret and is not being deleted.
func (p *Publisher) Enabled() bool {
	return p.name() != "" && !p.scope.Deleting()
}

func (p *Publisher) name() string {
	if ref := p.scope.Resource().GetWriteConnectionSecretToReference(); ref != nil {
		return ref.Name
	}
	return ""
}

// Read returns the connection secret, which the caller must not change, or nil if there is none.
// It fails if a Secret of that name is someone else's.
func (p *Publisher) Read(ctx context.Context) (*corev1.Secret, error) {
	if p.name() == "" {
		return nil, nil //nolint:nilnil // A missing Secret is not an error.
	}
	secret, err := p.reader.Secret(ctx, p.scope.Resource().GetNamespace(), p.name())
	if errors.Is(err, inputs.ErrMissing) {
		return nil, nil //nolint:nilnil // A missing Secret is not an error.
	}
	if err != nil {
		return nil, err
	}
	if why := whyForeign(secret, p.scope.Mark()); why != "" {
		return nil, condition.Failf(v1alpha1.ReasonCannotPublish, "Secret %s already exists and %s; name another in writeConnectionSecretToRef, or delete it", secret.Name, why)
	}
	return secret, nil
}

// Revision returns a value that changes whenever the connection secret does, or "" if there is none.
func (p *Publisher) Revision(ctx context.Context) (string, error) {
	secret, err := p.Read(ctx)
	if secret == nil {
		return "", err
	}
	return secret.ResourceVersion, nil
}

// whyForeign says why the resource with this mark may not write a Secret, or returns "" if it may.
// It does not compare UIDs, because a restore from a backup changes them.
func whyForeign(secret *corev1.Secret, mark ownership.Mark) string {
	if controller := metav1.GetControllerOf(secret); controller != nil {
		if controller.APIVersion == v1alpha1.SchemeGroupVersion.String() && controller.Kind == mark.Kind && controller.Name == mark.Name {
			return ""
		}
		return "belongs to " + controller.Kind + " " + controller.Name
	}
	if stored, marked := secret.Annotations[ownership.AnnotationOwner]; marked && stored != mark.String() {
		return "belongs to " + ownership.Describe(stored)
	}
	if secret.Type != resource.SecretTypeConnection {
		return "is not a connection secret"
	}
	return ""
}

// Write makes data the whole content of the connection secret and adds annotations to it. It does nothing unless Enabled.
func (p *Publisher) Write(ctx context.Context, data map[string][]byte, annotations map[string]string) error {
	if !p.Enabled() {
		return nil
	}
	current, err := p.Read(ctx)
	if err != nil {
		return err
	}
	return p.replace(ctx, current, data, annotations)
}

// replace is Write on the condition that the Secret is still current, which is nil if there was none.
func (p *Publisher) replace(ctx context.Context, current *corev1.Secret, data map[string][]byte, annotations map[string]string) error {
	secret := p.desired(current, data, annotations)
	if current != nil && upToDate(current, secret, p.scope.Resource()) {
		return nil
	}
	err := p.scope.ConfirmSpecIfShared(ctx)
	switch {
	case err != nil:
		return err
	case current == nil:
		err = p.writer.Create(ctx, secret)
	default:
		err = p.writer.Update(ctx, secret)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || current != nil && apierrors.IsNotFound(err) {
		return condition.Pendingf(v1alpha1.ReasonUpdating, "Secret %s changed while it was being written", p.name())
	}
	if err != nil {
		return condition.Failf(v1alpha1.ReasonCannotPublish, "cannot write Secret %s: %v", p.name(), err) //nolint:errorlint // Wrapped, the control plane's error could be mistaken for a target cluster's.
	}
	p.reader.RecordWrite(secret)
	return nil
}

// desired returns the Secret to write. It keeps current's other labels, annotations and non-controlling owners.
func (p *Publisher) desired(current *corev1.Secret, data map[string][]byte, annotations map[string]string) *corev1.Secret {
	owner, mark := p.scope.Resource(), p.scope.Mark()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: p.name()}, Type: resource.SecretTypeConnection}
	if current != nil {
		secret = current.DeepCopy()
	}
	secret.Data = data
	meta.AddAnnotations(secret, maps.Clone(annotations))
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, ownership.AnnotationOwner, mark.String())
	metav1.SetMetaDataLabel(&secret.ObjectMeta, ownership.LabelOwnerID, mark.ID())
	if meta.WasDeleted(owner) {
		// A foreground deletion would remove a Secret with an owner reference at once, and an orphaning one has removed the reference on purpose.
		if current == nil {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationTemporary, "true")
		}
		return secret
	}
	delete(secret.Annotations, annotationTemporary)
	owners := []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1alpha1.SchemeGroupVersion.WithKind(mark.Kind))}
	for _, other := range secret.OwnerReferences {
		if other.Controller == nil || !*other.Controller {
			owners = append(owners, other)
		}
	}
	secret.OwnerReferences = owners
	return secret
}

func upToDate(current, desired *corev1.Secret, owner metav1.Object) bool {
	return metav1.IsControlledBy(current, owner) == metav1.IsControlledBy(desired, owner) && maps.EqualFunc(current.Data, desired.Data, bytes.Equal) &&
		maps.Equal(current.Annotations, desired.Annotations) && maps.Equal(current.Labels, desired.Labels)
}

// DeleteTemporary deletes the connection secret if it was created during the resource's deletion, as the garbage collector will not.
func (p *Publisher) DeleteTemporary(ctx context.Context) error {
	secret, err := p.Read(ctx)
	if _, reason := condition.SeverityAndReason(err); reason == v1alpha1.ReasonCannotPublish {
		return nil // The Secret is someone else's.
	}
	if secret == nil || secret.Annotations[annotationTemporary] == "" {
		return err
	}
	if err := p.writer.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID}); err != nil && !remote.IsMissing(err, secret.Name) {
		return condition.ControlPlanef(err, "cannot delete the temporary connection secret %s", secret.Name)
	}
	return nil
}

// PruneOldSecrets deletes the Secrets that the resource wrote under an earlier writeConnectionSecretToRef, as nothing
// renews their credentials. If the resource names a new Secret, they stay until that one exists.
func (p *Publisher) PruneOldSecrets(ctx context.Context) error {
	name := p.name()
	if p.prunedFor != nil && *p.prunedFor == name {
		return nil
	}
	secrets, err := p.reader.SecretsOwnedBy(ctx, p.scope.Mark().ID())
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if secret.Name == name || secret.Type != resource.SecretTypeConnection || !metav1.IsControlledBy(secret, p.scope.Resource()) {
			continue
		}
		if current, err := p.Read(ctx); name != "" && current == nil {
			return err
		}
		err := p.writer.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID, ResourceVersion: &secret.ResourceVersion})
		if apierrors.IsConflict(err) {
			return nil // The change to the Secret triggers another reconcile.
		}
		if err != nil && !remote.IsMissing(err, secret.Name) {
			return condition.ControlPlanef(err, "cannot delete the earlier connection secret %s", secret.Name)
		}
	}
	p.prunedFor = &name
	return nil
}
