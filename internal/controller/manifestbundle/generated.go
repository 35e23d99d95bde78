package manifestbundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/generated"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	secretType corev1.SecretType = v1alpha1.Group + "/generated"

	maxListedCertificates = 20
	maxListedUnrecovered  = 5
	// expiryNotice is how long before its end a certificate is warned of, unless a third of its life is shorter.
	expiryNotice = 30 * 24 * time.Hour
)

// A generatedSecret holds a bundle's generated values. It has no owner reference: it must outlast a bundle that leaves its data behind.
type generatedSecret struct {
	// stored is nil if there is none.
	stored *corev1.Secret
	serial int
}

func (s generatedSecret) data() map[string][]byte {
	if s.stored == nil {
		return nil
	}
	return s.stored.Data
}

// isLost reports whether objects on a cluster may have been made with later values than the Secret has.
func (s generatedSecret) isLost(sources bundlespec.SourcesRecord, stored *bundle.StoredInventory, cluster remote.Identity) bool {
	return s.serial < sources.Generated && !stored.IsEmpty() && !stored.IsAboutAnother(cluster)
}

func (s generatedSecret) version() string {
	if s.stored == nil {
		return ""
	}
	return string(s.stored.UID) + "/" + s.stored.ResourceVersion
}

func (e *external) secretName() string {
	name := GeneratedSecretName(e.resource.Name)
	e.scope.Redactor().Allow(name)
	return name
}

// GeneratedSecretName names the Secret of a bundle's generated values. It must not change, or every bundle would lose its values.
func GeneratedSecretName(name string) string {
	const suffix = "-generated"
	if len(name)+len(suffix) > validation.DNS1123SubdomainMaxLength {
		const kept = 220
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", strings.TrimRight(name[:kept], "."), sum[:8])
	}
	return name + suffix
}

// isOwnSecret ignores the mark's control plane and namespace, so that a restore under other names finds its values.
func isOwnSecret(secret *corev1.Secret, bundleName string) bool {
	mark, _ := ownership.ParseMark(secret.Annotations[ownership.AnnotationOwner])
	return mark.Kind == v1alpha1.ManifestBundleKind && mark.Name == bundleName
}

func (e *external) readSecret(ctx context.Context) (generatedSecret, error) {
	e.scope.Redactor().Allow(GeneratedSecretName(e.resource.Name))
	secret, err := readGenerated(ctx, e.scope.Reader, e.resource)
	return secret, e.classify(err)
}

func readGenerated(ctx context.Context, reader *inputs.Reader, resource *v1alpha1.ManifestBundle) (generatedSecret, error) {
	secret, err := reader.Secret(ctx, resource.Namespace, GeneratedSecretName(resource.Name))
	switch {
	case errors.Is(err, inputs.ErrMissing):
		return generatedSecret{}, nil
	case err != nil:
		return generatedSecret{}, err
	case !isOwnSecret(secret, resource.Name):
		return generatedSecret{}, bundle.Error{Reason: bundle.ReasonConflict, Err: errors.Errorf(
			"the bundle keeps its generated values in Secret %s, which exists and is not its own; rename one of the two", secret.Name)}
	}
	state, err := generated.DecodeValues(secret.Data)
	if err != nil {
		return generatedSecret{}, bundle.Error{Reason: bundle.ReasonGeneratedValuesLost, Err: errors.Wrapf(err, "cannot read Secret %s", secret.Name)}
	}
	return generatedSecret{secret, state.Serial}, nil
}

// generatedHold returns the Hold of a render that could change a password, unless the user has approved it.
func (e *external) generatedHold(desired *bundle.Desired) *bundle.Hold {
	if !e.valuesLost && desired.Outcome == reconciler.State[renderState](e.scope).stored {
		return nil
	}
	return regenerationHold(e.resource, desired, e.valuesLost, e.scope.Redactor())
}

func regenerationHold(resource *v1alpha1.ManifestBundle, desired *bundle.Desired, valuesLost bool, redactor *redact.Set) *bundle.Hold {
	outcome, secretName := desired.Outcome, GeneratedSecretName(resource.Name)
	if outcome == nil || !valuesLost && len(outcome.Unrecovered) == 0 || resource.Annotations[v1alpha1.AnnotationRegenerate] == desired.Revision {
		return nil
	}
	redactor.Allow(desired.Revision, secretName)
	redactor.Allow(outcome.Unrecovered...)
	changes := "all that are in use can be read back from the objects"
	if len(outcome.Unrecovered) > 0 {
		changes = "new ones would change " + abbreviate.List(outcome.Unrecovered, maxListedUnrecovered)
	}
	message := "some random values cannot be read back from the objects that exist, and " + changes + "; set them as values"
	if valuesLost {
		message = fmt.Sprintf("Secret %s, which holds the generated values, is missing or older than the objects, and %s; restore it", secretName, changes)
	}
	return &bundle.Hold{Reason: bundle.ReasonGeneratedValuesLost, Message: fmt.Sprintf("%s, or to go on annotate this bundle %s: %q", message, v1alpha1.AnnotationRegenerate, desired.Revision)}
}

// storeOutcome saves a render's generated values, which must come before any object is applied. With save false it only remembers them.
func (e *external) storeOutcome(ctx context.Context, outcome *render.Outcome, save bool) error {
	state := reconciler.State[renderState](e.scope)
	state.generates = outcome != nil
	switch {
	case outcome == nil:
		if e.resource.Status.AtProvider.Generated = nil; e.secret.stored == nil {
			e.sources.Generated = 0
		}
	case outcome == state.stored:
		e.sources.Generated = outcome.Serial
	case !save:
		state.unsaved = outcome.Generated
		return nil
	default:
		if err := e.writeSecret(ctx, outcome.Generated); err != nil {
			return err
		}
		// The Secret has the data now, so the held render need not.
		state.stored, state.unsaved, state.key.secretVersion, outcome.Generated = outcome, nil, e.secret.version(), nil
		e.sources.Generated = outcome.Serial
	}
	e.setSources()
	e.reportGenerated(outcome)
	return nil
}

func (e *external) writeSecret(ctx context.Context, data map[string][]byte) (err error) {
	if maps.EqualFunc(e.secret.data(), data, bytes.Equal) {
		return nil
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.resource.Namespace, Name: e.secretName()}, Type: secretType}
	if e.secret.stored != nil {
		secret = e.secret.stored.DeepCopy()
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, ownership.AnnotationOwner, e.scope.Mark().String())
	metav1.SetMetaDataLabel(&secret.ObjectMeta, ownership.LabelOwnerID, e.scope.Mark().ID())
	if secret.Data = data; e.secret.stored == nil {
		err = e.scope.Writer().Create(ctx, secret)
	} else {
		err = e.scope.Writer().Update(ctx, secret)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || remote.IsMissing(err, secret.Name) {
		e.scope.RequeueWithin(retryOfSecretWrite)
		return condition.Pendingf(v1alpha1.ReasonApplying, "Secret %s has changed in the meantime", secret.Name)
	}
	if err != nil {
		return condition.ControlPlanef(err, "cannot save the generated values in Secret %s", secret.Name)
	}
	e.scope.Reader.RecordWrite(secret)
	e.secret.stored = secret
	return nil
}

const retryOfSecretWrite = 100 * time.Millisecond

// reportGenerated sets the status, and warns of a certificate that is about to expire. outcome may be nil.
func (e *external) reportGenerated(outcome *render.Outcome) {
	status := &e.resource.Status.AtProvider
	if status.Generated = nil; outcome == nil || outcome.Serial == 0 {
		return
	}
	status.Generated = &v1alpha1.GeneratedObservation{SecretName: e.secretName()}
	for _, expiry := range outcome.Expiries[:min(len(outcome.Expiries), maxListedCertificates)] {
		status.Generated.Certificates = append(status.Generated.Certificates, v1alpha1.GeneratedCertificate{Key: expiry.Key, ExpiresAt: metav1.NewTime(expiry.NotAfter)})
		if left := time.Until(expiry.NotAfter) - min(expiryNotice, expiry.NotAfter.Sub(expiry.NotBefore)/3); left > 0 {
			e.scope.RequeueWithin(left)
			continue
		}
		e.scope.Redactor().Allow(expiry.Key)
		e.scope.Warn("CertificateExpiring", fmt.Sprintf("A generated certificate is valid only until %s; to renew it, remove the key %s from Secret %s",
			expiry.NotAfter.UTC().Format(time.RFC3339), expiry.Key, e.secretName()))
	}
}

// removeSecret ends a deletion. Values stay if data does, so that a new bundle of this name can open it.
func (e *external) removeSecret(ctx context.Context) error {
	secrets, err := e.scope.Reader.SecretsOwnedBy(ctx, e.scope.Mark().ID())
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if secret.Name != e.secretName() || !isOwnSecret(secret, e.resource.Name) || !e.scope.Can(xpv2.ManagementActionDelete) {
			continue
		}
		// A Secret that is older than the bundle was left for the data of an earlier one.
		dataStays := e.stored.DataStays() || secret.CreationTimestamp.Before(&e.resource.CreationTimestamp)
		if state, err := generated.DecodeValues(secret.Data); err != nil || len(state.Values) > 0 && dataStays {
			e.scope.Event("GeneratedValuesKept", "Left Secret "+secret.Name+", as data that needs its values may still be on the cluster")
			return nil
		}
		if err := e.scope.Writer().Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID}); err != nil && !remote.IsMissing(err, secret.Name) {
			return condition.ControlPlanef(err, "cannot delete Secret %s", secret.Name)
		}
	}
	return nil
}
