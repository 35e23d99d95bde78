package rke2cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func TestTheSchemaRefusesWhatItCan(t *testing.T) {
	f := newFixture(t, standin.Standard)
	for spec, message := range map[string]string{
		"":                            "kubernetesVersion is required",
		`kubernetesVersion: "1.33"`:   "must be an exact release",
		"kubernetesVersion: v1.33.5":  "must be an exact release",
		pools("{name: a}"):            "needs at least one role",
		pools(workers, workers):       "duplicate",
		pools(pool("a", -1, server)):  "quantity",
		pools(pool("A.b", 1, server)): "name",
		pools(pool("a", 1, server+", unhealthyNodeTimeout: 1d")):                           "unhealthyNodeTimeout",
		pools(pool("a", 1, server+", autoscalingMinSize: 1")):                              "set both",
		pools(pool("a", 1, server+", autoscalingMinSize: 2, autoscalingMaxSize: 1")):       "must not be above",
		pools(pool("a", 1, server+", rollingUpdate: {maxSurge: many}")):                    "a percentage",
		pools("{name: a, workerRole: true, machineConfig: {kind: ../../secrets}}"):         "kind",
		pools(pool("a", 1, server+", cloudCredentialSecretName: cattle-global-dat:cc-x")):  "the only namespace",
		version + ", cloudCredentialSecretName: ../x":                                      "cloudCredentialSecretName",
		version + ", localClusterAuthEndpoint: {enabled: true, caCerts: some certificate}": "caCerts needs an fqdn",
	} {
		if err := framework.Contains(fmt.Sprint(f.TryApply(f.manifest("", "", spec))), message); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestBadInputCreatesNoCluster(t *testing.T) {
	bothUsers(t, func(f *fixture) {
		fields := func(text string) string {
			return pools(control, strings.Replace(workers, "instanceType: m5.large", text, 1))
		}
		for _, c := range []struct{ spec, reason, message string }{
			{strings.Replace(basic, "v1.33.5", "v1.33.99", 1), "InvalidRKEConfig", "no Kubernetes version v1.33.99+rke2r1, and would wait for it for ever; the newest of each minor version are v1.35.1+rke2r1, v1.34.1+rke2r1, v1.33.5+rke2r1"},
			{"cloudCredentialSecretName: cattle-global-data:cc-none, " + basic, "InvalidRKEConfig", "no cloud credential cattle-global-data:cc-none"},
			{pools(control, pool("work", 1, "workerRole: true, cloudCredentialSecretName: cattle-global-data:cc-gone")), "InvalidRKEConfig", "no cloud credential cattle-global-data:cc-gone"},
			{pools(control), "InvalidMachinePools", "no pool has a machine with the worker role"},
			{pools(pool("control", 0, server), workers), "InvalidMachinePools", "no pool has a machine with the etcd role"},
			{pools(control, "{name: work, workerRole: true}"), "InvalidMachinePools", "a new pool needs a machineConfig"},
			{pools(control, pool("work", 1, "workerRole: true, labels: {a: not valid}")), "InvalidMachinePools", `the label "a" is invalid`},
			{pools(control, strings.Replace(workers, "Amazonec2", "Unknown", 1)), "InvalidMachinePools", "no machine config of the kind UnknownConfig"},
			{fields("metadata: {name: other}"), "InvalidMachinePools", "fields.metadata is not a setting"},
			{fields("instanceTyp: m5.large"), "RancherRefused", `unknown field "instanceTyp"`},
			{fields("monitoring: sometimes"), "RancherRefused", "must be of type boolean"},
			{"rkeConfig: {machineSelectorConfig: [{config: {cloud-provider-name: harvester, cloud-provider-config: inline}}]}, " + basic, "InvalidRKEConfig", "cannot be inline"},
			{"rkeConfig: {machinePools: []}, " + basic, "InvalidRKEConfig", "rkeConfig.machinePools cannot be set"},
			{"rkeConfig: {rotateCertificates: {services: [etcd]}}, " + basic, "InvalidRKEConfig", "needs a generation"},
			{"rkeConfig: {etcd: {snapshotRetension: 5}}, " + basic, "RancherRefused", `unknown field "spec.rkeConfig.etcd.snapshotRetension"`},
			{"rkeConfig: {etcd: {snapshotRetention: five}}, " + basic, "RancherRefused", "must be of type integer"},
			{"rkeConfig: {etcd: {s3: {bucket: b, cloudCredentialName: none}}}, " + basic, "RancherRefused", "etcd s3 cloud credential secret fleet-default/none is not found"},
			{"defaultPodSecurityAdmissionConfigurationTemplateName: none, " + basic, "RancherRefused", `"none" not found`},
		} {
			f.apply(c.spec)
			f.WaitNotSynced(kind, name, c.reason, c.message)
		}
		if f.local.Exists(clusterKind, f.cluster) {
			f.t.Fatal("A cluster was created")
		}
		f.deleteAndExpectNothingLeft()
	})
}

func TestANameThatRancherRefusesCanBeCorrected(t *testing.T) {
	f := newFixture(t, standin.Standard)
	good := f.cluster
	for _, f.cluster = range []string{"local", "c-abcde", "with.dot", "a/../b"} {
		f.apply(basic)
		f.WaitNotSynced(kind, name, "InvalidRKEConfig", "no cluster named \""+f.cluster)
	}
	f.expect("the requests", 0, len(f.requests()))
	f.cluster = good
	f.applyAndWait(basic)
}

func TestARefusedEditIsRetriedWithBackoffAndCanBeCorrected(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	for spec, message := range map[string]string{
		"rkeConfig: {dataDirectories: {k8sDistro: /data}}, " + basic:                                            "cannot be changed after creation",
		pools(control, strings.Replace(workers, "instanceType", "instanceTyp", 1)):                              "instanceTyp",
		pools(control, workers, strings.Replace(pool("new", 1, "workerRole: true"), "instanceType", "typo", 1)): "typo",
	} {
		f.apply(spec)
		f.WaitNotSynced(kind, name, "RancherRefused", message)
		before := len(f.writes())
		time.Sleep(2 * time.Second)
		if retries := len(f.writes()) - before; retries > 4 {
			t.Errorf("%s: %d retries in 2 s", message, retries)
		}
	}
	f.applyAndWait(basic)
	f.expectNoEvent("ReplacingMachines")
}

// The provider cannot check a pool's own Secret, which a standard user may create and not read.
func TestWhatRancherAcceptsAndCannotBuildShowsItsMessage(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	// The bad pool keeps Rancher from growing the other, so its removal must not wait for that.
	grown := pool("work", 3, "workerRole: true")
	f.apply(pools(control, grown, pool("new", 2, "etcdRole: true, workerRole: true, cloudCredentialSecretName: missing")))
	f.WaitNotSynced(kind, name, "RancherRefused", "applies no change", `"missing" not found`)
	f.applyAndWait(pools(control, grown))
	f.expect("the pools", []string{"control=1", "work=3"}, f.pools())
}

func TestTheWebhooksUnauthorizedIsNotBlamedOnTheToken(t *testing.T) {
	f := newFixture(t, standin.Standard)
	// The user loses the credential between the provider's check and Rancher's.
	f.proxy.Inject(faultproxy.Match{Path: "/secrets/"}, faultproxy.Page(200, "application/json", `{"kind":"PartialObjectMetadata"}`))
	f.apply("cloudCredentialSecretName: " + provisioning.GlobalNamespace + ":cc-other, " + basic)
	f.WaitNotSynced(kind, name, "RancherRefused", "401", "a cloud credential that the user cannot read")
	f.useToken("token-abcde:" + framework.Random(26))
	f.WaitNotSynced(kind, name, "CredentialRefused", "wrong, expired or deleted")
}

func TestSettingsThatRancherWouldDropSilentlyAreReported(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico, kubelet-args: [v=2]}, machineSelectorConfig: [{config: {kubelet-arg: 5}}]}, " + basic)
	f.WaitEvent(kind, name, "IgnoredSettings", "kubelet-args (not a setting of v1.33.5+rke2r1)", "kubelet-arg (not a string")
}

func TestAnUntrustedNamespaceCannotSteerRancher(t *testing.T) {
	f := newFixture(t, standin.Admin)
	config := func(trusted string) {
		f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {trustedNamespaces: [%[5]s], allowedRancherSecrets: [%[4]q],
  rancher: {url: %[2]q, caBundle: %[3]q, credentials: {secretRef: {namespace: %[1]s, name: rancher}}}}}`, f.Namespace, f.proxy.URL, f.proxy.CA, f.credential, trusted)
	}
	config("")
	f.config = "{kind: ClusterProviderConfig, name: " + f.Namespace + "}"
	inPool := func(fields string) string { return pools(control, pool("work", 1, "workerRole: true, "+fields)) }
	for spec, message := range map[string]string{
		"annotations: {provisioning.cattle.io/management-cluster-name: local}, " + basic:               "management-cluster-name",
		"annotations: {field.cattle.io/creatorId: admin}, " + basic:                                    "creatorId",
		"labels: {provider.cattle.io: rke}, " + basic:                                                  "provider.cattle.io",
		"namespace: fleet-local, " + basic:                                                             "namespace fleet-local",
		inPool("machineDeploymentAnnotations: {cluster.x-k8s.io/paused: yes-please}"):                  "cluster.x-k8s.io/paused",
		"cloudCredentialSecretName: cattle-global-data:cc-other, " + basic:                             "cc-other, which is not in allowedRancherSecrets",
		inPool("cloudCredentialSecretName: theirs"):                                                    "name theirs",
		"rkeConfig: {etcd: {s3: {cloudCredentialName: backups}}}, " + basic:                            "name backups",
		"rkeConfig: {registries: {configs: {r.example.org: {authConfigSecretName: robot}}}}, " + basic: "name robot",
		"rkeConfig: {machineSelectorFiles: [{fileSources: [{secret: {name: files}}]}]}, " + basic:      "name files",
		`rkeConfig: {machineGlobalConfig: {cloud-provider-config: [" secret://a:b"]}}, ` + basic:       "name a:b",
		"rkeConfig: {etcdSnapshotRestore: {name: theirs, generation: 1}}, " + basic:                    "restore a snapshot",
		strings.Replace(basic, "instanceType", "cloudinit", 1):                                         "fields.cloudinit",
		strings.Replace(basic, "instanceType", "endpoint", 1):                                          "fields.endpoint",
	} {
		f.apply(spec)
		f.WaitNotSynced(kind, name, "NamespaceNotTrusted", message)
		f.Delete(kind, name)
		f.WaitGone(kind, name)
	}
	f.expect("the writes", []string(nil), f.writes())
	f.applyAndWait("labels: {team: a}, annotations: {field.cattle.io/description: Ours}, cloudCredentialSecretName: " + f.credential + ", " + basic)

	f.apply("labels: {example.cattle.io/key: a}, " + basic)
	f.WaitNotSynced(kind, name, "NamespaceNotTrusted")
	config(f.Namespace)
	f.waitReady()
}
