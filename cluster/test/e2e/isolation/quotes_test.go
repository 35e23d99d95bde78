package isolation

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// protectParts makes the test fail if any ten characters of a value leak.
func (f *fixture) protectParts(value string) {
	for i := 0; i+10 <= len(value); i += 3 {
		f.Protect(value[i : i+10])
	}
}

// quotedParts returns a CEL expression that quotes the start, the middle and the end of a text.
func quotedParts(text string) string {
	return strings.ReplaceAll(`'starts with ' + X.substring(0, 20) + ', has "' + X.substring(25, 37) + '" and ends in ' + X.substring(size(X) - 20) + ', so it is weak'`, "X", text)
}

func TestAPolicyThatQuotesPartsOfABundlesSecretLeaksNothing(t *testing.T) {
	f := newFixture(t)
	n, password := f.tenant, framework.Random(20)+framework.Random(20)+framework.Random(20)
	f.protectParts(password)
	f.protectParts(base64.StdEncoding.EncodeToString([]byte(password)))
	n.PutSecret("private", "values.yaml", []byte("password: "+password))
	n.target.Quote("configmaps", "false", quotedParts("object.data.password"), "Deny")
	n.target.Quote("secrets", "false", quotedParts("object.data.password"), "Deny")

	for name, fields := range map[string]string{"plain": "kind: ConfigMap, data", "encoded": "kind: Secret, stringData"} {
		n.putInputBundle(name, `valuesFrom: [{secretRef: {name: private}}], templates: [{inline: "{apiVersion: v1, metadata: {name: app}, %s: {password: {{ .password }} }}"}]`, fields)
		n.WaitNotSynced(bundleKind, name, "ApplyFailed", `starts with [redacted], has "[redacted]" and ends in [redacted], so it is weak`)
	}
}

func TestAPolicyThatQuotesPartsOfAConnectionSecretLeaksNothing(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"Deny", "Warn"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			f := &fixture{Env: framework.New(t), t: t}
			provider := f.CappedProvider()
			n := f.tenantOn(f.Cluster)
			// The token is the last thing in a published kubeconfig.
			token, baseToken := n.target.AdminToken(), framework.Random(24)
			f.protectParts(token)
			f.protectParts(baseToken)
			n.PutSecret("base", "kubeconfig", []byte("users: [{name: zoe, user: {token: "+baseToken+"}}]"))
			n.Quote("secrets", "false", "'ends in ' + object.data.kubeconfig.substring(size(object.data.kubeconfig) - 28) + ', so it is weak'", action)
			n.Apply(`{kind: ExternalCluster, metadata: {name: one}, spec: {writeConnectionSecretToRef: {name: one}, forProvider: {secretRef: {name: target}}}}`)
			n.Apply(`{kind: KubeconfigMerge, metadata: {name: all}, spec: {writeConnectionSecretToRef: {name: all},
  forProvider: {base: {secretRef: {name: base}}, sources: [{secretRef: {name: target}}]}}}`)
			for kind, name := range map[string]string{"ExternalCluster": "one", "KubeconfigMerge": "all"} {
				if action == "Deny" {
					n.WaitNotSynced(kind, name, "CannotPublish", "ends in [redacted], so it is weak")
				} else {
					n.WaitReady(kind, name)
				}
			}
			framework.Eventually(t, func() error { return framework.Contains(provider.Log(), "ends in [redacted], so it is weak") })
		})
	}
}
