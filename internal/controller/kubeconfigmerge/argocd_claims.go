package kubeconfigmerge

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// claims map each server and each cluster name to the Secret that has it. Argo CD needs both to be unique.
type claims struct{ servers, names map[string]*corev1.Secret }

func (r *registry) foreignClaims() claims {
	c := claims{map[string]*corev1.Secret{}, map[string]*corev1.Secret{}}
	for _, secret := range r.foreign {
		c.servers[serverOf(secret)], c.names[string(secret.Data[argocd.KeyName])] = secret, secret
	}
	return c
}

// claim reserves a Secret's server and cluster name. It fails if another Secret has either.
func (c claims) claim(secret *corev1.Secret) error {
	server, name := serverOf(secret), string(secret.Data[argocd.KeyName])
	if other, taken := c.servers[server]; taken {
		return condition.Failf(v1alpha1.ReasonSourceClash, "Argo CD already has the server %s, in %s: remove that Secret or this source", server, describeSecret(other))
	}
	if other, taken := c.names[name]; taken {
		return condition.Failf(v1alpha1.ReasonSourceClash, "Argo CD already has a cluster named %q, in %s: give this source another name", name, describeSecret(other))
	}
	c.servers[server], c.names[name] = secret, secret
	return nil
}

func serverOf(secret *corev1.Secret) string {
	return argocd.CanonicalServer(string(secret.Data[argocd.KeyServer]))
}

// describeSecret names a Secret, and its owner if it has an owner mark.
func describeSecret(secret *corev1.Secret) string {
	text := "Secret " + secret.Namespace + "/" + secret.Name
	if mark, ok := ownership.ParseMark(secret.Annotations[ownership.AnnotationOwner]); ok {
		text += " of " + mark.Kind + " " + mark.Namespace + "/" + mark.Name
	}
	return text
}
