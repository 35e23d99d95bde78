package garden

import (
	"context"
	"fmt"
	"sync/atomic"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A shootCluster is the control plane that a seed would run for one Shoot.
type shootCluster struct {
	shoot    types.UID
	cluster  *stack.Cluster
	clientCA atomic.Pointer[pki.CA]
	rotated  *metav1.Time
}

// shootRoles give Gardener's groups their access to a Shoot's cluster.
const shootRoles = `
kind: ClusterRoleBinding
metadata: {name: "gardener.cloud:admins"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: "gardener.cloud:project:admins"}, {kind: Group, name: "gardener.cloud:system:admins"}]
---
kind: ClusterRoleBinding
metadata: {name: "gardener.cloud:viewers"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: Group, name: "gardener.cloud:project:viewers"}, {kind: Group, name: "gardener.cloud:system:viewers"}]
`

// authoritiesText holds the CAs from which gardener-apiserver issues a Shoot's kubeconfigs.
const authoritiesText = `
apiVersion: core.gardener.cloud/v1beta1
kind: InternalSecret
metadata: {name: %[1]s.ca-client, labels: {gardener.cloud/role: ca-client}}
stringData: {ca.crt: %[2]q, ca.key: %[3]q}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: %[1]s.ca-cluster, labels: {gardener.cloud/role: ca-cluster}}
data: {ca.crt: %[4]q}
`

// clusterOf returns the Shoot's cluster. A new Shoot of the same name gets a new cluster, which is not started yet.
func (s *Simulation) clusterOf(shoot *gardener.Shoot) (*shootCluster, error) {
	if b := s.shootCluster.Load(); b != nil && b.shoot == shoot.UID {
		return b, nil
	}
	b := &shootCluster{shoot: shoot.UID}
	b.clientCA.Store(pki.NewRSACA("client"))
	var err error
	b.cluster, err = s.gardenlet.garden.stack.NewCluster(stack.ClusterOptions{
		Name:        shoot.Name,
		Controllers: s.gardenlet.garden.options.Controllers,
		ClientCA:    func() []byte { return b.clientCA.Load().Cert },
		Prepare:     func(ctx context.Context, c *stack.Cluster) error { return c.Apply(ctx, "", shootRoles) },
	})
	if err != nil {
		return nil, err
	}
	s.shootCluster.Store(b)
	return b, nil
}

// applyCluster starts or stops the Shoot's cluster as its spec and the test
// ask, publishes its CAs, and updates the status in shoot.
func (s *Simulation) applyCluster(ctx context.Context, shoot *gardener.Shoot) error {
	b, err := s.clusterOf(shoot)
	if err != nil {
		return err
	}
	if s.script.rotateCA {
		b.cluster.Stop()
		b.clientCA.Store(pki.NewRSACA("client"))
		if err := b.cluster.RotateCA(ctx); err != nil {
			return err
		}
		s.script.rotateCA, b.rotated = false, new(metav1.Now())
	}
	if err := s.gardenlet.garden.Apply(ctx, shoot.Namespace, b.authorities(shoot)); err != nil {
		return err
	}
	hibernated := shoot.Spec.Hibernation != nil && shoot.Spec.Hibernation.Enabled != nil && *shoot.Spec.Hibernation.Enabled
	b.setStatus(&shoot.Status, hibernated)
	if hibernated || !s.script.apiServer {
		b.cluster.Stop()
		return nil
	}
	// A start can take minutes on a busy machine. A test that gives up meanwhile should show what it waited for.
	subject := "the API server of Shoot " + s.key.String()
	gardenletLog.Report(subject, errors.New("it is still starting"))
	defer gardenletLog.Report(subject, nil)
	return b.cluster.Start(ctx)
}

func (b *shootCluster) authorities(shoot *gardener.Shoot) string {
	clientCA := b.clientCA.Load()
	return fmt.Sprintf(authoritiesText, shoot.Name, clientCA.Cert, clientCA.Key, b.cluster.CA().Cert)
}

func (b *shootCluster) setStatus(status *gardener.ShootStatus, hibernated bool) {
	status.IsHibernated = hibernated
	status.AdvertisedAddresses = []gardener.ShootAdvertisedAddress{{Name: "external", URL: b.cluster.URL()}}
	if b.rotated != nil {
		status.Credentials = &gardener.ShootCredentials{Rotation: &gardener.ShootCredentialsRotation{
			CertificateAuthorities: &gardener.CARotation{
				Phase: gardener.RotationCompleted, LastInitiationTime: b.rotated, LastCompletionTime: b.rotated,
			},
		}}
	}
}

// deleteCluster stops the Shoot's cluster and deletes its published CAs.
func (s *Simulation) deleteCluster(ctx context.Context, shoot *gardener.Shoot) error {
	b := s.shootCluster.Load()
	if b == nil {
		return nil
	}
	b.cluster.Stop()
	objects, err := stack.Parse(b.authorities(shoot))
	if err != nil {
		return err
	}
	for _, o := range objects {
		o.SetNamespace(shoot.Namespace)
		if err := s.gardenlet.client.Delete(ctx, o); client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot delete %s", o.GetName())
		}
	}
	s.shootCluster.Store(nil)
	return nil
}
