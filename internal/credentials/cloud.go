package credentials

import (
	"cmp"
	"context"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/cloudtoken"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const defaultGoogleKey = "key.json"

// A CloudIdentity is a config's identity for one cloud.
type CloudIdentity struct {
	cloudtoken.Identity

	// Digest changes with the credentials.
	Digest string
}

// Cloud returns the config's identity for a cloud, and redacts its secrets from messages.
// It needs a trusted namespace, because whoever names a cluster's address gets the identity's token.
func (c *Config) Cloud(ctx context.Context, cloud kubeconfig.Cloud) (CloudIdentity, error) {
	if err := c.RequireTrust("use a cloud identity"); err != nil {
		return CloudIdentity{}, err
	}
	var (
		identity cloudtoken.Identity
		secret   *cloudSecret
	)
	switch spec := c.spec; {
	case cloud == kubeconfig.AWS && spec.AWS != nil:
		secret = &cloudSecret{config: c, credentials: spec.AWS.Credentials}
		identity = cloudtoken.AWS{
			Injected: secret.injected(), AccessKeyID: secret.required(ctx, "accessKeyID"), SecretAccessKey: secret.required(ctx, "secretAccessKey"),
			SessionToken: secret.optional(ctx, "sessionToken"), Role: cloudtoken.Role{ARN: spec.AWS.RoleARN, ExternalID: spec.AWS.ExternalID},
			Namespace: c.namespace, Shared: !c.namespaced,
		}
	case cloud == kubeconfig.GCP && spec.GCP != nil:
		secret = &cloudSecret{config: c, credentials: spec.GCP.Credentials}
		identity = secret.google(ctx)
	case cloud == kubeconfig.Azure && spec.Azure != nil:
		secret = &cloudSecret{config: c, credentials: spec.Azure.Credentials}
		identity = cloudtoken.Azure{
			Injected: secret.injected(), TenantID: secret.required(ctx, "tenantID"), ClientID: secret.required(ctx, "clientID"),
			ClientSecret: secret.required(ctx, "clientSecret"), Environment: spec.Azure.Environment,
		}
	default:
		return CloudIdentity{}, c.missingField(strings.ToLower(string(cloud)))
	}
	c.reader.Redact(identity.Secrets()...)
	return CloudIdentity{identity, renewal.Digest(secret.values...)}, secret.err
}

// A cloudSecret reads the keys of an identity's Secret, and keeps the first error. Every key is empty for the pod's identity.
type cloudSecret struct {
	config      *Config
	credentials v1alpha1.CloudCredentials
	// values are those that were read.
	values []string
	err    error
}

func (s *cloudSecret) injected() bool {
	return s.credentials.Source == xpv2.CredentialsSourceInjectedIdentity
}

func (s *cloudSecret) read(ctx context.Context, key string) string {
	ref := s.credentials.SecretRef
	if ref == nil {
		s.err = s.config.missingField("*.credentials.secretRef")
		return ""
	}
	data, err := s.config.reader.SecretKey(ctx, ref.Namespace, ref.Name, key)
	if err != nil {
		s.err = errors.Wrap(err, s.config.description)
		return ""
	}
	text, err := textenc.Decode(data)
	if err != nil || len(text) > maxTokenBytes {
		s.refuse(key, errors.Errorf("is not a text of at most %d KiB", maxTokenBytes>>10))
		return ""
	}
	value := strings.TrimSpace(string(text))
	s.values = append(s.values, value)
	return value
}

func (s *cloudSecret) refuse(key string, why error) {
	ref := s.credentials.SecretRef
	s.err = cmp.Or(s.err, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: key %q of Secret %s/%s %w", s.config, key, ref.Namespace, ref.Name, why))
}

func (s *cloudSecret) required(ctx context.Context, key string) string {
	if s.injected() || s.err != nil {
		return ""
	}
	value := s.read(ctx, key)
	if value == "" && s.err == nil {
		s.refuse(key, errors.New("is empty"))
	}
	return value
}

func (s *cloudSecret) optional(ctx context.Context, key string) string {
	if s.injected() || s.err != nil {
		return ""
	}
	value := s.read(ctx, key)
	if errors.Is(s.err, inputs.ErrMissing) {
		s.err = nil
	}
	return value
}

func (s *cloudSecret) google(ctx context.Context) cloudtoken.Google {
	if s.injected() {
		return cloudtoken.InjectedGoogle()
	}
	key := defaultGoogleKey
	if ref := s.credentials.SecretRef; ref != nil {
		key = cmp.Or(ref.Key, key)
	}
	identity, err := cloudtoken.ParseGoogleKey([]byte(s.required(ctx, key)))
	if err != nil && s.err == nil {
		s.refuse(key, err)
	}
	return identity
}
