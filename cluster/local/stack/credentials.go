package stack

import (
	"context"
	"time"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
)

// UserAgent is the user agent and the field manager of the stack's own requests.
const UserAgent = "local-stack"

// An identity holds everything that changes when a cluster's CA is rotated.
type identity struct {
	ca     *pki.CA
	admin  pki.Pair
	config *rest.Config
	client client.WithWatch
}

func (c *Cluster) newIdentity() error {
	id := &identity{ca: pki.NewCA(c.Name)}
	id.admin = id.ca.Client(pki.Year, "admin", "system:masters")
	id.config = &rest.Config{
		Host:            c.URL(),
		TLSClientConfig: rest.TLSClientConfig{CAData: id.ca.Cert, CertData: id.admin.Cert, KeyData: id.admin.Key},
		UserAgent:       UserAgent,
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	admin, err := client.NewWithWatch(id.config, client.Options{})
	if err != nil {
		return errors.Wrap(err, "cannot build a client")
	}
	id.client = guardedClient{admin}
	c.identity.Store(id)
	return nil
}

// CA returns the CA that signs the server's and the clients' certificates.
func (c *Cluster) CA() *pki.CA { return c.identity.Load().ca }

// Config returns an administrator's configuration, without a rate limit.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.identity.Load().config) }

// Client returns an administrator's client, with client-go's global scheme. To watch, use ListAndWatch.
func (c *Cluster) Client() client.WithWatch { return c.identity.Load().client }

// Kubeconfig returns an administrator's kubeconfig with a client certificate.
func (c *Cluster) Kubeconfig() []byte {
	admin := c.identity.Load().admin
	return c.kubeconfig(clientcmdv1.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}, "")
}

// KubeconfigPath returns a file that holds Kubeconfig once the cluster has started.
func (c *Cluster) KubeconfigPath() string { return c.file("kubeconfig") }

// AdminToken returns an administrator's bearer token.
func (c *Cluster) AdminToken() string { return c.adminToken }

// TokenKubeconfig returns a kubeconfig for this cluster with the given token.
func (c *Cluster) TokenKubeconfig(token string) []byte {
	return c.kubeconfig(clientcmdv1.AuthInfo{Token: token}, "")
}

// CertKubeconfig returns a kubeconfig with a new client certificate. The group system:masters makes
// the user an administrator. A negative lifetime gives an expired certificate.
func (c *Cluster) CertKubeconfig(lifetime time.Duration, user string, groups ...string) []byte {
	pair := c.CA().Client(lifetime, user, groups...)
	return c.kubeconfig(clientcmdv1.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}, "")
}

// ServiceAccountToken returns a new token of a service account, and creates the account
// if it is missing. Kubernetes requires a lifetime of at least ten minutes.
func (c *Cluster) ServiceAccountToken(ctx context.Context, namespace, name string, lifetime time.Duration) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := c.Client().Create(ctx, account); client.IgnoreAlreadyExists(err) != nil {
		return "", errors.Wrapf(err, "cannot create service account %s", name)
	}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))},
	}
	err := c.Client().SubResource("token").Create(ctx, account, request)
	return request.Status.Token, errors.Wrapf(err, "cannot get a token for service account %s", name)
}

// ServiceAccountKubeconfig returns a kubeconfig with a new token of a service account, and creates
// the account if it is missing. The kubeconfig's context has the account's namespace.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) ([]byte, error) {
	token, err := c.ServiceAccountToken(ctx, namespace, name, pki.Year)
	if err != nil {
		return nil, err
	}
	return c.kubeconfig(clientcmdv1.AuthInfo{Token: token}, namespace), nil
}

// Can returns an error unless RBAC lets a user do something.
func (c *Cluster) Can(ctx context.Context, user string, what authorizationv1.ResourceAttributes) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &what}}
	if err := c.Client().Create(ctx, review); err != nil || review.Status.Allowed {
		return errors.Wrap(err, "cannot review access")
	}
	return errors.Errorf("%s may not %s %s", user, what.Verb, what.Resource)
}

func (c *Cluster) kubeconfig(user clientcmdv1.AuthInfo, namespace string) []byte {
	data, err := yaml.Marshal(clientcmdv1.Config{
		APIVersion:     "v1",
		Kind:           "Config",
		CurrentContext: c.Name,
		Clusters:       []clientcmdv1.NamedCluster{{Name: c.Name, Cluster: clientcmdv1.Cluster{Server: c.URL(), CertificateAuthorityData: c.CA().Cert}}},
		AuthInfos:      []clientcmdv1.NamedAuthInfo{{Name: c.Name, AuthInfo: user}},
		Contexts:       []clientcmdv1.NamedContext{{Name: c.Name, Context: clientcmdv1.Context{Cluster: c.Name, AuthInfo: c.Name, Namespace: namespace}}},
	})
	if err != nil {
		panic(err) // Strings and bytes always encode.
	}
	return data
}
