// Package identities tests ExternalClusters that get their tokens from a cloud. The provider and the API server are real, and so are
// the judges of a token: the server's OIDC authenticator, and aws-iam-authenticator's verifier behind its token webhook.
// The clouds' token services are a stand-in, which the provider reaches through HTTPS_PROXY.
package identities

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/cloud"
)

const (
	kind = "ExternalCluster"
	// eksName is the target cluster's name in EKS.
	eksName = "production"

	podRole        = "arn:aws:iam::" + cloud.Account + ":role/pod"
	podApplication = "pod-application"
)

var (
	clouds *cloud.Server
	// podTokenFile is the projected service account token of the provider's pod.
	podTokenFile string
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true, Setup: setUp}) }

func setUp(_ context.Context, s *stack.Stack, o *framework.Options) (err error) {
	if clouds, err = cloud.Start(); err != nil {
		return err
	}
	// The verifier calls STS through the default transport.
	http.DefaultTransport = stsRouter{clouds.Transport(), http.DefaultTransport}
	webhook := httptest.NewServer(http.HandlerFunc(reviewToken))
	context.AfterFunc(s.Context(), func() {
		webhook.Close()
		clouds.Close()
	})
	dir, err := s.NewDir("clouds")
	if err != nil {
		return err
	}
	podTokenFile = filepath.Join(dir, "pod-token")
	o.Target.APIServerFlags = []string{
		"--authentication-config=" + filepath.Join(dir, "oidc.yaml"), "--authentication-token-webhook-config-file=" + filepath.Join(dir, "webhook.yaml"),
		"--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=1s",
	}
	// Every provider has a pod identity in each cloud, so that a fallback to one would succeed.
	o.Provider.Env = []string{
		"HTTPS_PROXY=" + clouds.ProxyURL, "SSL_CERT_FILE=" + filepath.Join(dir, "ca.crt"), "GCE_METADATA_HOST=" + clouds.AgentHost, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ROLE_ARN=" + podRole, "AWS_WEB_IDENTITY_TOKEN_FILE=" + podTokenFile,
		"AZURE_TENANT_ID=" + cloud.Tenant, "AZURE_CLIENT_ID=" + podApplication, "AZURE_FEDERATED_TOKEN_FILE=" + podTokenFile,
	}
	return stack.WriteFiles(dir, map[string][]byte{
		"ca.crt": clouds.CA, "pod-token": []byte("first"),
		"webhook.yaml": fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: hook, contexts: [{name: hook, context: {cluster: hook}}],
  clusters: [{name: hook, cluster: {server: %q}}]}`, webhook.URL),
		"oidc.yaml": fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt: [{issuer: {url: %q, audiences: [%s], certificateAuthority: %q}, claimMappings: {username: {claim: oid, prefix: ""}}}]`, clouds.IssuerURL, cloud.AKSAudience, clouds.CA),
	})
}

type stsRouter struct{ sts, loopback http.RoundTripper }

func (r stsRouter) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Host, "sts.") {
		return r.sts.RoundTrip(request)
	}
	return r.loopback.RoundTrip(request)
}

var verifier = token.NewVerifier(eksName, "aws", "eu-west-1")

// reviewToken is the token webhook of EKS and of GKE.
func reviewToken(w http.ResponseWriter, r *http.Request) {
	var review authenticationv1.TokenReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Status.User.Username, review.Status.Authenticated = clouds.GoogleUser(review.Spec.Token)
	if identity, err := verifier.Verify(review.Spec.Token); err == nil {
		review.Status.User.Username, review.Status.Authenticated = identity.CanonicalARN, true
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

type fixture struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	e := framework.New(t)
	return &fixture{Env: e, t: t, target: e.Target()}
}

// configure gives the test a ClusterProviderConfig, named as its namespace, that trusts it.
func (f *fixture) configure(block string) {
	f.t.Helper()
	f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {trustedNamespaces: [%[1]s], %s}}`, f.Namespace, block)
}

// credentials stores an identity's keys, and returns the field that names them. Values end in a line break, as those from files do.
func (f *fixture) credentials(keys map[string]string) string {
	f.t.Helper()
	data := map[string][]byte{}
	for key, value := range keys {
		data[key] = []byte(value + "\n")
	}
	encoded, err := json.Marshal(data)
	framework.Check(f.t, err)
	f.Applyf(`{kind: Secret, metadata: {name: identity}, data: %s}`, encoded)
	return "credentials: {secretRef: {name: identity, namespace: " + f.Namespace + "}}"
}

func (f *fixture) awsUser() (arn, credentials string) {
	f.t.Helper()
	arn, key := clouds.AddAWSUser(f.Namespace)
	f.Protect(key.Secret)
	return arn, f.credentials(map[string]string{"accessKeyID": key.ID, "secretAccessKey": key.Secret})
}

func (f *fixture) awsRole(name string, settings cloud.Settings) *cloud.Principal {
	return clouds.Add("arn:aws:iam::"+cloud.Account+":role/"+f.Namespace+"-"+name, settings)
}

// googleAccount changes the key's fields as given.
func (f *fixture) googleAccount(settings cloud.Settings, fields map[string]string) (*cloud.Principal, string) {
	f.t.Helper()
	account, key, err := clouds.AddGoogleAccount(f.Namespace+"@project.iam.gserviceaccount.com", settings)
	framework.Check(f.t, err)
	f.Protect(strings.Split(key["private_key"], "\n")[3])
	for field, value := range fields {
		key[field] = value
	}
	text, err := json.MarshalIndent(key, "", "  ")
	framework.Check(f.t, err)
	return account, f.credentials(map[string]string{"key.json": string(text)})
}

func (f *fixture) azureApplication(settings cloud.Settings) (*cloud.Principal, string) {
	f.t.Helper()
	settings.Secret = f.Canary()
	return clouds.Add(f.Namespace, settings), f.credentials(map[string]string{"tenantID": cloud.Tenant, "clientID": f.Namespace, "clientSecret": settings.Secret})
}

// The exec entries are those that each cloud's CLI writes.
func eksExec(more ...string) string {
	return fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws, env: [{name: AWS_PROFILE, value: personal}],
    args: [--region, eu-west-1, eks, get-token, --cluster-name, %s, --output, json, %s]}`, eksName, strings.Join(more, ", "))
}

func gkeExec(args ...string) string {
	return `exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: gke-gcloud-auth-plugin, provideClusterInfo: true, args: [` + strings.Join(args, ", ") + `]}`
}

func aksExec(more ...string) string {
	return fmt.Sprintf(`exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: kubelogin, env: null, provideClusterInfo: false,
    args: [get-token, --environment, AzurePublicCloud, --server-id, %s, --client-id, 80faf920-1908-4b52-b5ef-a8e7bedfc67a, --tenant-id, %s, --login, devicecode, %s]}`,
		cloud.AKSAudience, cloud.Tenant, strings.Join(more, ", "))
}

func (f *fixture) kubeconfig(cluster, user string) []byte {
	if cluster == "" {
		cluster = fmt.Sprintf("server: %q, certificate-authority-data: %s", f.target.URL(), base64.StdEncoding.EncodeToString(f.target.CA().Cert))
	}
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: shown-name
contexts: [{name: shown-name, context: {cluster: shown-name, user: shown-name}}]
clusters: [{name: shown-name, cluster: {%s}}]
users: [{name: shown-name, user: {%s}}]`, cluster, user)
}

// register applies the ExternalCluster prod, for a kubeconfig with this user entry.
func (f *fixture) register(user, forProvider string) {
	f.t.Helper()
	f.PutSecret("source", "kubeconfig", f.kubeconfig("", user))
	f.Applyf(`{kind: %s, metadata: {name: prod}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s},
  writeConnectionSecretToRef: {name: prod}, forProvider: {secretRef: {name: source}, %s}}}`, kind, f.Namespace, forProvider)
}

func (f *fixture) makeAdmin(user string) {
	f.t.Helper()
	f.target.Applyf(`{kind: ClusterRoleBinding, metadata: {name: %s}, subjects: [{kind: User, name: %q}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`, f.Namespace, user)
}

// wantUser waits until the cluster takes the published kubeconfig, in real kubectl, for a user.
func (f *fixture) wantUser(want string) {
	f.t.Helper()
	f.WaitReady(kind, "prod")
	framework.Eventually(f.t, func() error {
		got, err := f.TryKubectl(f.Secret("prod")["kubeconfig"], "auth", "whoami", "-o=jsonpath={.status.userInfo.username}")
		if got != want {
			return fmt.Errorf("the user is %q, want %q: %w", got, want, err)
		}
		return nil
	})
	f.Protect(string(f.Secret("prod")["token"]))
}

func (f *fixture) lifeLeft() time.Duration {
	f.t.Helper()
	expiry, err := time.Parse(time.RFC3339, f.Get(kind, "prod").Str("status.atProvider.credentialExpiresAt"))
	framework.Check(f.t, err)
	return time.Until(expiry)
}

func (f *fixture) expect(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// rotatePodToken replaces the pod's token as the kubelet does, and makes the principal accept only the new one.
func (f *fixture) rotatePodToken(principal *cloud.Principal) {
	f.t.Helper()
	next := f.Canary()
	principal.Change(func(s *cloud.Settings) { s.PodToken = next })
	framework.Check(f.t, os.WriteFile(podTokenFile+".next", []byte(next), 0o600))
	framework.Check(f.t, os.Rename(podTokenFile+".next", podTokenFile))
}
