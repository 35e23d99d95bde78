package rke2plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const (
	// DefaultNamespace is the Fleet workspace that Rancher puts new clusters in.
	DefaultNamespace = "fleet-default"
	// GlobalNamespace holds the cloud credentials that are made in Rancher's UI.
	GlobalNamespace = "cattle-global-data"

	credentialField = "cloudCredentialSecretName"
)

// disclosingFields are the settings of Rancher's node drivers that say where the cloud credential is sent, or which of the driver's files a machine gets.
var disclosingFields = []string{"endpoint", "apiEndpoint", "authUrl", "url", "vcenter", "vcenterPort", "cloudinit"}

// A Credential is a Secret in Rancher's own cluster that machines are made with.
type Credential struct {
	Namespace, Name string
	// OfPool means that a pool names it. Rancher then uses it even if the user cannot read it.
	OfPool bool
}

// cloudCredentials returns those that a cluster and its pools name.
func cloudCredentials(cluster jsontree.Object, namespace string) (found []Credential) {
	add := func(holder jsontree.Object, ofPool bool) {
		credential := Credential{namespace, jsontree.GetAs[string](holder, credentialField), ofPool}
		if name, global := strings.CutPrefix(credential.Name, GlobalNamespace+":"); global {
			credential.Namespace, credential.Name = GlobalNamespace, name
		}
		if credential.Name != "" && !slices.Contains(found, credential) {
			found = append(found, credential)
		}
	}
	add(jsontree.GetAs[jsontree.Object](cluster, "spec"), false)
	for _, pool := range objects(jsontree.Get(cluster, poolsPath...)) {
		add(pool, true)
	}
	return found
}

// Privileged describes the first thing in the spec with which a tenant could reach beyond its own cluster, as in
// "may not <result>". It returns "" if there is none. allowedSecrets are the Secrets in Rancher that anyone may name.
func (d *Desired) Privileged(allowedSecrets []string) string {
	config := jsontree.GetAs[jsontree.Object](d.settings, "spec", "rkeConfig")
	switch _, restores := d.operations[restoreField]; {
	case d.namespace != DefaultNamespace:
		return "choose the namespace " + d.namespace + " in Rancher"
	case restores:
		return "restore a snapshot, which may be another cluster's,"
	case !isZero(config["infrastructureRef"]):
		return "set rkeConfig.infrastructureRef"
	}
	metadata := []any{jsontree.Get(d.settings, "metadata", "labels"), jsontree.Get(d.settings, "metadata", "annotations")}
	for _, pool := range d.pools {
		metadata = append(metadata, pool.fields["labels"], pool.fields["machineDeploymentLabels"], pool.fields["machineDeploymentAnnotations"])
		for _, field := range disclosingFields {
			if pool.config != nil && !isZero(pool.config.fields[field]) {
				return "set machineConfig.fields." + field + ", which could disclose the cloud credential,"
			}
		}
	}
	for _, keys := range objects(metadata) {
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if steersRancher(key) {
				return "set the label or annotation " + key + ", which steers Rancher,"
			}
		}
	}
	for _, name := range d.namedSecrets(config) {
		if name != "" && !slices.Contains(allowedSecrets, name) {
			return "name " + name + ", which is not in allowedRancherSecrets,"
		}
	}
	return ""
}

func steersRancher(key string) bool {
	domain, _, _ := strings.Cut(strings.ToLower(key), "/")
	domain = "." + domain
	return key != "field.cattle.io/description" && (strings.HasSuffix(domain, ".cattle.io") || strings.HasSuffix(domain, ".x-k8s.io"))
}

// namedSecrets returns the Secrets and ConfigMaps that Rancher would read for the spec, and empty strings.
func (d *Desired) namedSecrets(config jsontree.Object) []string {
	names := []string{jsontree.GetAs[string](d.settings, "spec", credentialField), jsontree.GetAs[string](config, "etcd", "s3", "cloudCredentialName")}
	for _, pool := range d.pools {
		names = append(names, jsontree.GetAs[string](pool.fields, credentialField))
	}
	registries := jsontree.GetAs[jsontree.Object](config, "registries", "configs")
	for _, host := range slices.Sorted(maps.Keys(registries)) {
		names = append(names, jsontree.GetAs[string](registries, host, "authConfigSecretName"), jsontree.GetAs[string](registries, host, "tlsSecretName"))
	}
	for _, files := range objects(config["machineSelectorFiles"]) {
		for _, source := range objects(files["fileSources"]) {
			names = append(names, jsontree.GetAs[string](source, "secret", "name"), jsontree.GetAs[string](source, "configMap", "name"))
		}
	}
	for _, file := range d.configFiles() {
		for _, key := range slices.Sorted(maps.Keys(file)) {
			// Rancher looks for the prefix in a trimmed value, and also in the first item of a list.
			for _, item := range listAt(file, jsontree.Path{key}) {
				text, _ := item.(string)
				if name, found := strings.CutPrefix(strings.TrimSpace(text), "secret://"); found {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
