package rke1plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// pattern is a path below the RKE configuration, split at dots; * stands for any key or index.
type pattern string

func matchesAny(patterns []pattern, p path) bool {
	if len(p) < 2 || p[0] != configKey {
		return false
	}
	return slices.ContainsFunc(patterns, func(pat pattern) bool {
		return slices.EqualFunc(strings.Split(string(pat), "."), p[1:], func(want, key string) bool { return want == "*" || want == key })
	})
}

// hiddenFields are stored by Rancher and never returned.
var hiddenFields = []pattern{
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

// overwrittenFields are set by Rancher's controllers, some time after each write.
var overwrittenFields = []pattern{"authentication.strategy"}

// switchBlocks turn a feature on by being there, and Rancher fills them with
// defaults. One goes as a whole once its owner sets nothing in it.
var switchBlocks = []pattern{
	"cloudProvider.*",
	"cloudProvider.awsCloudProvider.serviceOverride.*",
	"cloudProvider.vsphereCloudProvider.virtualCenter.*",
	"dns.linearAutoscalerParams",
	"network.aciNetworkProvider",
	"network.weaveNetworkProvider",
	"services.etcd.backupConfig.s3BackupConfig",
}

// keptBlocks stay when they are emptied. Without the first, backups would stop
// instead of going back to Rancher's defaults. In place of the others, Rancher keeps the old block.
var keptBlocks = []pattern{"services.etcd.backupConfig", "upgradeStrategy", "upgradeStrategy.nodeDrainInput"}

// createDefaults are what Rancher gives to the absent fields of a block in a create. After a replace
// it only shows them, and acts on zero: a backup retention that reads 6 then deletes every backup.
var createDefaults = []struct {
	block  path
	fields map[string]any
}{
	{nil, map[string]any{"dockerRootDir": "/var/lib/docker", "enableNetworkPolicy": false}},
	{path{configKey}, map[string]any{"ignoreDockerVersion": true}},
	{path{configKey, "services", "etcd", "backupConfig"}, map[string]any{
		"enabled": true, "intervalHours": json.Number("12"), "retention": json.Number("6"), "timeout": json.Number("300"),
	}},
	{path{configKey, "upgradeStrategy", "nodeDrainInput"}, map[string]any{
		"ignoreDaemonSets": true, "gracePeriod": json.Number("-1"), "timeout": json.Number("120"),
	}},
	{path{configKey, "ingress"}, map[string]any{"defaultBackend": true, "defaultIngressClass": true}},
	{path{configKey, "dns", "linearAutoscalerParams"}, map[string]any{
		"coresPerReplica": json.Number("128"), "nodesPerReplica": json.Number("4"), "min": json.Number("1"), "preventSinglePointFailure": true,
	}},
}

func fillDefaults(body map[string]any) {
	for _, defaults := range createDefaults {
		target, _ := lookup(body, defaults.block).(map[string]any)
		for key, value := range defaults.fields {
			if target != nil && target[key] == nil {
				target[key] = value
			}
		}
	}
}

// triggerNames are the one-shot requests that Rancher resets once it has acted.
var triggerNames = []string{"restore", "rotateCertificates", "rotateEncryptionKey"}

func isHidden(p path, value any) bool {
	return matchesAny(hiddenFields, p) ||
		matchesAny([]pattern{"services.kubelet.extraEnv.*"}, p) && strings.Contains(text(value), "AWS_SECRET_ACCESS_KEY")
}

// A hiddenValue is a password or key in a configuration.
type hiddenValue struct {
	path  path
	value any
}

func hiddenValues(p path, value any) []hiddenValue {
	if isHidden(p, value) {
		return []hiddenValue{{p, value}}
	}
	var found []hiddenValue
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			found = append(found, hiddenValues(p.child(key), v[key])...)
		}
	case []any:
		for i, item := range v {
			found = append(found, hiddenValues(p.child(strconv.Itoa(i)), item)...)
		}
	}
	return found
}

// checkHidden refuses a password that YAML has read as something else: 012345 would be sent as 5349, and never shown.
func checkHidden(hidden []hiddenValue) error {
	for _, h := range hidden {
		switch h.value.(type) {
		case json.Number, bool:
			return errors.Errorf("%s is a number or a boolean, and may not be what was typed; put it in quotes", h.path.display())
		}
	}
	return nil
}

// Secrets lists the passwords and keys in the configuration, wherever they came from.
func (d *Desired) Secrets() []string {
	var secrets []string
	for _, h := range d.hidden {
		if s, ok := h.value.(string); ok {
			secrets = append(secrets, s)
		}
	}
	return secrets
}

// takeTriggers removes the triggers from a configuration and returns those that are armed.
func takeTriggers(config map[string]any) map[string]any {
	armed := armedTriggers(config)
	for _, name := range triggerNames {
		delete(config, name)
	}
	return armed
}

func armedTriggers(config map[string]any) map[string]any {
	armed := map[string]any{}
	if text(lookup(config, path{"restore", "restore"})) == "true" {
		armed["restore"] = config["restore"]
	}
	if config["rotateCertificates"] != nil {
		armed["rotateCertificates"] = config["rotateCertificates"]
	}
	if text(config["rotateEncryptionKey"]) == "true" {
		armed["rotateEncryptionKey"] = true
	}
	return armed
}

// TriggerPending reports whether a live cluster has a rotation or restore to
// finish. A replace made just as Rancher resets the trigger would repeat it.
func TriggerPending(live map[string]any) bool {
	config, _ := live[configKey].(map[string]any)
	return len(armedTriggers(config)) > 0
}

// IsRKE1 reports whether a live cluster is built by RKE1, rather than imported or hosted.
func IsRKE1(live map[string]any) bool { return live[configKey] != nil }
