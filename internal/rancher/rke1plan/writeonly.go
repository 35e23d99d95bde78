package rke1plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// writeOnlyFields hold the passwords and keys that Rancher stores and never returns.
var writeOnlyFields = []pattern{
	"bastionHost.sshKey",
	"cloudProvider.azureCloudProvider.aadClientCertPassword",
	"cloudProvider.azureCloudProvider.aadClientSecret",
	"cloudProvider.openstackCloudProvider.global.password",
	"cloudProvider.vsphereCloudProvider.global.password",
	"cloudProvider.vsphereCloudProvider.virtualCenter.*.password",
	"network.aciNetworkProvider.apicUserKey",
	"network.aciNetworkProvider.kafkaClientKey",
	"network.aciNetworkProvider.token",
	"network.weaveNetworkProvider.password",
	"nodes.*.sshKey",
	"privateRegistries.*.ecrCredentialPlugin.awsAccessToken",
	"privateRegistries.*.ecrCredentialPlugin.awsSecretAccessKey",
	"privateRegistries.*.password",
	"services.etcd.backupConfig.s3BackupConfig.secretKey",
	"services.kubeApi.secretsEncryptionConfig.customConfig.resources",
}

func isWriteOnly(path jsontree.Path, value any) bool {
	return matchesAny(writeOnlyFields, path) ||
		matchesAny([]pattern{"services.kubelet.extraEnv.*"}, path) && strings.Contains(scalarText(value), "AWS_SECRET_ACCESS_KEY")
}

// A writeOnlyValue is a password or key in a configuration.
type writeOnlyValue struct {
	path  jsontree.Path
	value any
}

func findWriteOnly(path jsontree.Path, value any) []writeOnlyValue {
	if isWriteOnly(path, value) {
		return []writeOnlyValue{{path, value}}
	}
	var found []writeOnlyValue
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			found = append(found, findWriteOnly(path.Join(key), v[key])...)
		}
	case []any:
		for i, item := range v {
			found = append(found, findWriteOnly(path.Join(strconv.Itoa(i)), item)...)
		}
	}
	return found
}

// validateWriteOnly rejects a password that YAML parsed as a number or a boolean.
// 012345 would be sent as 5349, and nobody would notice, because Rancher never returns it.
func validateWriteOnly(values []writeOnlyValue) error {
	for _, v := range values {
		switch v.value.(type) {
		case json.Number, bool:
			return errors.Errorf("%s is a number or a boolean, and may not be what was typed; put it in quotes", displayPath(v.path...))
		}
	}
	return nil
}

// Secrets returns the passwords and keys in the configuration, including those that were not read from a Secret.
func (d *Desired) Secrets() []string {
	var secrets []string
	for _, v := range d.writeOnly {
		if s, ok := v.value.(string); ok {
			secrets = append(secrets, s)
		}
	}
	return secrets
}
