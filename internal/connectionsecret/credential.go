package connectionsecret

import (
	"context"
	"maps"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Request says how to mint a credential, and when the current one must be replaced.
type Request struct {
	// RequestDigest is a renewal.Digest of what is requested, and of the cluster's identity, CA and address.
	// When it changes, the credential is replaced.
	RequestDigest string
	// Revoked, if set, asks the issuer whether a credential that is not due for renewal has been revoked.
	Revoked func(ctx context.Context, latest Credential) (bool, error)
	// Issue mints a credential.
	Issue func(ctx context.Context) (Issued, error)
	// Rewrite, if set, rebuilds the kubeconfig with the current credential, so that its other contents can change without minting one.
	Rewrite func(current *kubeconfig.Config) ([]byte, error)
	// Verify, if set, must pass before a credential is published. While it fails, the connection secret stays as it is.
	// The exception is a plain renewal for a cluster that is down, which then has a valid credential when it returns.
	Verify func(ctx context.Context, candidate Credential) error
	// Needed means that the kind itself connects with the credential. One is then kept in memory even if none is to be published.
	Needed bool
	// Extra are keys to publish beside the standard ones.
	Extra map[string][]byte
}

// Issued is what an issuer granted.
type Issued struct {
	// ID is the issuer's name for the credential, where it has one.
	ID string
	// Principal is that of renewal.Record.
	Principal string
	// Kubeconfig is published as it is; the other standard keys come from its current context.
	Kubeconfig []byte
	// ExpiresAt is zero for a credential that never expires.
	ExpiresAt time.Time
}

// A Credential describes the credential in the connection secret. It is zero if there is none.
type Credential struct {
	Record      renewal.Record
	Kubeconfig  []byte
	Observation v1alpha1.ConnectionObservation
}

// credentialData is a kubeconfig together with the record of its credential.
type credentialData struct {
	record     renewal.Record
	kubeconfig []byte
	// unreported is why the credential was issued, until an event has said so.
	unreported string
}

// Publish writes the standard keys for a kubeconfig that the provider copies and does not renew. It does nothing unless Enabled.
func (p *Publisher) Publish(ctx context.Context, data []byte, extra map[string][]byte) (v1alpha1.ConnectionObservation, error) {
	config, err := p.load(data)
	if err != nil {
		return v1alpha1.ConnectionObservation{}, err
	}
	if err := p.Write(ctx, secretData(data, config, extra), nil); err != nil {
		return v1alpha1.ConnectionObservation{}, err
	}
	p.latest, p.accepted = nil, Credential{}
	expiry, _ := config.Expiry()
	return p.observe(config, renewal.Record{ExpiresAt: expiry}), nil
}

// Published returns the credential in the connection secret without renewing it. Use it when the issuer cannot be reached.
func (p *Publisher) Published(ctx context.Context) (Credential, error) {
	secret, err := p.Read(ctx)
	stored := credentialIn(secret)
	if stored == nil {
		return Credential{}, err
	}
	config, err := p.load(stored.kubeconfig)
	if err != nil {
		return Credential{}, err
	}
	return Credential{stored.record, stored.kubeconfig, p.observe(config, stored.record)}, nil
}

// EnsureCredential makes sure that the connection secret holds a valid credential, and requeues the resource in time to
// renew it. It mints nothing unless Enabled or Needed. If a renewal fails, it also returns the credential that is still in use.
func (p *Publisher) EnsureCredential(ctx context.Context, request Request) (Credential, error) {
	if !p.Enabled() && !request.Needed {
		return p.Published(ctx)
	}
	current, err := p.Read(ctx)
	if err != nil && p.Enabled() {
		return Credential{}, err
	}
	// If two replicas mint at once, the first to publish wins, and the other drops its credential even if that is newer.
	if stored := credentialIn(current); stored != nil && (p.latest == nil || stored.record.IssuedAt.After(p.lastPublished)) {
		p.latest, p.lastPublished = stored, stored.record.IssuedAt
	}
	credential, err := p.renew(ctx, current, request)
	if err != nil {
		credential = p.InUse(ctx)
	}
	return credential, err
}

// InUse returns the published credential or, without one, the last that EnsureCredential has returned. It is zero if there is neither.
func (p *Publisher) InUse(ctx context.Context) Credential {
	if published, _ := p.Published(ctx); published.Kubeconfig != nil {
		return published
	}
	if config, err := p.parsed.load(p.accepted.Kubeconfig); err == nil {
		p.reader.Redact(config.Secrets()...)
	}
	return p.accepted
}

// Republish writes a credential from InUse, in case the connection secret has lost it while no new one can be had.
func (p *Publisher) Republish(ctx context.Context, credential Credential) error {
	config, err := p.load(credential.Kubeconfig)
	if err != nil {
		return err
	}
	return p.Write(ctx, secretData(credential.Kubeconfig, config, nil), map[string]string{renewal.Annotation: credential.Record.String()})
}

// LastIssued is InUse, but also looks in the Secrets that the resource wrote under an earlier name.
// As a last resort it returns the connection secret's kubeconfig with no Record.
func (p *Publisher) LastIssued(ctx context.Context) Credential {
	last := p.InUse(ctx)
	if last.Kubeconfig != nil {
		return last
	}
	if secret, _ := p.Read(ctx); secret != nil {
		last.Kubeconfig = secret.Data[clusterref.KubeconfigKey]
	}
	secrets, _ := p.reader.SecretsOwnedBy(ctx, p.scope.Mark().ID())
	for _, secret := range secrets {
		if stored := credentialIn(secret); stored != nil && whyForeign(secret, p.scope.Mark()) == "" && stored.record.IssuedAt.After(last.Record.IssuedAt) {
			last = Credential{Record: stored.record, Kubeconfig: stored.kubeconfig}
		}
	}
	return last
}

// renew mints a credential if one is needed, and then writes the latest one to the Secret, unless that has changed meanwhile.
func (p *Publisher) renew(ctx context.Context, current *corev1.Secret, request Request) (Credential, error) {
	reason, err := p.renewalReason(ctx, request)
	if err != nil {
		return Credential{}, err
	}
	if reason != "" {
		if err := p.issue(ctx, request); err != nil {
			return Credential{}, err
		}
		p.latest.unreported = reason
	}
	if err := p.rewrite(request); err != nil {
		return Credential{}, err
	}
	record := p.latest.record
	if at := record.RenewAt(); !at.IsZero() {
		p.scope.RequeueWithin(time.Until(at))
	}
	if err := p.verify(ctx, current, request); err != nil {
		return Credential{}, err
	}
	if reason, p.latest.unreported = p.latest.unreported, ""; reason != "" {
		p.scope.Event("IssuedCredential", "Issued a credential: "+reason)
	}
	config, err := p.load(p.latest.kubeconfig)
	if err != nil {
		return Credential{}, err
	}
	if p.Enabled() {
		if err := p.replace(ctx, current, secretData(p.latest.kubeconfig, config, request.Extra), map[string]string{renewal.Annotation: record.String()}); err != nil {
			return Credential{}, err
		}
		p.lastPublished = record.IssuedAt
	}
	credential := Credential{record, p.latest.kubeconfig, p.observe(config, record)}
	if request.Needed {
		p.accepted = credential
	}
	return credential, nil
}

func (p *Publisher) verify(ctx context.Context, current *corev1.Secret, request Request) error {
	inUse := p.accepted.Record
	if stored := credentialIn(current); stored != nil && p.Enabled() {
		inUse = stored.record
	}
	latest := p.latest.record
	if request.Verify == nil || inUse.IssuedAt.Equal(latest.IssuedAt) {
		return nil
	}
	err := request.Verify(ctx, Credential{Record: latest, Kubeconfig: p.latest.kubeconfig})
	if remote.IsUnreachable(err) && inUse.RequestDigest == latest.RequestDigest {
		return nil
	}
	return err
}

// renewalReason says why a new credential is needed, or returns "" if none is.
func (p *Publisher) renewalReason(ctx context.Context, request Request) (string, error) {
	if p.latest == nil {
		return "the connection secret held none", nil
	}
	if reason := p.latest.record.RenewalReason(time.Now(), request.RequestDigest); reason != "" || request.Revoked == nil {
		return reason, nil
	}
	revoked, err := request.Revoked(ctx, Credential{Record: p.latest.record, Kubeconfig: p.latest.kubeconfig})
	if err != nil || !revoked {
		return "", err
	}
	return "the last one was revoked", nil
}

func (p *Publisher) issue(ctx context.Context, request Request) error {
	granted, err := request.Issue(ctx)
	if err != nil {
		return errors.Wrap(err, "cannot get a credential")
	}
	p.latest = &credentialData{kubeconfig: granted.Kubeconfig, record: renewal.Record{
		ID: granted.ID, Principal: granted.Principal, RequestDigest: request.RequestDigest, KubeconfigDigest: renewal.Digest(string(granted.Kubeconfig)),
		IssuedAt: time.Now().UTC(), ExpiresAt: granted.ExpiresAt.UTC(),
	}}
	return nil
}

func (p *Publisher) rewrite(request Request) error {
	if request.Rewrite == nil {
		return nil
	}
	config, err := p.load(p.latest.kubeconfig)
	if err != nil {
		return err
	}
	data, err := request.Rewrite(config)
	if err == nil {
		p.latest.kubeconfig, p.latest.record.KubeconfigDigest = data, renewal.Digest(string(data))
	}
	return err
}

// credentialIn returns a connection secret's credential, or nil if it has none or its kubeconfig no longer matches the record.
func credentialIn(secret *corev1.Secret) *credentialData {
	if secret == nil {
		return nil
	}
	data := secret.Data[clusterref.KubeconfigKey]
	if record, ok := renewal.RecordOf(secret.Annotations, data); ok {
		return &credentialData{record: record, kubeconfig: data}
	}
	return nil
}

// load parses a kubeconfig, and redacts its credentials from this reconcile's messages.
func (p *Publisher) load(data []byte) (*kubeconfig.Config, error) {
	config, err := p.parsed.load(data)
	if err != nil {
		return nil, condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot publish the cluster's kubeconfig: %w", err)
	}
	p.reader.Redact(config.Secrets()...)
	return config, nil
}

// observe returns the connection's status fields, and updates the credential's metrics. The record of a copied credential has only its expiry.
func (p *Publisher) observe(config *kubeconfig.Config, record renewal.Record) v1alpha1.ConnectionObservation {
	var renewAt time.Time
	if !record.IssuedAt.IsZero() {
		renewAt = record.RenewAt()
	}
	p.setTimestamp(metrics.CredentialExpiry, record.ExpiresAt)
	p.setTimestamp(metrics.CredentialRenewal, renewAt)
	observation := v1alpha1.ConnectionObservation{Endpoint: config.Parts().Server}
	if !record.ExpiresAt.IsZero() {
		observation.CredentialExpiresAt = &metav1.Time{Time: record.ExpiresAt}
	}
	return observation
}

func (p *Publisher) setTimestamp(gauge *prometheus.GaugeVec, at time.Time) {
	if mark := p.scope.Mark(); at.IsZero() {
		gauge.DeleteLabelValues(mark.Kind, mark.Namespace, mark.Name)
	} else {
		gauge.WithLabelValues(mark.Kind, mark.Namespace, mark.Name).Set(float64(at.Unix()))
	}
}

// secretData returns the keys of a connection secret. Every standard key is present, even if it is empty.
func secretData(data []byte, config *kubeconfig.Config, extra map[string][]byte) map[string][]byte {
	parts := config.Parts()
	keys := map[string][]byte{
		clusterref.KubeconfigKey: data,
		"endpoint":               []byte(parts.Server),
		"clusterCA":              append([]byte{}, parts.CA...),
		"token":                  []byte(parts.Token),
		"clientCert":             append([]byte{}, parts.ClientCert...),
		"clientKey":              append([]byte{}, parts.ClientKey...),
		"username":               []byte(parts.Username),
		"password":               []byte(parts.Password),
	}
	maps.Copy(keys, extra)
	return keys
}
