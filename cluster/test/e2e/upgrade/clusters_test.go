package upgrade

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// The ExternalCluster is the target cluster. Its edit switches to another credential, and it has nothing to prune.
// Its deletion removes the Nodes, which it does only on the cluster whose identity the release saved.
var externalCluster = resource{
	kind: "ExternalCluster", name: "external",
	prepare: func(f *fixture) {
		rotated := f.target.NewAdmin()
		f.rotatedToken = rotated.Token
		f.PutSecret("target-1", "kubeconfig", f.target.Kubeconfig())
		f.PutSecret("target-2", "kubeconfig", rotated.Kubeconfig)
	},
	spec: func(_ *fixture, rev revision) string {
		return fmt.Sprintf("secretRef: {name: target-%d}, onDelete: {deleteNodes: true, gracePeriod: 1s}", rev)
	},
	storedAnnotations: []string{"cluster"}, storedStatus: []string{"revision"},
	observedField: "nodes",
	inEffect: func(f *fixture, rev revision) error {
		if rotated := string(f.Secret("external-connection")["token"]) == f.rotatedToken; rotated != (rev == edited) {
			return errors.Errorf("the connection secret has the rotated token: %t", rotated)
		}
		return existsIf(true, f.target, "Node", kubelet.NodeName)
	},
	deleted: func(f *fixture) error { return absent(f.target, "Node", kubelet.NodeName) },
}

// maintenanceWindow is hours away, so that Gardener changes no version during the test.
var maintenanceWindow = fmt.Sprintf("{begin: %s, end: %s}",
	time.Now().UTC().Add(12*time.Hour).Format("150405-0700"), time.Now().UTC().Add(13*time.Hour).Format("150405-0700"))

// The Shoot's edit raises a pool's maximum, and drops a pool, a label and OIDC with its ConfigMap.
// Gardener stores its eventTTL as 2h0m0s, which the provider must remember is no drift.
var shoot = resource{
	kind: "Shoot", name: "shoot",
	spec: func(_ *fixture, rev revision) string {
		const machines = "zones: [eu-west-1a], machine: {type: m5.large}, volume: {type: gp3, size: 50Gi}"
		return fmt.Sprintf(`region: eu-west-1, cloudProfile: {name: aws}, credentialsBindingName: aws, labels: {team: a, %s},
  kubernetes: {version: "1.34", allowPrivilegedContainers: false, %s}, extraSpec: {kubernetes: {kubeAPIServer: {eventTTL: 120m}}},
  maintenance: {timeWindow: %s}, networking: {type: calico, nodes: 10.250.0.0/16},
  provider: {type: aws, workers: [{name: cpu, minimum: 1, maximum: %d, %s}, %s]}`,
			onlyOriginal(rev, "dropped: soon"),
			onlyOriginal(rev, `oidc: {issuerURL: "https://id.example.org", clientID: upgrade}`),
			maintenanceWindow, rev, machines,
			onlyOriginal(rev, "{name: dropped, minimum: 1, maximum: 1, "+machines+"}"))
	},
	storedAnnotations: []string{"bound-to"}, storedStatus: []string{"rolledOut", "normalized", "credentialExpiresAt"},
	observedField: "technicalID",
	inEffect: func(f *fixture, rev revision) error {
		return cmp.Or(existsIf(rev == original, f.garden.Cluster, "ConfigMap", "shoot-oidc"),
			hasFields(f.garden.Cluster, "Shoot", "shoot", map[string]string{
				"spec.provider.workers.0.maximum": fmt.Sprint(rev),
				"spec.provider.workers.1.name":    onlyOriginal(rev, "dropped"),
				"metadata.labels.team":            "a",
				"metadata.labels.dropped":         onlyOriginal(rev, "soon"),
			}))
	},
	deleted: func(f *fixture) error { return absent(f.garden.Cluster, "Shoot", "shoot") },
}

// The RKE1Cluster's edit changes a timeout, and drops a pool and a key of the configuration. Rancher ignores
// the misspelt "plugn" and overrides enableCriDockerd, which the provider must remember is no drift.
var rke1Cluster = resource{
	kind: "RKE1Cluster", name: "rke",
	prepare: func(f *fixture) {
		f.PutSecret("rke-config", "config.yaml", []byte("privateRegistries: [{url: images.example.org, user: robot, password: "+f.secretValue+"}]"))
	},
	spec: func(_ *fixture, rev revision) string {
		return fmt.Sprintf(`kubernetesVersion: "1.31", labels: {team: a}, rkeConfigSecretRef: {name: rke-config},
  rkeConfig: {addonJobTimeout: %d, network: {plugn: calico}, enableCriDockerd: false, %s},
  nodePools: [{name: control, nodeTemplateName: medium, etcd: true, controlPlane: true, worker: true, labels: {role: all}}, %s]`,
			rev, onlyOriginal(rev, "addons: dropped"), onlyOriginal(rev, "{name: dropped, nodeTemplateName: medium, worker: true, quantity: 2}"))
	},
	storedAnnotations: []string{"bound-to", "rancher"}, storedStatus: []string{"unknownFields", "overriddenFields", "credentialExpiresAt"},
	observedField: "state",
	inEffect: func(f *fixture, rev revision) error {
		clusters := f.rancher.Clusters()
		if len(clusters) != 1 {
			return errors.Errorf("Rancher has %d clusters", len(clusters))
		}
		config := clusters[0].Config
		if addons, _ := config["addons"].(string); addons != onlyOriginal(rev, "dropped") || fmt.Sprint(config["addonJobTimeout"]) != fmt.Sprint(rev) {
			return errors.Errorf("Rancher has the addons %q and the timeout %v", addons, config["addonJobTimeout"])
		}
		published, _, _ := strings.Cut(string(f.Secret("rke-connection")["token"]), ":")
		return cmp.Or(
			sameSet("node pools", f.rancherPools(), "control", onlyOriginal(rev, "dropped")),
			sameSet("minted tokens", f.rancherTokens(), published))
	},
	deleted: func(f *fixture) error {
		if clusters := f.rancher.Clusters(); len(clusters) > 0 {
			return errors.Errorf("Rancher still has %d clusters", len(clusters))
		}
		return sameSet("minted tokens", f.rancherTokens())
	},
}

func (f *fixture) rancherTokens() []string {
	var names []string
	for _, token := range f.rancher.Tokens() {
		names = append(names, token.Name)
	}
	return names
}

func (f *fixture) rancherPools() []string {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(f.rancher.CA)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, f.rancher.URL+"/v3/nodepools", nil)
	framework.Check(f.t, err)
	request.Header.Set("Authorization", "Bearer "+f.rancherAdmin.Token)
	response, err := transport.RoundTrip(request)
	framework.Check(f.t, err)
	defer response.Body.Close()

	var pools struct{ Data []struct{ Name string } }
	framework.Check(f.t, json.NewDecoder(response.Body).Decode(&pools))
	var names []string
	for _, pool := range pools.Data {
		names = append(names, pool.Name)
	}
	return names
}

// The VCluster has the default host namespace, whose name holds a digest. Its edit changes one value and drops
// another. Its deletion removes that namespace, which it does only if the release marked it as its own.
var vcluster = resource{
	kind: "VCluster", name: "virtual",
	prepare: func(f *fixture) {
		f.PutSecret("vcluster-values", "values.yaml", []byte("controlPlane: {statefulSet: {env: [{name: KEY, value: "+f.secretValue+"}]}}"))
	},
	spec: func(_ *fixture, rev revision) string {
		return fmt.Sprintf(`host: {ref: {kind: ExternalCluster, name: external}}, kubernetesVersion: v1.34.1, onDelete: {deleteNamespace: true},
  valuesFrom: [{secretRef: {name: vcluster-values}}], values: {controlPlane: {statefulSet: {pods: {labels: {revision: "%d", %s}}}}}`,
			rev, onlyOriginal(rev, "dropped: soon"))
	},
	finishCreate: func(f *fixture) {
		f.hostNamespace = f.WaitReady("VCluster", "virtual").Str("status.atProvider.namespace")
	},
	storedAnnotations: []string{"bound-to"}, storedStatus: []string{"namespace", "revision"},
	observedField: "chartVersion",
	inEffect: func(f *fixture, rev revision) error {
		return hasFields(f.target.In(f.hostNamespace), "StatefulSet", "virtual", map[string]string{
			"spec.template.metadata.labels.revision": fmt.Sprint(rev),
			"spec.template.metadata.labels.dropped":  onlyOriginal(rev, "soon"),
		})
	},
	deleted: func(f *fixture) error {
		// The host takes several seconds more to empty the namespace, which says nothing about the provider.
		if hasFields(f.target, "Namespace", f.hostNamespace, map[string]string{"status.phase": "Terminating"}) == nil {
			return nil
		}
		return absent(f.target, "Namespace", f.hostNamespace)
	},
}
