package identities

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/cloud"
)

const byRef = "ref: {kind: ExternalCluster, name: prod}"

// registerEKS registers prod with a role, as an administrator, whose sessions last as long as given.
func (f *fixture) registerEKS(life time.Duration, more string) *cloud.Principal {
	f.t.Helper()
	user, credentials := f.awsUser()
	role := f.awsRole("admin", cloud.Settings{Trusts: user, Life: life})
	f.makeAdmin(role.Name)
	f.configure("argoCD: {namespace: " + f.Namespace + "}, aws: {roleARN: '" + role.Name + "', " + credentials + "}")
	f.register(eksExec(), "identity: {type: AWS}, "+more)
	f.wantUser(role.Name)
	return role
}

// See https://github.com/kubernetes-sigs/aws-iam-authenticator/issues/401.
// See https://github.com/hashicorp/terraform-provider-aws/issues/46633.
func TestATokenIsReplacedBeforeItsSessionEndsAndNothingElseNotices(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.registerEKS(12*time.Second, "")
	if life := f.lifeLeft(); life > 12*time.Second {
		t.Errorf("The token claims %s, which is more than its session", life)
	}
	f.Applyf(`{kind: KubeconfigMerge, metadata: {name: fleet}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s},
  writeConnectionSecretToRef: {name: fleet}, forProvider: {argoCD: {}, sources: [{%s}]}}}`, f.Namespace, byRef)
	f.WaitReady("KubeconfigMerge", "fleet")
	conditions := func() string {
		return f.Get(kind, "prod").Str("status.conditions") + f.Get("KubeconfigMerge", "fleet").Str("status.conditions")
	}
	before := conditions()
	f.WantQuietRotations(f.target, byRef, "prod", nil)
	f.expect("the conditions", before, conditions())

	t.Log("The first token is long dead, and the merge and Argo CD have the latest")
	framework.Eventually(t, func() error {
		token, outputs := string(f.Secret("prod")["token"]), 0
		for _, name := range f.Names("Secret") {
			if data := f.Secret(name); name != "prod" && strings.Contains(string(data["kubeconfig"])+string(data["config"]), token) {
				outputs++
			}
		}
		if outputs != 2 {
			return errors.New("an output has another token")
		}
		return nil
	})
	f.KubectlWith(f.Secret("fleet")["kubeconfig"], "get", "namespaces")
}

func TestTheOtherCloudsRotateQuietlyToo(t *testing.T) {
	t.Parallel()
	short := cloud.Settings{Life: 10 * time.Second}
	t.Run("GCP", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t)
		account, credentials := f.googleAccount(short, nil)
		f.makeAdmin(account.Name)
		f.configure("gcp: {" + credentials + "}")
		f.register(gkeExec(), "identity: {type: GCP}")
		f.WaitReady(kind, "prod")
		f.WantQuietRotations(f.target, "secretRef: {name: prod}", "prod", nil)
	})
	t.Run("Azure", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t)
		application, credentials := f.azureApplication(short)
		f.makeAdmin(cloud.ObjectID(application.Name))
		f.configure("azure: {" + credentials + "}")
		f.register(aksExec(), "identity: {type: Azure}")
		f.WaitReady(kind, "prod")
		f.WantQuietRotations(f.target, byRef, "prod", nil)
	})
}

func TestNewKeysOfTheSameUserRotateQuietly(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	user, credentials := f.awsUser()
	f.makeAdmin(user)
	f.configure("aws: {" + credentials + "}")
	f.register(eksExec(), "identity: {type: AWS}")
	f.WaitReady(kind, "prod")
	f.WantQuietRotations(f.target, byRef, "prod", func() { f.awsUser() })
}

func TestARenewalThatTheClusterRefusesIsNotPublished(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	application, credentials := f.azureApplication(cloud.Settings{Life: 20 * time.Second})
	f.configure("azure: {" + credentials + "}")
	proxy := f.target.Proxy()
	f.register(aksExec(), "identity: {type: Azure}")
	f.PutSecret("source", "kubeconfig", proxy.Kubeconfig)
	f.WaitField(kind, "prod", "status.atProvider.endpoint", proxy.URL)
	published := f.Secret("prod")
	refusals := proxy.Inject(faultproxy.Match{When: func(r *http.Request) bool {
		return r.Header.Get("Authorization") != "Bearer "+string(published["token"])
	}}, faultproxy.Answer(http.StatusUnauthorized))
	f.WaitNotSynced(kind, "prod", "CredentialRefused")
	f.expect("the connection secret", published, f.Secret("prod"))
	refusals.Remove()
	f.wantUser(cloud.ObjectID(application.Name))
}

func TestAnOutageOfTheIssuerKeepsTheToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	provider := f.OwnProvider()
	role := f.registerEKS(45*time.Second, "")
	role.Change(func(s *cloud.Settings) { s.Down = true })
	published := f.Secret("prod")["kubeconfig"]
	provider.Restart()
	f.Reconcile(kind, "prod")
	f.expect("the sessions after a restart", 1, len(role.Requests()))

	f.WaitEvent(kind, "prod", "Warning CannotRenew", "AWS STS answers 503")
	f.WaitFor(kind, "prod", func(o framework.Object) error {
		return framework.Contains(o.Condition("Ready").Status+" "+o.Condition("Ready").Message, "True the token still works")
	})
	f.Delete("Secret", "prod")
	f.KubectlWith(f.WaitSecret("prod", "kubeconfig"), "get", "namespaces")
	f.WaitNotReady(kind, "prod", "IssuerUnreachable", "AWS STS answers 503")
	f.expect("the kubeconfig", published, f.Secret("prod")["kubeconfig"])

	role.Change(func(s *cloud.Settings) { s.Down = false })
	f.wantUser(role.Name)
	f.expect("the message", "", f.WaitReady(kind, "prod").Condition("Ready").Message)
}

func TestWithdrawnTrustEndsTheRenewals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	role := f.registerEKS(6*time.Second, "")
	f.Patch("ClusterProviderConfig", f.Namespace, "spec: {trustedNamespaces: []}")
	f.WaitNotReady(kind, "prod", "NamespaceNotTrusted")
	sessions := len(role.Requests())
	time.Sleep(7 * time.Second)
	f.expect("the sessions", sessions, len(role.Requests()))
}

func TestADeletionGetsTokensForAsLongAsItNeedsThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	role := f.registerEKS(6*time.Second, "onDelete: {deleteNodes: true, gracePeriod: 0s}")
	f.target.Applyf("{kind: Node, metadata: {name: %s}}", f.Namespace)
	users := f.DeployUsers(f.target, map[string]string{"by-ref": byRef, "by-secret": "secretRef: {name: prod}"})
	f.Delete(kind, "prod", client.PropagationPolicy(metav1.DeletePropagationForeground))
	users.Delete()
	users.WaitDeleting()
	// The server remembers for 10 s that a token was good.
	time.Sleep(18 * time.Second)
	users.Release()
	users.WantCleanedUp()
	f.WaitGone(kind, "prod")
	f.WaitGone("Secret", "prod")
	f.expect("who deleted the Node", 1, len(f.target.Requests().Verb("delete").Resource("nodes").Where(func(r stack.Request) bool { return r.User == role.Name })))
}
