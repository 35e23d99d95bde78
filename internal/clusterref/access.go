package clusterref

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A kubeconfigSource is a kubeconfig, and where it comes from.
type kubeconfigSource struct {
	data []byte
	// name identifies the connection, and described says in errors where the kubeconfig is.
	name, described string
	// principal is asked whom an opaque token authenticates. It returns "" if that is unknown.
	principal func() string
}

// recordedPrincipal returns whom the provider has issued a Secret's kubeconfig for, or "" if someone else wrote it.
func (r *Resolver) recordedPrincipal(ctx context.Context, namespace, name string, data []byte) string {
	secret, err := r.Secret(ctx, namespace, name)
	if err != nil {
		return ""
	}
	record, _ := renewal.RecordOf(secret.Annotations, data)
	return record.Principal
}

// load parses a kubeconfig into target, and has its credentials redacted from messages.
func (r *Resolver) load(target *Target, source kubeconfigSource, options kubeconfig.Options) error {
	config, err := r.kubeconfigs.load(r.Reader.Namespace(), source.data, options)
	if errors.Is(err, errTooManyContexts) {
		return condition.Failf(v1alpha1.ReasonLimitExceeded, "cannot use the kubeconfig in %s: %w", source.described, err)
	}
	if err != nil {
		return invalidKubeconfig(source.described, err)
	}
	r.Redact(config.Secrets()...)
	name, described, principal := source.name, source.described, config.Principal()
	if options.Context != "" {
		name += " context " + options.Context
	}
	if options.Server != "" {
		name += " server " + options.Server
	}
	if principal == "" {
		principal = cmp.Or(source.principal(), config.Fingerprint())
	}
	target.Kubeconfig = config
	target.Access = remote.Access{
		Source: name, Fingerprint: config.EndpointFingerprint() + " as " + principal, Credential: config.Fingerprint(),
		REST: func() (*rest.Config, error) {
			settings, err := config.REST()
			if err != nil {
				return nil, invalidKubeconfig(described, err)
			}
			return settings, nil
		},
	}
	return nil
}

func invalidKubeconfig(described string, err error) error {
	var cure string
	if plugin := (*kubeconfig.PluginError)(nil); errors.As(err, &plugin) {
		cure = "; or let the provider get the token: add `identity: {type: " + string(plugin.Cloud) + "}` to spec.forProvider of an ExternalCluster with this secretRef, " +
			"and `" + strings.ToLower(string(plugin.Cloud)) + ": {credentials: {secretRef: {name: ..., namespace: ...}}}` and `trustedNamespaces: [<its namespace>]` " +
			"to the spec of its ClusterProviderConfig; a ProviderConfig takes only the Secret's name"
	}
	return condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot use the kubeconfig in %s: %w%s", described, err, cure)
}

// RouteThrough makes a target use a dialer that depends on another target's credential.
func (t *Target) RouteThrough(via Target, dial remote.DialFunc) {
	t.Access.Dial = dial
	t.Access.Fingerprint += " through " + via.Access.Source + " " + via.Access.Fingerprint
	t.Access.Credential += " through " + via.Access.Credential
}
