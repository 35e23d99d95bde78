package externalcluster

import (
	"cmp"
	"context"
	"time"
	"weak"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// outageBackoff paces the attempts to renew a token that still works.
var outageBackoff = backoff.Proportional{Divisor: 4, Min: time.Second, Max: 30 * time.Second}

// issuesTokens reports whether the provider gets the cluster's tokens, and does not merely copy a credential.
func issuesTokens(spec v1alpha1.ExternalClusterParameters) bool {
	return spec.Identity != nil || spec.Rancher != nil || spec.Renew != nil
}

// A tokenState is the token that a reconcile has ended up with.
type tokenState struct {
	// credential is zero if there is none.
	credential connectionsecret.Credential
	// err is why credential was not renewed, and current whether it is nonetheless one that the spec asks for.
	err     error
	current bool
}

// ensureToken renews the token if that is due. If it cannot, the one in use stays.
func (e *external) ensureToken(ctx context.Context) tokenState {
	request, err := e.tokenRequest(ctx)
	if err != nil {
		ready := e.resource.GetCondition(xpv2.TypeReady)
		return tokenState{e.scope.Secret.InUse(ctx), err, ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == e.resource.Generation}
	}
	request.Needed, request.Verify = true, e.verify
	credential, err := e.scope.Secret.EnsureCredential(ctx, request)
	return tokenState{credential, classify(err), credential.Record.RequestDigest == request.RequestDigest}
}

func (e *external) tokenRequest(ctx context.Context) (connectionsecret.Request, error) {
	switch spec := e.resource.Spec.ForProvider; {
	case spec.Identity != nil:
		return e.cloudRequest(ctx, *spec.Identity)
	case spec.Rancher != nil:
		request, err := e.rancherRequest(ctx)
		return request, classify(err)
	default:
		return e.renewalRequest(ctx, *spec.Renew)
	}
}

// verify keeps a token from being published until the cluster accepts it. During a deletion that must be the cluster on record.
func (e *external) verify(ctx context.Context, candidate connectionsecret.Credential) error {
	_, identity, err := e.scope.Probe(ctx, candidate)
	if err != nil || !meta.WasDeleted(e.resource) {
		return e.explainRefusal(err)
	}
	saved, err := loadRecord(e.resource)
	return cmp.Or(err, checkIdentity(saved.Identity, identity))
}

// publishIssued keeps a working token in the connection secret. It returns the connection, and a warning for the Ready condition.
func (e *external) publishIssued(ctx context.Context) (_ *remote.Cluster, warning string, _ error) {
	token := e.ensureToken(ctx)
	if token.credential.Kubeconfig == nil {
		return nil, "", token.err
	}
	if err := e.setConnectionStatus(ctx, token.credential.Observation); err != nil {
		return nil, "", err
	}
	if token.err == nil && e.resource.Spec.ForProvider.Rancher != nil {
		warning, token.err = e.pruneRancherTokens(ctx, token.credential.Record)
	}
	cluster, identity, probeErr := e.scope.Probe(ctx, token.credential)
	if token.err != nil {
		var err error
		if warning, err = e.reportRenewalFailure(ctx, token, probeErr); err != nil {
			return nil, "", err
		}
	}
	if probeErr != nil {
		return nil, "", e.explainRefusal(probeErr)
	}
	return cluster, warning, e.recordIdentity(ctx, identity)
}

// reportRenewalFailure returns a warning if the issuer is down and the token still works, as nobody has to act then. Otherwise it returns the error.
func (e *external) reportRenewalFailure(ctx context.Context, token tokenState, probeErr error) (warning string, err error) {
	severity, reason := condition.SeverityAndReason(token.err)
	works := (probeErr == nil || errors.Is(probeErr, remote.ErrConnecting)) && !token.credential.Record.Expired(time.Now())
	isOutage := severity == condition.Waiting && (reason == v1alpha1.ReasonIssuerUnreachable || reason == v1alpha1.ReasonRancherUnreachable)
	if expiry := token.credential.Record.ExpiresAt; works && !expiry.IsZero() {
		e.scope.RequeueWithin(time.Until(expiry))
	}
	if !works || !token.current || !isOutage && reason != v1alpha1.ReasonIssuerRefused {
		if severity == condition.Failed {
			e.scope.NotReady(reason, token.err.Error())
		}
		return "", token.err
	}
	if err := e.scope.Secret.Republish(ctx, token.credential); err != nil {
		return "", err
	}
	if !isOutage {
		return "", token.err
	}
	warning = "the token still works, but cannot be renewed at present: " + token.err.Error()
	e.scope.Warn("CannotRenew", warning)
	e.scope.RequeueWithin(outageBackoff.Delay(time.Since(token.credential.Record.RenewAt()).Abs()))
	return warning, nil
}

// explainRefusal adds the usual cure to a 401 for a token that its issuer has just granted.
func (e *external) explainRefusal(err error) error {
	identity := e.resource.Spec.ForProvider.Identity
	if identity == nil || !apierrors.IsUnauthorized(err) {
		return err
	}
	cure := "give the config's identity access to the cluster"
	if kubeconfig.Cloud(identity.Type) == kubeconfig.AWS {
		cure = "check the access key and the cluster's name, and give the user or role an access entry on the cluster"
	}
	return condition.Failf(v1alpha1.ReasonCredentialRefused, "%w; %s", err, cure)
}

// connectIssued is connectToSavedCluster for a resource that gets its own tokens.
func (e *external) connectIssued(ctx context.Context, saved remote.Identity) (*remote.Cluster, error) {
	token := e.ensureToken(ctx)
	if token.credential.Kubeconfig == nil {
		return nil, token.err
	}
	cluster, identity, err := e.scope.Probe(ctx, token.credential)
	switch {
	case err == nil:
		return cluster, checkIdentity(saved, identity)
	case errors.Is(err, remote.ErrConnecting):
		return nil, err
	}
	return nil, cmp.Or(token.err, err)
}

// rewriteFrom returns the Request.Rewrite that gives the published kubeconfig the names and the namespace that the source has now.
func (e *external) rewriteFrom(source *kubeconfig.Config) func(*kubeconfig.Config) ([]byte, error) {
	type key struct {
		source weak.Pointer[kubeconfig.Config]
		token  string
	}
	return func(current *kubeconfig.Config) ([]byte, error) {
		token := current.Parts().Token
		return reconciler.State[connectionsecret.Encoded[key]](e.scope).Get(key{weak.Make(source), token}, func() ([]byte, error) {
			return source.WithToken(token).Bytes(), nil
		})
	}
}
