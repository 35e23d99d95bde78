package stack

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

const controllerUser = "system:kube-controller-manager"

// defaultControllers fill a new namespace, aggregate roles, and finish deletions.
var defaultControllers = []string{
	"garbagecollector", "namespace", "serviceaccount", "serviceaccount-token",
	"root-ca-cert-publisher", "clusterrole-aggregation", "pvc-protection", "pv-protection",
}

func (c *Cluster) file(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) writeServerFiles() error {
	ca, frontCA := c.CA(), pki.NewCA("front-proxy")
	serving, front := ca.Server(), frontCA.Client(pki.Year, "front-proxy")
	clientCAs := ca.Cert
	if c.options.ClientCA != nil {
		clientCAs = slices.Concat(clientCAs, c.options.ClientCA())
	}
	return WriteFiles(c.Dir, map[string][]byte{
		"ca.crt":                ca.Cert,
		"client-ca.crt":         clientCAs,
		"tls.crt":               serving.Cert,
		"tls.key":               serving.Key,
		"front-ca.crt":          frontCA.Cert,
		"front.crt":             front.Cert,
		"front.key":             front.Key,
		"token.key":             c.tokenKey,
		"tokens.csv":            []byte(c.adminToken + ",admin,admin,system:masters\n"),
		"audit.yaml":            []byte(auditPolicy),
		"kubeconfig":            c.Kubeconfig(),
		"controller.kubeconfig": c.CertKubeconfig(pki.Year, controllerUser, "system:masters"),
	})
}

func (c *Cluster) apiServerFlags() []string {
	return slices.Concat([]string{
		"--bind-address=" + c.address.Addr().String(),
		"--advertise-address=" + c.address.Addr().String(),
		fmt.Sprint("--secure-port=", c.address.Port()),
		"--endpoint-reconciler-type=none",
		// With this flag, calls to a Service fail because it has no endpoints. Without it, the server would
		// dial a cluster IP, which may belong to something else on this machine's network.
		"--enable-aggregator-routing=true",
		"--etcd-servers=" + c.etcdURL(),
		"--etcd-prefix=" + c.etcdPrefix,
		"--tls-cert-file=" + c.file("tls.crt"),
		"--tls-private-key-file=" + c.file("tls.key"),
		"--client-ca-file=" + c.file("client-ca.crt"),
		"--token-auth-file=" + c.file("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=" + c.URL(),
		"--service-account-key-file=" + c.file("token.key"),
		"--service-account-signing-key-file=" + c.file("token.key"),
		"--requestheader-client-ca-file=" + c.file("front-ca.crt"),
		"--requestheader-allowed-names=front-proxy",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + c.file("front.crt"),
		"--proxy-client-key-file=" + c.file("front.key"),
		"--audit-policy-file=" + c.file("audit.yaml"),
		"--audit-log-path=" + c.audit.path,
		"--audit-log-maxsize=100000", // In megabytes: never rotate.
		"--allow-privileged=true",
		"--profiling=false",
	}, c.stack.options.APIServerFlags, c.options.APIServerFlags)
}

// DefaultServerEnv returns the environment of a server without Options.ServerEnv. A higher GOGC uses more memory, but
// saves the garbage collection that otherwise takes most of their CPU time at start-up.
func DefaultServerEnv() []string { return []string{"GOGC=200"} }

// SharedMachine returns the options for when many servers share the cores. A server on one thread wastes no CPU time
// on spinning, and a larger heap is collected less often. API Priority and Fairness is a third of a server's start.
func SharedMachine() Options {
	return Options{ServerEnv: []string{"GOMAXPROCS=1", "GOGC=400", "GOMEMLIMIT=1GiB"}, APIServerFlags: []string{"--enable-priority-and-fairness=false"}}
}

// ServerEnv returns the environment of this stack's Kubernetes and Gardener servers.
func (s *Stack) ServerEnv() []string { return append(DefaultServerEnv(), s.options.ServerEnv...) }

func (c *Cluster) startAPIServer(ctx context.Context) error {
	path, err := tools.Path(ctx, "kube-apiserver")
	if err != nil {
		return err
	}
	if err := c.writeServerFiles(); err != nil {
		return err
	}
	admin, err := rest.HTTPClientFor(c.Config())
	if err != nil {
		return errors.Wrap(err, "cannot build a client")
	}
	c.apiServer, err = c.stack.Start(process.Spec{Path: path, Args: c.apiServerFlags(), Env: c.stack.ServerEnv(), Log: c.file("kube-apiserver.log")})
	if err != nil {
		return err
	}
	return c.apiServer.Await(ctx, func(ctx context.Context) error {
		if err := process.AnswersOK(admin, c.URL()+"/readyz")(ctx); err != nil {
			return err
		}
		// The API server creates the system namespaces in the background, and this one last.
		return c.Client().Get(ctx, client.ObjectKey{Name: corev1.NamespaceDefault}, &corev1.Namespace{})
	})
}

func (c *Cluster) startControllers(ctx context.Context) error {
	path, err := tools.Path(ctx, "kube-controller-manager")
	if err != nil {
		return err
	}
	args := append([]string{
		"--kubeconfig=" + c.file("controller.kubeconfig"),
		"--controllers=" + strings.Join(slices.Concat(defaultControllers, c.options.Controllers), ","),
		"--service-account-private-key-file=" + c.file("token.key"),
		"--root-ca-file=" + c.file("ca.crt"),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
	}, c.options.ControllerFlags...)
	c.controllers, err = c.stack.Start(process.Spec{Path: path, Args: args, Env: c.stack.ServerEnv(), Log: c.file("kube-controller-manager.log")})
	if err != nil {
		return err
	}
	return c.controllers.Await(ctx, func(ctx context.Context) error {
		return c.Client().Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceDefault, Name: "default"}, &corev1.ServiceAccount{})
	})
}
