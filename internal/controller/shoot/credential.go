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

// keepCredential also renews during hibernation, so that the kubeconfig works on waking.
func (e *external) keepCredential(ctx context.Context) error {
	if !e.scope.Secret.Wanted() || !e.state.created() || e.live.GetDeletionTimestamp() != nil {
		credential, err := e.scope.Secret.Published(ctx)
		e.at.ConnectionObservation = credential.Observation
		return err
	}
	authority, err := e.authority(ctx)
	if err != nil {
		return err
	}
	request := kubeconfigRequest(e.name, e.cr.Spec.ForProvider.Kubeconfig)
	credential, err := e.scope.Secret.Keep(ctx, connectionsecret.Request{
		Terms: credentialTerms(e.state, authority, request),
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			issued, err := e.issue(ctx, request)
			if err == nil && authority != "" && authorityIn(issued.Kubeconfig) != authority {
				// Gardener reads the CA from a cache, which may be a moment behind ours.
				return e.issue(ctx, request)
			}
			return issued, err
		},
	})
	e.at.ConnectionObservation = credential.Observation
	return err
}

func credentialTerms(s *state, authority string, request gardener.KubeconfigRequest) string {
	return renewal.Digest(append(s.identity(), authority, request.TTL.String(), fmt.Sprint(request.Viewer))...)
}

func (e *external) issue(ctx context.Context, request gardener.KubeconfigRequest) (connectionsecret.Issued, error) {
	data, expiry, err := e.project.Kubeconfig(ctx, request)
	if apierrors.IsForbidden(err) && !request.Viewer {
		err = errors.Wrap(err, "a project's viewer needs kubeconfig.access: Viewer")
	}
	return connectionsecret.Issued{Kubeconfig: data, ExpiresAt: expiry}, explain(err)
}

func authorityIn(data []byte) string {
	config, err := kubeconfig.Load(data, kubeconfig.Options{})
	if err != nil {
		return ""
	}
	return renewal.Digest(string(config.Parts().CA))
}

func kubeconfigRequest(shoot string, wish *v1alpha1.ShootKubeconfig) gardener.KubeconfigRequest {
	request := gardener.KubeconfigRequest{Shoot: shoot, TTL: defaultTTL, Viewer: wish != nil && wish.Access == v1alpha1.ShootAccessViewer}
	if wish != nil && wish.TTL != nil {
		request.TTL = wish.TTL.Duration
	}
	return request
}

// authority returns a digest of the cluster's CA, or "" if the garden does not show it to us.
func (e *external) authority(ctx context.Context) (string, error) {
	name := authorityConfigMapName(e.name)
	watch, err := e.project.configMaps(ctx, e.name)
	if apierrors.IsForbidden(err) {
		return "", nil
	}
	m := reconciler.Memory[memory](e.scope)
	if c, found := watch.Get(e.project.namespace, name); found || err != nil || m.noAuthority {
		m.noAuthority = m.noAuthority && !found
		return c.authority, err
	}
	// This watch may be behind that of the Shoot.
	object, err := e.project.Get(ctx, gardener.ConfigMaps, name)
	if object == nil {
		m.noAuthority = err == nil
		return "", explain(err)
	}
	c, err := remember(e.project, watch, object)
	return c.authority, err
}

// identity lists what a kubeconfig depends on. The client CA is not shown to
// project members, so each phase of a rotation counts as a change.
func (s *state) identity() []string {
	parts := []string{string(s.UID)}
	for _, address := range s.Status.AdvertisedAddresses {
		if slices.Contains(apiAddresses, address.Name) {
			parts = append(parts, address.URL)
		}
	}
	if c := s.Status.Credentials; c != nil && c.Rotation != nil && c.Rotation.CertificateAuthorities != nil {
		rotation := c.Rotation.CertificateAuthorities
		parts = append(parts, string(rotation.Phase))
		if began := rotation.LastInitiationTime; began != nil {
			parts = append(parts, began.UTC().Format(time.RFC3339))
		}
	}
	return parts
}
