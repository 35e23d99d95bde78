package isolation

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// inputComment is a manifest of 1 MiB that gives no object.
var inputComment = strings.Repeat("#"+strings.Repeat("x", 1022)+"\n", 1024)

// inputList returns count entries of a YAML flow list.
func inputList(count int, entry func(i int) string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = entry(i)
	}
	return strings.Join(entries, ", ")
}

// createInput creates a large object, and deletes it when the test ends, so that the shared API server does not keep it.
func (n *tenant) createInput(name string, object client.Object) {
	n.t.Helper()
	object.SetNamespace(n.Namespace)
	object.SetName(name)
	framework.Check(n.t, n.Client().Create(n.t.Context(), object))
	named := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: name}}
	if _, isSecret := object.(*corev1.Secret); isSecret {
		named.Kind = "Secret"
	}
	n.t.Cleanup(func() { _ = n.Client().Delete(context.Background(), named) })
}

func (n *tenant) putInputBundle(name, fields string, args ...any) {
	n.t.Helper()
	n.Applyf(`{kind: ManifestBundle, metadata: {name: %s}, spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %s, %s}}}`,
		name, n.Namespace, fmt.Sprintf(fields, args...))
}

func inputObject(name string) string {
	return `{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}}"}`
}

func TestInputsThatGrowWhileTheyAreReadFailAlone(t *testing.T) {
	f := newFixture(t)
	n := f.tenant
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(strings.Repeat(inputComment, 16)))
	framework.Check(t, cmp.Or(err, packer.Close()))
	emptyKeys := map[string]string{}
	for i := range 15_000 {
		emptyKeys[strconv.Itoa(i)] = ""
	}
	n.createInput("big", &corev1.ConfigMap{Data: map[string]string{"values.yaml": inputComment}})
	n.createInput("packed", &corev1.ConfigMap{BinaryData: map[string][]byte{"all.yaml.gz": bytes.Repeat(packed.Bytes(), 20)}})
	n.createInput("keys", &corev1.ConfigMap{Data: emptyKeys})
	repeated := func(count int, entry string) string { return inputList(count, func(int) string { return entry }) }
	aliases := "a: &a [" + strings.Repeat("x,", 1000) + "]\nb: &b [" + strings.Repeat("*a,", 1000) + "]\nc: [" + strings.Repeat("*b,", 1000) + "]"

	bundles := map[string]struct{ fields, message string }{
		"templates": {"templates: [" + repeated(1000, "{configMapRef: {name: big}}") + "]", "limit of 64 MiB"},
		"packed":    {"templates: [" + repeated(1000, "{configMapRef: {name: packed}}") + "]", "limit of 64 MiB"},
		"keys":      {"templates: [" + repeated(1000, "{configMapRef: {name: keys}}") + "]", "limit of 20000 keys"},
		"values":    {"templates: [{inline: ''}], valuesFrom: [" + repeated(100, "{configMapRef: {name: big}}") + "]", "limit of 64 MiB"},
		"paths":     {"templates: [{inline: ''}], valuesFrom: [" + repeated(100, "{configMapRef: {name: big, key: values.yaml}, targetPath: a}") + "]", "limit of 64 MiB"},
		"patches":   {"templates: [" + repeated(64, "{configMapRef: {name: big}}") + "], patches: [{patch: '# more'}]", "limit of 64 MiB"},
		"aliases":   {fmt.Sprintf("templates: [{inline: ''}], valuesFrom: [{inline: %q}]", aliases), "aliases expand past the limit"},
	}
	for name, bundle := range bundles {
		n.putInputBundle(name, "%s", bundle.fields)
	}
	for name, bundle := range bundles {
		n.WaitNotSynced(bundleKind, name, "RenderFailed", bundle.message)
	}
	f.newTenant().edit()

	n.putInputBundle("templates", "templates: [%s, %s]", repeated(4, "{configMapRef: {name: big}, raw: true}"), inputObject("mended"))
	n.WaitReady(bundleKind, "templates")
	since := time.Now()
	n.Reconcile(bundleKind, "templates")
	if reads := n.Requests().Since(since).In(n.Namespace).Verb("get").Resource("configmaps"); len(reads) > 0 {
		t.Errorf("Inputs that had not changed were read again:\n%s", reads)
	}
}

func TestManyBundlesWithInputsJustUnderTheLimit(t *testing.T) {
	framework.LoadTest(t)
	const configMaps, perBundle, bundles = 72, 62, 32
	f := newSerialFixture(t)
	n, other := f.tenant, f.newTenant()
	for i := range configMaps {
		n.createInput(fmt.Sprint("part-", i), &corev1.ConfigMap{Data: map[string]string{"all.yaml": inputComment}})
	}
	parts := func(first, count int) string {
		return inputList(count, func(i int) string {
			return fmt.Sprintf("{configMapRef: {name: part-%d}, raw: true}", (first+i)%configMaps)
		})
	}
	for i := range bundles {
		n.putInputBundle(fmt.Sprint("large-", i), "templates: [%s, %s]", parts(i%8, perBundle), inputObject(fmt.Sprint("large-", i)))
	}
	n.putInputBundle("over", "templates: [%s]", parts(0, 1000))
	other.edit()
	framework.Within(t, 3*time.Minute, func() error {
		if count := strings.Count(strings.Join(n.target.Names("ConfigMap"), " "), "large-"); count < bundles {
			return errors.Errorf("%d bundles are applied", count)
		}
		return nil
	})
	n.WaitNotSynced(bundleKind, "over", "RenderFailed", "limit of 64 MiB")

	// A prune reads all inputs again from the API server, and a bundle with dependencies reads theirs beside its own.
	n.putInputBundle("large-0", "templates: [%s, %s], dependsOn: [{name: large-7}]", parts(0, perBundle), inputObject("renamed"))
	n.target.WaitGone("ConfigMap", "large-0")
	n.WaitReady(bundleKind, "large-0")
}

func TestLargeSecretsAreRedactedWithinTheCap(t *testing.T) {
	const secrets, bundles = 4, 32
	f := newFixture(t)
	n := f.tenant
	for i := range secrets {
		var lines strings.Builder
		for line := range 170_000 {
			fmt.Fprintln(&lines, strconv.FormatInt(int64(2_000_000+170_000*i+line), 36))
		}
		n.createInput(fmt.Sprint("lines-", i), &corev1.Secret{Data: map[string][]byte{"text": []byte(lines.String())}})
	}
	values := inputList(secrets, func(i int) string {
		return fmt.Sprintf("{secretRef: {name: lines-%d, key: text}, targetPath: v%[1]d}", i)
	})
	for i := range bundles {
		n.Applyf(`{kind: ManifestBundle, metadata: {name: waiting-%d}, spec: {forProvider: {cluster: {secretRef: {name: nowhere}}, valuesFrom: [%s], templates: [%s]}}}`,
			i, values, inputObject("one"))
	}
	for i := range bundles {
		n.WaitNotReady(bundleKind, fmt.Sprint("waiting-", i), "WaitingForInput", "Secret nowhere does not exist")
	}
}

func TestTheMemoryLimitsAreLogged(t *testing.T) {
	t.Parallel()
	provider := framework.New(t).CappedProvider()
	framework.Check(t, framework.Contains(provider.Log(), `"containerMiB"`, `"softLimitMiB"`))
}
