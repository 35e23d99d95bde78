package faults

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const publishes = "writeConnectionSecretToRef: {name: " + connectionSecret + "}, "

func (s *subject) mark() string {
	return ownership.Mark{ControlPlane: "default", Kind: s.kind.name, Namespace: s.name, Name: s.name}.String()
}

// maintenanceWindow is hours away, so that Gardener changes no version during a run.
var maintenanceWindow = fmt.Sprintf("{begin: %s, end: %s}",
	time.Now().UTC().Add(12*time.Hour).Format("150405-0700"), time.Now().UTC().Add(13*time.Hour).Format("150405-0700"))

// Each revision of a Shoot changes a pool, its OIDC ConfigMap and its credential.
var shootKind = &kind{
	name: "Shoot", prefix: "shoot",
	prepare: func(s *subject) {
		s.proxyCluster(s.bed.garden.Cluster.Cluster, s.bed.garden.Member.Kubeconfig)
		s.remote = s.bed.garden.Cluster
		s.configure("gardener: {credentials: {secretRef: {name: " + accessSecret + "}}}")
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf(`forProvider: {region: eu-west-1, cloudProfile: {name: aws}, credentialsBindingName: aws,
  kubernetes: {version: 1.34.1, oidc: {issuerURL: "https://id.example.org", clientID: client-%[1]d}}, kubeconfig: {ttl: 1h%[1]dm},
  maintenance: {timeWindow: %[2]s}, networking: {type: calico, nodes: 10.250.0.0/16}, provider: {type: aws, workers: [
    {name: cpu, minimum: 1, maximum: %[1]d, zones: [eu-west-1a], machine: {type: m5.large}, volume: {type: gp3, size: 50Gi}}]}}`,
			s.revision.Load(), maintenanceWindow)
	},
	checkReady: func(s *subject) error {
		if err := s.checkObject(s.remote, "Shoot", s.name, "spec.provider.workers.0.maximum", s.revision.Load()); err != nil {
			return err
		}
		config, err := s.remote.Find("ConfigMap", authenticationOf(s))
		if err != nil {
			return err
		}
		return cmp.Or(framework.Contains(config.Str("data"), fmt.Sprint("client-", s.revision.Load())), s.published())
	},
	checkReadyCleanup: func(s *subject) error {
		return exactly(markedInGarden(s), "Shoot/"+s.name, "ConfigMap/"+authenticationOf(s))
	},
	checkDeleted:        func(s *subject) error { return absent(s.remote, "Shoot", s.name) },
	checkDeletedCleanup: func(s *subject) error { return exactly(markedInGarden(s)) },
	mayDelete:           func(*subject, string) bool { return false },
	lateWrite:           write{http.MethodPatch, "/core.gardener.cloud/"},
}

func authenticationOf(s *subject) string {
	return s.remote.Get("Shoot", s.name).Str("spec.kubernetes.kubeAPIServer.structuredAuthentication.configMapName")
}

func markedInGarden(s *subject) []string {
	var found []string
	for _, kind := range []string{"Shoot", "ConfigMap"} {
		for _, o := range s.remote.List(kind) {
			if o.GetAnnotations()[ownership.AnnotationOwner] == s.mark() {
				found = append(found, kind+"/"+o.GetName())
			}
		}
	}
	return found
}

// Each revision of an RKE1Cluster changes its configuration and its token, and replaces a pool.
var rke1Kind = &kind{
	name: "RKE1Cluster", prefix: "rke",
	prepare: func(s *subject) {
		s.bed.rancher.AddNodeTemplate(s.proxyRancher(s.bed.rancher), "medium")
		s.controlPlane.PutSecret("private", "config.yaml", []byte("privateRegistries: [{url: images.example.org, user: robot, password: "+s.bed.canary+"}]"))
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf(`forProvider: {rkeConfig: {addonJobTimeout: %[1]d}, rkeConfigSecretRef: {name: private}, kubeconfig: {ttl: 1h%[1]dm, overlap: 1s},
  nodePools: [{name: control, nodeTemplateName: medium, etcd: true, controlPlane: true, worker: true}, {name: work%[1]d, nodeTemplateName: medium, worker: true}]}`,
			s.revision.Load())
	},
	checkReady: func(s *subject) error {
		clusters := inRancher(s)
		if len(clusters) != 1 {
			return errors.Errorf("Rancher has %d clusters of this resource", len(clusters))
		}
		pools, err := s.bed.rancherAdmin.NodePools(s.bed.t.Context(), clusters[0].ID)
		got := []string{fmt.Sprint("timeout ", clusters[0].Config["addonJobTimeout"])}
		for _, pool := range pools {
			got = append(got, pool.Name)
			err = cmp.Or(err, s.checkIdentity("pool "+pool.Name, pool.ID))
		}
		return cmp.Or(err, s.checkIdentity("the cluster", clusters[0].ID), s.published(),
			exactly(got, fmt.Sprint("timeout ", s.revision.Load()), "control", fmt.Sprint("work", s.revision.Load())))
	},
	checkReadyCleanup: onlyThePublishedToken,
	checkDeleted: func(s *subject) error {
		if clusters, tokens := inRancher(s), mintedTokens(s); len(clusters)+len(tokens) > 0 {
			return errors.Errorf("Rancher still has %d clusters and the tokens %v", len(clusters), tokens)
		}
		return nil
	},
	// If the wrong pool or token is deleted, the checks of the pool's identity and of the live token fail.
	mayDelete: func(s *subject, path string) bool {
		return strings.Contains(strings.ToLower(path), "/nodepools/") || mayRevoke(s, path)
	},
	lateWrite: write{http.MethodPost, "/tokens"},
}

// proxyRancher gives the subject a standard user of a Rancher, a proxy in front of that, and a config.
func (s *subject) proxyRancher(server *standin.Server) *standin.User {
	user := server.AddUser(standin.Standard)
	s.rancher = server
	s.startProxy(server.URL, server.CA, func(*http.Request) {
		if s.bed.rancherDown.Load() {
			panic(http.ErrAbortHandler)
		}
	})
	s.issue = func() (string, []byte) {
		token := server.AddToken(user, accessSecret, "", 0)
		s.bed.protectCredential(map[string][]byte{"token": []byte(token)})
		s.token.Store(&token)
		return "token", []byte(token)
	}
	s.revoke = func() {
		for _, name := range append(mintedTokens(s), rancher.TokenName(*s.token.Load())) {
			server.RevokeToken(name)
		}
	}
	s.configure(fmt.Sprintf("rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: %s}}}", s.proxy.URL, s.proxy.CA, accessSecret))
	return user
}

func onlyThePublishedToken(s *subject) error {
	data, err := s.credential()
	return cmp.Or(err, errors.Wrap(exactly(mintedTokens(s), rancher.TokenName(string(data["token"]))), "only the published token may live"))
}

// mayRevoke reports whether a path is that of a token which the provider may delete.
func mayRevoke(s *subject, path string) bool {
	_, token, isToken := strings.Cut(path, "/tokens/")
	if isToken && s.bed.providers.unelected.Load() {
		data, _ := s.credential()
		return token != rancher.TokenName(string(data["token"]))
	}
	return isToken
}

func inRancher(s *subject) []standin.Cluster {
	var found []standin.Cluster
	for _, cluster := range s.bed.rancher.Clusters() {
		if cluster.Name == s.name || cluster.Annotations[ownership.AnnotationOwner] == s.mark() {
			found = append(found, cluster)
		}
	}
	return found
}

func mintedTokens(s *subject) []string {
	var names []string
	for _, token := range s.rancher.Tokens() {
		if strings.HasSuffix(token.Description, s.mark()) {
			names = append(names, token.Name)
		}
	}
	return names
}

// ownsNamespace says that a VCluster creates and deletes its host namespace. The others share theirs with a bystander.
func ownsNamespace(s *subject) bool { return s.number%2 == 1 }

// Each revision of a VCluster is a Helm upgrade that replaces its pod.
var vclusterKind = &kind{
	name: "VCluster", prefix: "virtual",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("")
		s.controlPlane.PutSecret("private", "values.yaml", []byte("controlPlane: {statefulSet: {env: [{name: KEY, value: "+s.bed.canary+"}]}}"))
		if !ownsNamespace(s) {
			framework.Bind(s.bed.t, s.bed.target.Cluster, s.name).PutConfigMap(bystander, "theirs", "yes")
		}
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf(`forProvider: {host: {secretRef: {name: %s}}, namespace: %s, onDelete: {deleteNamespace: true},
  valuesFrom: [{secretRef: {name: private}}], values: {controlPlane: {statefulSet: {pods: {labels: {revision: "%d"}}}}}}`,
			accessSecret, s.name, s.revision.Load())
	},
	checkReady: func(s *subject) error {
		return cmp.Or(
			s.checkObject(s.remote, "StatefulSet", s.name, "spec.template.metadata.labels.revision", s.revision.Load(), "status.updatedReplicas", 1),
			s.checkObject(s.remote, "PersistentVolumeClaim", "data-"+s.name+"-0"), s.checkObject(s.remote, "Service", s.name), s.published())
	},
	checkDeleted: func(s *subject) error { return absent(s.remote, "Service", s.name) },
	checkDeletedCleanup: func(s *subject) error {
		if ownsNamespace(s) {
			return absent(s.remote, "Namespace", s.name)
		}
		return exactly(listObjects(s.remote, "ConfigMap", "Secret", "ServiceAccount", "StatefulSet", "Pod", "PersistentVolumeClaim"), "ConfigMap/"+bystander)
	},
	mayDelete: func(_ *subject, path string) bool { return strings.Contains(path, "/secrets/sh.helm.release.") },
	lateWrite: write{http.MethodPost, "/secrets"},
}
