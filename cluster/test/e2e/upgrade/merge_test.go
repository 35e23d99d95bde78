package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

const baseKubeconfig = `{apiVersion: v1, kind: Config, clusters: [{name: base, cluster: {server: "https://base.example.org"}}],
  users: [{name: base, user: {}}], contexts: [{name: base, context: {cluster: base, user: base}}]}`

// The KubeconfigMerge has a base and a source of each form, and registers the sources with Argo CD.
// Its edit changes a label of the Argo CD Secrets, and drops another label and a source.
var kubeconfigMerge = resource{
	kind: "KubeconfigMerge", name: "merge",
	prepare: func(f *fixture) {
		f.PutSecret("base", "kubeconfig", []byte(baseKubeconfig))
		// Argo CD takes each address once, so this source reaches the target cluster through a proxy.
		f.PutSecret("dropped", "kubeconfig", f.target.Proxy().Kubeconfig)
	},
	spec: func(_ *fixture, rev revision) string {
		return fmt.Sprintf(`base: {secretRef: {name: base}}, argoCD: {project: platform, labels: {revision: "%d", %s}},
  sources: [{ref: {kind: ExternalCluster, name: external}}, {ref: {kind: RKE1Cluster, name: rke}}, {selector: {matchLabels: {name: virtual}}}, %s]`,
			rev, onlyOriginal(rev, "dropped: soon"), onlyOriginal(rev, "{secretRef: {name: dropped}}"))
	},
	storedAnnotations: []string{"bound-to"}, storedStatus: []string{"revision", "sources"},
	observedField: "healthy",
	inEffect: func(f *fixture, rev revision) error {
		merged, err := clientcmd.Load(f.Secret("merge-connection")["kubeconfig"])
		if err != nil {
			return err
		}
		sources := []string{"external", "rke", "virtual", onlyOriginal(rev, "dropped")}
		registered := f.argoCDSecrets()
		return cmp.Or(
			sameSet("contexts", slices.Collect(maps.Keys(merged.Contexts)), append(sources, "base")...),
			sameSet("clusters in Argo CD", slices.Collect(maps.Keys(registered)), sources...),
			hasFields(f.Cluster, "Secret", registered["external"], map[string]string{
				"metadata.labels.revision": fmt.Sprint(rev),
				"metadata.labels.dropped":  onlyOriginal(rev, "soon"),
			}))
	},
	deleted: func(f *fixture) error {
		return sameSet("clusters in Argo CD", slices.Collect(maps.Keys(f.argoCDSecrets())))
	},
}

// argoCDSecrets returns the names of Argo CD's cluster Secrets, by the name of their source.
func (f *fixture) argoCDSecrets() map[string]string {
	names := map[string]string{}
	for _, o := range f.List("Secret") {
		var secret corev1.Secret
		if o.Into(&secret); secret.Labels["argocd.argoproj.io/secret-type"] == "cluster" {
			names[strings.TrimPrefix(string(secret.Data["name"]), f.Namespace+".")] = secret.Name
		}
	}
	return names
}
