package identities

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/cloud"
)

func (f *fixture) signedHost() string {
	f.t.Helper()
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(f.Secret("prod")["token"]), "k8s-aws-v1."))
	framework.Check(f.t, err)
	address, err := url.Parse(string(decoded))
	framework.Check(f.t, err)
	return address.Host
}

// See https://github.com/backstage/backstage/issues/21394.
// See https://github.com/argoproj/argo-cd/issues/11207.
func TestEKSTokensAreSignedForTheClustersOwnNameAndRegion(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	user, credentials := f.awsUser()
	f.configure("aws: {" + credentials + "}")
	f.register(eksExec(), "identity: {type: AWS}")
	f.wantUser(user)
	f.expect("the host", "sts.eu-west-1.amazonaws.com", f.signedHost())
	if life := f.lifeLeft(); life < 13*time.Minute || life > 15*time.Minute {
		t.Errorf("The token has %s to live", life)
	}
	published := f.Secret("prod")["kubeconfig"]
	if strings.Contains(string(published), "exec") {
		t.Error("The exec entry was published")
	}

	f.register(eksExec(), "identity: {type: AWS, clusterName: shown-name}")
	f.WaitNotSynced(kind, "prod", "CredentialRefused", "the cluster's name", "access entry")
	f.expect("the kubeconfig after a token that the cluster refuses", published, f.Secret("prod")["kubeconfig"])

	f.register("", "identity: {type: AWS, clusterName: "+eksName+", region: us-east-2}")
	f.wantUser(user)
	f.expect("the host", "sts.us-east-2.amazonaws.com", f.signedHost())
}

func TestAWSRolesAreAssumedInTurn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	user, credentials := f.awsUser()
	fleet := f.awsRole("fleet", cloud.Settings{Trusts: user, ExternalID: "from-the-config"})
	f.configure("aws: {roleARN: '" + fleet.Name + "', externalID: from-the-config, " + credentials + "}")
	f.register(eksExec("--role", "'"+fleet.Name+"'"), "identity: {type: AWS}")
	f.wantUser(fleet.Name)
	f.expect("the requests", []cloud.Request{{Host: "sts.eu-west-1.amazonaws.com", Granted: true, SessionName: "provider-clusters-" + f.Namespace, Seconds: 3600}}, fleet.Requests())

	t.Log("A kubeconfig cannot reach a role that is meant for another namespace")
	theirs := f.awsRole("theirs", cloud.Settings{Trusts: fleet.Name, ExternalID: "provider-clusters:another"})
	f.register(`exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: /usr/local/bin/aws-iam-authenticator,
    args: [token, -i, `+eksName+`, --region=eu-west-1, -r, '`+theirs.Name+`', -e, 'provider-clusters:another']}`, "identity: {type: AWS}")
	f.WaitNotSynced(kind, "prod", "IssuerRefused", "AccessDenied", "external ID provider-clusters:"+f.Namespace)
	f.WaitNotReady(kind, "prod", "IssuerRefused")
	theirs.Change(func(s *cloud.Settings) { s.ExternalID = "provider-clusters:" + f.Namespace })
	f.Reconcile(kind, "prod")
	f.wantUser(theirs.Name)
}

// See https://github.com/kubernetes-client/python-base/issues/54.
func TestGKEKnowsTheAccountByItsAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// The key's own address for tokens is never used.
	account, credentials := f.googleAccount(cloud.Settings{}, map[string]string{"token_uri": "https://elsewhere.invalid/token"})
	f.configure("gcp: {" + credentials + "}")
	f.register(gkeExec(), "identity: {type: GCP}")
	f.wantUser(account.Name)

	deployer := clouds.Add("deployer-"+account.Name, cloud.Settings{})
	f.register(gkeExec("--impersonate_service_account="+deployer.Name), "identity: {type: GCP}")
	f.WaitNotSynced(kind, "prod", "IssuerRefused", "getAccessToken")
	deployer.Change(func(s *cloud.Settings) { s.Trusts = account.Name })
	f.Reconcile(kind, "prod")
	f.wantUser(deployer.Name)

	f.register("auth-provider: {name: gcp, config: {cmd-path: /usr/bin/gcloud, access-token: "+f.Canary()+"}}", "identity: {type: GCP}")
	f.wantUser(account.Name)
}

// See https://github.com/Azure/kubelogin/issues/104.
func TestTwoApplicationsNeverShareAToken(t *testing.T) {
	t.Parallel()
	fixtures := []*fixture{newFixture(t), newFixture(t)}
	for _, f := range fixtures {
		_, credentials := f.azureApplication(cloud.Settings{})
		f.configure("azure: {" + credentials + "}")
		f.register(aksExec("--client-secret", f.Canary()), "identity: {type: Azure}")
	}
	for _, f := range fixtures {
		f.wantUser(cloud.ObjectID(f.Namespace))
	}
	f := fixtures[0]
	other := clouds.Add("other-"+f.Namespace, cloud.Settings{Secret: f.Canary()})
	f.credentials(map[string]string{"tenantID": cloud.Tenant, "clientID": other.Name, "clientSecret": "mistyped"})
	message := f.WaitNotSynced(kind, "prod", "IssuerRefused", "AADSTS7000215").Condition("Synced").Message
	f.expect("the message of a retry", message, f.Reconcile(kind, "prod").Condition("Synced").Message)
	other.Change(func(s *cloud.Settings) { s.Secret = "mistyped" })
	f.Reconcile(kind, "prod")
	f.wantUser(cloud.ObjectID(other.Name))
}

func TestANamespacedConfigHasItsOwnIdentity(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	application, _ := f.azureApplication(cloud.Settings{})
	f.Apply(`{kind: ProviderConfig, metadata: {name: own}, spec: {azure: {environment: AzureUSGovernmentCloud, credentials: {secretRef: {name: identity}}}}}`)
	f.PutSecret("source", "kubeconfig", f.kubeconfig("", aksExec("-e", "AzureUSGovernment")))
	f.Apply(`{kind: ExternalCluster, metadata: {name: prod}, spec: {providerConfigRef: {kind: ProviderConfig, name: own}, forProvider: {secretRef: {name: source}, identity: {type: Azure}}}}`)
	f.WaitReady(kind, "prod")
	f.Reconcile(kind, "prod")
	f.expect("the requests without a connection secret", []cloud.Request{{Host: "login.microsoftonline.us", Granted: true}}, application.Requests())
	if err := f.TryApply(`{kind: ProviderConfig, metadata: {name: pod}, spec: {gcp: {credentials: {source: InjectedIdentity, secretRef: {name: identity}}}}}`); err == nil {
		t.Error("A ProviderConfig may use the pod's identity")
	}
}

// This test is not parallel, as it changes the pod's token, and counts on having no other use of the pod's identities beside it.
//
// See https://github.com/Azure/azure-workload-identity/issues/693.
func TestThePodsIdentityIsUsedOnlyWhereAConfigAsks(t *testing.T) {
	short := cloud.Settings{Life: 6 * time.Second}
	principals := map[string]*cloud.Principal{"AWS": clouds.Add(podRole, short), "GCP": clouds.Add(cloud.PodAccount, short), "Azure": clouds.Add(podApplication, short)}
	users := map[string]string{"AWS": podRole, "GCP": cloud.PodAccount, "Azure": cloud.ObjectID(podApplication)}
	for name, exec := range map[string]string{"AWS": eksExec(), "GCP": gkeExec("--use_application_default_credentials"), "Azure": aksExec("--login", "workloadidentity")} {
		f, block := newFixture(t), strings.ToLower(name)
		f.rotatePodToken(principals[name])
		f.configure("")
		f.register(exec, "identity: {type: "+name+"}")
		f.WaitNotSynced(kind, "prod", "InvalidConfig", "spec."+block)
		f.configure(block + ": {credentials: {secretRef: {name: missing, namespace: " + f.Namespace + "}}}")
		f.WaitNotReady(kind, "prod", "WaitingForInput", "missing")
		f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %s}, spec: {%s: {credentials: {source: InjectedIdentity}}}}`, f.Namespace, block)
		f.WaitNotSynced(kind, "prod", "NamespaceNotTrusted", "trustedNamespaces")
		f.expect("the requests for the pod's identity", 0, len(principals[name].Requests()))

		f.configure(block + ": {credentials: {source: InjectedIdentity}}")
		f.wantUser(users[name])
		f.rotatePodToken(principals[name])
		f.NextKubeconfig("prod", f.NextKubeconfig("prod", f.Secret("prod")["kubeconfig"]))
		f.wantUser(users[name])
		f.Delete(kind, "prod")
		f.WaitGone(kind, "prod")
	}

	t.Log("Another role for the pod, and then EKS Pod Identity")
	f, role := newFixture(t), clouds.Add(cloud.PodIdentityRole, cloud.Settings{})
	provider := f.OwnProvider()
	restartWith := func(env ...string) {
		provider.Spec.Env = append(provider.Spec.Env, env...)
		provider.Restart()
	}
	f.configure("aws: {credentials: {source: InjectedIdentity}}")
	f.register(eksExec(), "identity: {type: AWS}")
	for _, name := range []string{"first", "second"} {
		own := f.awsRole(name, cloud.Settings{})
		f.rotatePodToken(own)
		restartWith("AWS_ROLE_ARN=" + own.Name)
		f.wantUser(own.Name)
	}
	f.rotatePodToken(role)
	restartWith("AWS_ROLE_ARN=")
	f.WaitNotSynced(kind, "prod", "InvalidConfig", "the provider's pod has no AWS identity")
	restartWith("AWS_CONTAINER_CREDENTIALS_FULL_URI=http://"+clouds.AgentHost+cloud.PodIdentityPath, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="+podTokenFile)
	f.wantUser(role.Name)
}
