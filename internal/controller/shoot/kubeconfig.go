package shoot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

const defaultTTL = 24 * time.Hour

// apiAddresses are the advertised addresses that Gardener puts in a kubeconfig.
var apiAddresses = []string{
	constants.AdvertisedAddressExternal, constants.AdvertisedAddressInternal,
	constants.AdvertisedAddressUnmanaged, constants.AdvertisedAddressWildcardTLSSeedBound,
}

// ensureKubeconfig keeps a valid kubeconfig in the connection secret, from the end of the Shoot's creation until
// its deletion. It also renews during hibernation, so that the kubeconfig works when the Shoot wakes up.
func (e *external) ensureKubeconfig(ctx context.Context) error {
	if !e.scope.Secret.Enabled() || !e.state.created() || e.live.GetDeletionTimestamp() != nil {
		credential, err := e.scope.Secret.Published(ctx)
		e.atProvider.ConnectionObservation = credential.Observation
		return err
	}
	caDigest, err := e.caDigest(ctx)
	if err != nil {
		return err
	}
	request := kubeconfigRequest(e.name, e.cr.Spec.ForProvider.Kubeconfig)
	credential, err := e.scope.Secret.EnsureCredential(ctx, connectionsecret.Request{
		RequestDigest: credentialTerms(e.state, caDigest, request),
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			issued, err := e.issueKubeconfig(ctx, request)
			if err == nil && caDigest != "" && caDigestOf(issued.Kubeconfig) != caDigest {
				// The kubeconfig has an outdated CA, because Gardener's cache can lag behind ours. Try once more.
				return e.issueKubeconfig(ctx, request)
			}
			return issued, err
		},
	})
	e.atProvider.ConnectionObservation = credential.Observation
	return err
}

// credentialTerms returns a digest of all that a kubeconfig depends on. The digest is
// saved on the connection secret, and the kubeconfig is replaced when it changes.
func credentialTerms(s *shootState, caDigest string, request gardener.KubeconfigRequest) string {
	return renewal.Digest(append(s.kubeconfigInputs(), caDigest, request.TTL.String(), fmt.Sprint(request.Viewer))...)
}

func (e *external) issueKubeconfig(ctx context.Context, request gardener.KubeconfigRequest) (connectionsecret.Issued, error) {
	data, expiry, err := e.project.Kubeconfig(ctx, request)
	if apierrors.IsForbidden(err) && !request.Viewer {
		err = errors.Wrap(err, "a project's viewer needs kubeconfig.access: Viewer")
	}
	return connectionsecret.Issued{Kubeconfig: data, ExpiresAt: expiry}, classify(err)
}

// caDigestOf returns a digest of the CA in a kubeconfig, or "" if the kubeconfig does not load.
func caDigestOf(data []byte) string {
	config, err := kubeconfig.Load(data, kubeconfig.Options{})
	if err != nil {
		return ""
	}
	return renewal.Digest(string(config.Parts().CA))
}

func kubeconfigRequest(shoot string, settings *v1alpha1.ShootKubeconfig) gardener.KubeconfigRequest {
	request := gardener.KubeconfigRequest{Shoot: shoot, TTL: defaultTTL, Viewer: settings != nil && settings.Access == v1alpha1.ShootAccessViewer}
	if settings != nil && settings.TTL != nil {
		request.TTL = settings.TTL.Duration
	}
	return request
}

// caDigest returns a digest of the CA that Gardener publishes for the cluster, or "" if there is none or we may not read it.
func (e *external) caDigest(ctx context.Context) (string, error) {
	name := caConfigMapName(e.name)
	watch, err := e.project.configMaps(ctx, e.name)
	if apierrors.IsForbidden(err) {
		return "", nil
	}
	m := reconciler.State[memory](e.scope)
	if c, found := watch.Get(e.project.namespace, name); found || err != nil || m.caMissing {
		m.caMissing = m.caMissing && !found
		return c.caDigest, err
	}
	// The ConfigMap watch may lag behind the Shoot watch, so confirm with a live read.
	object, err := e.project.Get(ctx, gardener.ConfigMaps, name)
	if object == nil {
		m.caMissing = err == nil
		return "", classify(err)
	}
	c, err := cacheWrite(e.project, watch, object)
	return c.caDigest, err
}

// kubeconfigInputs returns the Shoot's UID, API addresses and CA rotation state. Project members
// cannot read the client CA, so each phase of a rotation counts as a change.
func (s *shootState) kubeconfigInputs() []string {
	parts := []string{string(s.UID)}
	for _, address := range s.Status.AdvertisedAddresses {
		if slices.Contains(apiAddresses, address.Name) {
			parts = append(parts, address.URL)
		}
	}
	if c := s.Status.Credentials; c != nil && c.Rotation != nil && c.Rotation.CertificateAuthorities != nil {
		rotation := c.Rotation.CertificateAuthorities
		parts = append(parts, string(rotation.Phase))
		if started := rotation.LastInitiationTime; started != nil {
			parts = append(parts, started.UTC().Format(time.RFC3339))
		}
	}
	return parts
}
