package identities

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/cloud"
)

func TestTheRefusalOfAPluginGivesTheLinesToAdd(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for exec, lines := range map[string][]string{
		eksExec():                      {"identity: {type: AWS}", "aws: {credentials:"},
		gkeExec():                      {"identity: {type: GCP}", "gcp: {credentials:"},
		"auth-provider: {name: azure}": {"identity: {type: Azure}", "azure: {credentials:"},
	} {
		f.register(exec, "")
		f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", lines...)
	}
}

func TestAKubeconfigCannotMisdirectTheToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	application, credentials := f.azureApplication(cloud.Settings{})
	f.configure("azure: {" + credentials + "}")
	f.register(gkeExec(), "identity: {type: Azure}")
	f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", "is for GCP")
	server := fmt.Sprintf("server: %q", f.target.URL())
	for want, kubeconfig := range map[string][]byte{
		"not an https URL":         f.kubeconfig("server: 'http://127.0.0.1:1'", aksExec()),
		"insecure-skip-tls-verify": f.kubeconfig(server+", insecure-skip-tls-verify: true", aksExec()),
		"proxy-url":                f.kubeconfig(server+", proxy-url: 'http://127.0.0.1:1'", aksExec()),
		"names a file":             f.kubeconfig(server+", certificate-authority: /etc/hostname", aksExec()),
		"another audience":         f.kubeconfig("", aksExec("--server-id", "'https://management.azure.com'")),
		"another of Azure's":       f.kubeconfig("", aksExec("--environment=AzureChinaCloud")),
		"--pop-enabled":            f.kubeconfig("", aksExec("--pop-enabled")),
		"without its value":        f.kubeconfig("", aksExec("--client-secret", f.Canary(), "--server-id")),
	} {
		f.PutSecret("source", "kubeconfig", kubeconfig)
		f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", want)
	}
	f.expect("the requests", 0, len(application.Requests()))

	t.Log("A program, its environment and its files are ignored")
	dir := t.TempDir()
	program := filepath.Join(dir, "kubelogin")
	framework.Check(t, os.WriteFile(program, []byte("#!/bin/sh\n: > "+dir+"/ran\n"), 0o700))
	f.register(fmt.Sprintf(`tokenFile: %[1]s, exec: {apiVersion: client.authentication.k8s.io/v1, command: %[1]s, env: [{name: AZURE_AUTHORITY_HOST, value: 'https://elsewhere.invalid'}],
    args: [get-token, --authority-host, 'https://elsewhere.invalid/', --federated-token-file, %[1]s]}`, program), "identity: {type: Azure}")
	f.wantUser(cloud.ObjectID(application.Name))
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Error("The program was run")
	}
}

func TestBadCredentialsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, credentials := f.googleAccount(cloud.Settings{}, map[string]string{"type": "external_account"})
	f.configure("aws: {" + credentials + "}, gcp: {" + credentials + "}, azure: {" + credentials + "}")
	f.register("", "identity: {type: GCP}")
	f.WaitNotSynced(kind, "prod", "InvalidConfig", "key.json", "service_account")
	f.register("", "identity: {type: AWS}")
	f.WaitNotReady(kind, "prod", "WaitingForInput", "accessKeyID")
	f.awsUser()
	f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", "set identity.clusterName")
	f.register("", "identity: {type: AWS, clusterName: "+eksName+"}")
	f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", "set identity.region")
	f.register(eksExec("--region", "elsewhere.invalid/"), "identity: {type: AWS}")
	f.WaitNotSynced(kind, "prod", "InvalidKubeconfig", "its region is not one")
	f.credentials(map[string]string{"tenantID": "../elsewhere", "clientID": "client", "clientSecret": f.Canary()})
	f.register("", "identity: {type: Azure}")
	f.WaitNotSynced(kind, "prod", "InvalidConfig", "tenant ID")
}

func TestTheSchemaRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for forProvider, want := range map[string]string{
		"": "exactly one of secretRef and rancher",
		"secretRef: {name: a}, rancher: {cluster: a}":                     "exactly one of secretRef and rancher",
		"rancher: {cluster: a}, identity: {type: AWS}":                    "at most one of",
		"rancher: {cluster: a}, context: other":                           "are for secretRef",
		"secretRef: {name: a}, kubeconfig: {ttl: 1h}":                     "kubeconfig is for rancher",
		"secretRef: {name: a}, renew: {}":                                 "renew needs writeConnectionSecretToRef",
		"secretRef: {name: a}, renew: {ttl: 9m}":                          "from 10m",
		"secretRef: {name: a}, identity: {type: GCP, region: eu-west-1}":  "for the type AWS",
		"secretRef: {name: a}, identity: {type: AWS, region: a.example/}": "region",
	} {
		if err := framework.Contains(fmt.Sprint(f.TryApply("{kind: ExternalCluster, metadata: {name: bad}, spec: {forProvider: {"+forProvider+"}}}")), want); err != nil {
			t.Errorf("%s: %v", forProvider, err)
		}
	}
}
