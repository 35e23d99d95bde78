package connectionsecret

import (
	"context"
	"maps"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/metrics"
)

// AnnotationCredential holds, on a connection secret, the renewal.Record of its credential.
const AnnotationCredential = v1alpha1.Group + "/credential"

// A Request says how to get a credential, and when the one at hand no longer does.
type Request struct {
	// Terms is a renewal.Digest of what is asked for, and of the cluster's identity, CA and address.
	Terms string
	// Revoked, if set, asks the issuer about a credential that is otherwise still good.
	Revoked func(ctx context.Context, record renewal.Record) (bool, error)
	// Issue mints a credential.
	Issue func(ctx context.Context) (Issued, error)
	// Rewrite, if set, builds the kubeconfig around the credential at hand, so that its other contents can change without a new one.
	Rewrite func(held *kubeconfig.Config) ([]byte, error)
	// Extra are keys to publish beside the standard ones.
	Extra map[string][]byte
}

// Issued is what an issuer granted.
type Issued struct {
	// ID is the issuer's name for the credential, where it has one.
	ID string
	// Kubeconfig is published as it is; its current context gives the other keys.
	Kubeconfig []byte
	// ExpiresAt is zero for a credential that lasts.
	ExpiresAt time.Time
}

// A Credential is what the connection secret holds. It is zero if there is none.
type Credential struct {
	Record      renewal.Record
	Observation v1alpha1.ConnectionObservation
}

type issued struct {
	record     renewal.Record
	kubeconfig []byte
}

// Publish writes the standard keys for a kubeconfig that someone else renews. It does nothing unless Wanted.
func (p *Publisher) Publish(ctx context.Context, data []byte, extra map[string][]byte) (v1alpha1.ConnectionObservation, error) {
	config, err := p.load(data)
	if err != nil {
		return v1alpha1.ConnectionObservation{}, err
	}
	if err := p.Write(ctx, details(data, config, extra), nil); err != nil {
		return v1alpha1.ConnectionObservation{}, err
	}
	expiry, _ := config.Expiry()
	return p.observe(config, expiry), nil
}

// Published returns the credential in the connection secret without renewing it, for when its issuer cannot be asked.
func (p *Publisher) Published(ctx context.Context) (Credential, error) {
	stored, err := p.stored(ctx)
	if stored == nil {
		return Credential{}, err
	}
	config, err := p.load(stored.kubeconfig)
	if err != nil {
		return Credential{}, err
	}
	return Credential{stored.record, p.observe(config, stored.record.ExpiresAt)}, nil
}

// Keep makes sure that the connection secret holds a good credential, and has the resource looked at
// again in time to renew it. It mints nothing unless Wanted. With an error it returns what is still published.
func (p *Publisher) Keep(ctx context.Context, request Request) (Credential, error) {
	if !p.Wanted() {
		return p.Published(ctx)
	}
	stored, err := p.stored(ctx)
	if err != nil {
		return Credential{}, err
	}
	if stored != nil && (p.held == nil || stored.record.IssuedAt.After(p.held.record.IssuedAt)) {
		p.held = stored
	}
	credential, err := p.renew(ctx, request)
	if err != nil {
		credential, _ = p.Published(ctx)
	}
	return credential, err
}

func (p *Publisher) renew(ctx context.Context, request Request) (Credential, error) {
	why, err := p.due(ctx, request)
	if err != nil {
		return Credential{}, err
	}
	if why != "" {
		if err := p.issue(ctx, request); err != nil {
			return Credential{}, err
		}
		p.scope.Event("IssuedCredential", "Issued a credential: "+why)
	}
	if err := p.rewrite(request); err != nil {
		return Credential{}, err
	}
	record := p.held.record
	config, err := p.load(p.held.kubeconfig)
	if err != nil {
		return Credential{}, err
	}
	if err := p.Write(ctx, details(p.held.kubeconfig, config, request.Extra), map[string]string{AnnotationCredential: record.String()}); err != nil {
		return Credential{}, err
	}
	if at := record.RenewAt(); !at.IsZero() {
		p.scope.RequeueWithin(time.Until(at))
	}
	return Credential{record, p.observe(config, record.ExpiresAt)}, nil
}

func (p *Publisher) due(ctx context.Context, request Request) (string, error) {
	if p.held == nil {
		return "the connection secret held none", nil
	}
	if why := p.held.record.Due(time.Now(), request.Terms); why != "" || request.Revoked == nil {
		return why, nil
	}
	revoked, err := request.Revoked(ctx, p.held.record)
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
	p.held = &issued{kubeconfig: granted.Kubeconfig, record: renewal.Record{
		ID: granted.ID, Terms: request.Terms, Content: renewal.Digest(string(granted.Kubeconfig)),
		IssuedAt: time.Now().UTC(), ExpiresAt: granted.ExpiresAt.UTC(),
	}}
	return nil
}

func (p *Publisher) rewrite(request Request) error {
	if request.Rewrite == nil {
		return nil
	}
	config, err := p.load(p.held.kubeconfig)
	if err != nil {
		return err
	}
	data, err := request.Rewrite(config)
	if err == nil {
		p.held.kubeconfig, p.held.record.Content = data, renewal.Digest(string(data))
	}
	return err
}

// stored returns the connection secret's credential, or nil if it has none that is as it was issued.
func (p *Publisher) stored(ctx context.Context) (*issued, error) {
	secret, err := p.Read(ctx)
	if secret == nil {
		return nil, err
	}
	data := secret.Data[clusterref.KubeconfigKey]
	if record, ok := renewal.Parse(secret.Annotations[AnnotationCredential]); ok && record.Content == renewal.Digest(string(data)) {
		return &issued{record, data}, nil
	}
	return nil, nil //nolint:nilnil // No credential is no error.
}

func (p *Publisher) load(data []byte) (*kubeconfig.Config, error) {
	config, err := kubeconfig.Load(data, kubeconfig.Options{})
	if err != nil {
		return nil, condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot publish the cluster's kubeconfig: %w", err)
	}
	p.reader.Hide(config.Secrets()...)
	return config, nil
}

func (p *Publisher) observe(config *kubeconfig.Config, expiry time.Time) v1alpha1.ConnectionObservation {
	mark := p.scope.Mark()
	observation := v1alpha1.ConnectionObservation{Endpoint: config.Parts().Server}
	if expiry.IsZero() {
		metrics.CredentialExpiry.DeleteLabelValues(mark.Kind, mark.Namespace, mark.Name)
		return observation
	}
	metrics.CredentialExpiry.WithLabelValues(mark.Kind, mark.Namespace, mark.Name).Set(float64(expiry.Unix()))
	observation.CredentialExpiresAt = &metav1.Time{Time: expiry}
	return observation
}

func details(data []byte, config *kubeconfig.Config, extra map[string][]byte) map[string][]byte {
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
