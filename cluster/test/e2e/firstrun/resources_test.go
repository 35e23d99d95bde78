package firstrun_test

import (
	"fmt"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// In each of these functions, the argument "more" holds additional fields for the resource's spec.

// shootText returns a Shoot without workers.
func shootText(name, more string) string {
	return fmt.Sprintf(`{kind: Shoot, metadata: {name: %s},
  spec: {forProvider: {region: eu-west-1, cloudProfile: {name: aws}, provider: {type: aws}}, %s}}`, name, more)
}

// mergeText returns a merge of the Secret "target" into a Secret of its own name.
func mergeText(name, more string) string {
	return fmt.Sprintf(`{kind: KubeconfigMerge, metadata: {name: %[1]s},
  spec: {forProvider: {sources: [{secretRef: {name: target}}]}, writeConnectionSecretToRef: {name: %[1]s}, %[2]s}}`, name, more)
}

// bundleText returns a bundle that keeps a ConfigMap of its own name on the cluster in the Secret "target".
func bundleText(e *framework.Env, name, more string) string {
	return fmt.Sprintf(`{kind: ManifestBundle, metadata: {name: %[1]s},
  spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %[2]s,
    templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {a: b}}"}]}, %[3]s}}`, name, e.Namespace, more)
}

func configRef(kind, name string) string {
	return fmt.Sprintf("providerConfigRef: {kind: %s, name: %s}", kind, name)
}
