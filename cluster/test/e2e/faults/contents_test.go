package faults

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func nodesOf(s *subject) []string { return []string{s.name + "-a", s.name + "-b", s.name + "-c"} }

// Each revision of an ExternalCluster has another address. Its deletion takes its Nodes.
var externalKind = &kind{
	name: "ExternalCluster", prefix: "external",
	prepare: func(s *subject) {
		s.frontTarget()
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
	inEffect: func(s *subject) error {
		data, err := s.credential()
		for _, node := range nodesOf(s) {
			err = cmp.Or(err, s.holds(s.remote, "Node", node))
		}
		return cmp.Or(err, exactly([]string{string(data["endpoint"])}, s.alias()))
	},
	tidy: func(s *subject) error {
		data, err := s.credential()
		return cmp.Or(err, framework.Contains(string(data["token"]), *s.token.Load()))
	},
	released: func(s *subject) (err error) {
		for _, node := range nodesOf(s) {
			err = cmp.Or(err, absent(s.remote, "Node", node))
		}
		return err
	},
	mayDelete: func(*subject, string) bool { return false },
}

func sourcesOf(s *subject) []string {
	return []string{"kept", fmt.Sprint("passing", s.revision.Load())}
}

// Each revision of a KubeconfigMerge replaces one of its two sources, in the kubeconfig and in Argo CD.
var mergeKind = &kind{
	name: "KubeconfigMerge", prefix: "merge",
	prepare: func(s *subject) {
		s.frontTarget()
		s.configure("argoCD: {namespace: " + s.name + "}")
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf("forProvider: {argoCD: {}, sources: [{name: kept, secretRef: {name: %[1]s}}, {name: %[2]s, secretRef: {name: %[1]s}, server: %[3]q}]}",
			accessSecret, sourcesOf(s)[1], s.alias())
	},
	inEffect: func(s *subject) error {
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
			exactly(slices.Collect(maps.Keys(registered)), sourcesOf(s)...), s.same("the kept cluster in Argo CD", string(registered["kept"].UID)))
	},
	tidy: func(s *subject) error {
		data, err := s.credential()
		for _, secret := range inArgoCD(s) {
			err = cmp.Or(err, framework.Contains(string(secret.Data["config"]), *s.token.Load()))
		}
		return cmp.Or(err, framework.Contains(string(data["kubeconfig"]), *s.token.Load()))
	},
	released: func(s *subject) error { return exactly(slices.Collect(maps.Keys(inArgoCD(s)))) },
	// The entry that stays is known by its identity.
	mayDelete: func(_ *subject, target string) bool {
		return path.Base(target) != connectionSecret && path.Base(target) != accessSecret
	},
}

// inArgoCD returns the cluster Secrets by the names of their sources.
func inArgoCD(s *subject) map[string]corev1.Secret {
	found := map[string]corev1.Secret{}
	for _, o := range s.home.List("Secret") {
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
{apiVersion: v1, kind: ConfigMap, metadata: {name: "passing{{ .revision }}", annotations: {clusters.m.crossplane.io/wave: "1"}}}
---
{apiVersion: v1, kind: "{{ .passingKind }}", metadata: {name: "passing{{ .revision }}"}}
`

var passingKinds = []string{"ServiceAccount", "LimitRange", "ResourceQuota"}

func passingKind(s *subject) string { return passingKinds[int(s.revision.Load())%len(passingKinds)] }

func onTarget(s *subject) []string {
	return inventory(s.remote, append([]string{"ConfigMap", "Secret"}, passingKinds...)...)
}

// Each revision of a ManifestBundle changes some objects, shares one, and prunes others, a whole kind among them.
var bundleKind = &kind{
	name: "ManifestBundle", prefix: "bundle",
	prepare: func(s *subject) {
		s.frontTarget()
		s.configure("")
		s.home.PutSecret("private", "values.yaml", []byte("password: "+s.w.canary))
		framework.Bind(s.w.t, s.w.target.Cluster, s.name).PutConfigMap(bystander, "theirs", "yes")
	},
	spec: func(s *subject) string {
		return fmt.Sprintf(`forProvider: {cluster: {secretRef: {name: %s}}, namespace: %s, templates: [{inline: %q}],
  valuesFrom: [{secretRef: {name: private}}], values: {revision: %d, passingKind: %s}}`, accessSecret, s.name, bundleTemplate, s.revision.Load(), passingKind(s))
	},
	inEffect: func(s *subject) error {
		passing := fmt.Sprint("/passing", s.revision.Load())
		return cmp.Or(
			s.holds(s.remote, "ConfigMap", "kept", "data.revision", s.revision.Load()),
			s.holds(s.remote, "ConfigMap", bystander, "data.ours", s.revision.Load(), "data.theirs", "yes"),
			s.holds(s.remote, "Secret", "kept", "data.password", base64.StdEncoding.EncodeToString([]byte(s.w.canary))),
			s.holds(s.remote, "ClusterRole", s.name),
			exactly(onTarget(s), "ConfigMap/kept", "ConfigMap/"+bystander, "Secret/kept", "ConfigMap"+passing, passingKind(s)+passing))
	},
	released: func(s *subject) error {
		return cmp.Or(exactly(onTarget(s), "ConfigMap/"+bystander), absent(s.remote, "ClusterRole", s.name))
	},
	mayDelete: func(s *subject, target string) bool {
		return path.Base(target) == fmt.Sprint("passing", s.revision.Load()-1)
	},
}
