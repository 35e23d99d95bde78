package faults

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func nodesOf(s *subject) []string { return []string{s.name + "-a", s.name + "-b", s.name + "-c"} }

// Each revision of an ExternalCluster has another address. Deleting it also deletes its Nodes.
var externalKind = &kind{
	name: "ExternalCluster", prefix: "external",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("")
	},
	beforeCreate: func(s *subject) {
		for _, node := range nodesOf(s) {
			s.remote.Applyf("{kind: Node, metadata: {name: %s, labels: {subject: %s}}}", node, s.name)
		}
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf("forProvider: {secretRef: {name: %s}, server: %q, onDelete: {deleteNodes: true, gracePeriod: 1s}}", accessSecret, s.alias())
	},
	checkReady: func(s *subject) error {
		data, err := s.credential()
		for _, node := range nodesOf(s) {
			err = cmp.Or(err, s.checkObject(s.remote, "Node", node))
		}
		return cmp.Or(err, exactly([]string{string(data["endpoint"])}, s.alias()))
	},
	checkReadyCleanup: func(s *subject) error {
		data, err := s.credential()
		return cmp.Or(err, framework.Contains(string(data["token"]), *s.token.Load()))
	},
	checkDeleted: func(s *subject) (err error) {
		for _, node := range nodesOf(s) {
			err = cmp.Or(err, absent(s.remote, "Node", node))
		}
		return err
	},
	mayDelete: func(*subject, string) bool { return false },
	lateWrite: write{http.MethodPut, "/secrets/"},
}

func sourcesOf(s *subject) []string {
	return []string{"kept", fmt.Sprint("temporary", s.revision.Load())}
}

// Each revision of a KubeconfigMerge replaces one of its two sources, in the kubeconfig and in Argo CD.
var mergeKind = &kind{
	name: "KubeconfigMerge", prefix: "merge",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("argoCD: {namespace: " + s.name + "}")
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf("forProvider: {argoCD: {}, sources: [{name: kept, secretRef: {name: %[1]s}}, {name: %[2]s, secretRef: {name: %[1]s}, server: %[3]q}]}",
			accessSecret, sourcesOf(s)[1], s.alias())
	},
	checkReady: func(s *subject) error {
		data, err := s.credential()
		if err != nil {
			return err
		}
		config, err := clientcmd.Load(data["kubeconfig"])
		if err != nil {
			return err
		}
		registered := inArgoCD(s)
		return cmp.Or(exactly(slices.Collect(maps.Keys(config.Contexts)), sourcesOf(s)...),
			exactly(slices.Collect(maps.Keys(registered)), sourcesOf(s)...), s.checkIdentity("the kept cluster in Argo CD", string(registered["kept"].UID)))
	},
	checkReadyCleanup: func(s *subject) error {
		data, err := s.credential()
		for _, secret := range inArgoCD(s) {
			err = cmp.Or(err, framework.Contains(string(secret.Data["config"]), *s.token.Load()))
		}
		return cmp.Or(err, framework.Contains(string(data["kubeconfig"]), *s.token.Load()))
	},
	checkDeleted: func(s *subject) error { return exactly(slices.Collect(maps.Keys(inArgoCD(s)))) },
	mayDelete:    (*subject).isOutdated,
	lateWrite:    write{http.MethodPost, "/secrets"},
}

// inArgoCD returns the cluster Secrets by the names of their sources.
func inArgoCD(s *subject) map[string]corev1.Secret {
	found := map[string]corev1.Secret{}
	for _, o := range s.controlPlane.List("Secret") {
		var secret corev1.Secret
		if o.Into(&secret); secret.Labels["argocd.argoproj.io/secret-type"] == "cluster" {
			found[strings.TrimPrefix(string(secret.Data["name"]), s.name+".")] = secret
		}
	}
	return found
}

const bundleTemplate = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {revision: "{{ .revision }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + bystander + `}, data: {ours: "{{ .revision }}"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: kept}, stringData: {password: "{{ .password }}"}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{ .namespace }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "temporary{{ .revision }}", annotations: {clusters.m.crossplane.io/wave: "1"}}}
---
{apiVersion: v1, kind: "{{ .temporaryKind }}", metadata: {name: "temporary{{ .revision }}"}}
`

var temporaryKinds = []string{"ServiceAccount", "LimitRange", "ResourceQuota"}

func temporaryKind(s *subject) string {
	return temporaryKinds[int(s.revision.Load())%len(temporaryKinds)]
}

func onTarget(s *subject) []string {
	return listObjects(s.remote, append([]string{"ConfigMap", "Secret"}, temporaryKinds...)...)
}

// Each revision of a ManifestBundle changes some objects, shares one with
// another owner, and prunes others, including the last object of a kind.
var bundleKind = &kind{
	name: "ManifestBundle", prefix: "bundle",
	prepare: func(s *subject) {
		s.proxyTarget()
		s.configure("")
		s.controlPlane.PutSecret("private", "values.yaml", []byte("password: "+s.bed.canary))
		framework.Bind(s.bed.t, s.bed.target.Cluster, s.name).PutConfigMap(bystander, "theirs", "yes")
	},
	spec: func(s *subject) string {
		return fmt.Sprintf(`forProvider: {cluster: {secretRef: {name: %s}}, namespace: %s, templates: [{inline: %q}],
  valuesFrom: [{secretRef: {name: private}}], values: {revision: %d, temporaryKind: %s}}`, accessSecret, s.name, bundleTemplate, s.revision.Load(), temporaryKind(s))
	},
	checkReady: func(s *subject) error {
		temporary := fmt.Sprint("/temporary", s.revision.Load())
		return cmp.Or(
			s.checkObject(s.remote, "ConfigMap", "kept", "data.revision", s.revision.Load()),
			s.checkObject(s.remote, "ConfigMap", bystander, "data.ours", s.revision.Load(), "data.theirs", "yes"),
			s.checkObject(s.remote, "Secret", "kept", "data.password", base64.StdEncoding.EncodeToString([]byte(s.bed.canary))),
			s.checkObject(s.remote, "ClusterRole", s.name),
			exactly(onTarget(s), "ConfigMap/kept", "ConfigMap/"+bystander, "Secret/kept", "ConfigMap"+temporary, temporaryKind(s)+temporary))
	},
	checkDeleted: func(s *subject) error {
		return cmp.Or(exactly(onTarget(s), "ConfigMap/"+bystander), absent(s.remote, "ClusterRole", s.name))
	},
	mayDelete: (*subject).isOutdated,
	lateWrite: write{http.MethodPatch, "/temporary"},
}
