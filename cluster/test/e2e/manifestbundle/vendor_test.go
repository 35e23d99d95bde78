package manifestbundle

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func gzipped(t *testing.T, text string) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	framework.Check(t, err)
	framework.Check(t, w.Close())
	return packed.Bytes()
}

// The file lists its objects in the worst order for applying. Its webhook has no server, so once
// the webhook exists, every write of a Certificate fails.
func TestVendorManifestIsInstalledAndRemoved(t *testing.T) {
	f := newFixture(t)
	file, err := os.ReadFile("testdata/vendor.yaml")
	framework.Check(t, err)
	name := f.Namespace + "-system"
	f.PutSecret("vendor", "install.yaml.gz", gzipped(t, strings.ReplaceAll(string(file), "acme-system", name)))
	f.target = f.target.In(name)
	f.putBundle("app", "", "templates: [{secretRef: {name: vendor}, raw: true}]")

	f.target.CompleteRollout("controller")
	f.target.CompleteJob("startup-check")
	want(t, "objects", 12, f.WaitReady(kind, "app").Int("status.atProvider.healthy"))
	want(t, "the alert", "{{ $labels.pod }} is down", f.target.Get("ConfigMap", "alerts").Str("data.summary"))
	order := resourcesOf(f.requests().Writes())
	want(t, "the first writes", []string{"customresourcedefinitions", "namespaces"}, slices.Sorted(slices.Values(order[:2])))
	want(t, "the last write", "validatingwebhookconfigurations", order[len(order)-1])

	// Vendors leave the webhook's caBundle empty, for a CA injector to fill in.
	f.target.Applyf(`{kind: ValidatingWebhookConfiguration, metadata: {name: %s}, webhooks: [{name: check.%[1]s.example.org, clientConfig: {caBundle: YQ==}}]}`, name)
	f.target.WaitGone("Job", "startup-check")
	f.wantAtRest("app")
	want(t, "caBundle", "YQ==", f.target.Get("ValidatingWebhookConfiguration", name).Str("webhooks.0.clientConfig.caBundle"))

	// The operator must be deleted after the objects whose finalizers it removes.
	certificate := "Certificate." + name + ".example.org"
	f.target.Patch(certificate, "serving", "metadata: {finalizers: [example.org/revoke]}")
	deleted := time.Now()
	f.Delete(kind, "app")
	f.WaitNotReady(kind, "app", "Deleting", "serving")
	f.Reconcile(kind, "app")
	want(t, "deletes so far", []string{"validatingwebhookconfigurations", "certificates"}, slices.Compact(resourcesOf(f.requests().Since(deleted).Verb("delete"))))
	f.target.Patch(certificate, "serving", "metadata: {finalizers: null}")
	f.WaitGone(kind, "app")
	for _, kind := range []string{"Namespace", "ClusterRole", "ClusterRoleBinding", "ValidatingWebhookConfiguration"} {
		want(t, kind+" exists", false, f.target.Exists(kind, name))
	}
	want(t, "the CRD exists", false, f.target.Exists("CustomResourceDefinition", "certificates."+name+".example.org"))
}

func resourcesOf(requests stack.Requests) []string {
	var resources []string
	for _, r := range requests {
		resources = append(resources, r.Resource)
	}
	return resources
}
