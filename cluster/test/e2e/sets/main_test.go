// Package sets tests ManifestBundleSet with the real binary on real API servers. Each cluster of a fleet is a proxy with its own
// address and CA in front of one API server, so its objects carry its name. A link above a test is to a report about another system, whose fault the test rules out.
package sets

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	kind   = "ManifestBundleSet"
	set    = "addons"
	prefix = "clusters.m.crossplane.io/"

	// quiet is how long a test watches for something that must not happen.
	quiet = 2 * time.Second

	// settings gives each cluster a ConfigMap of its name. The value "broken" does not render.
	settings = `{{ if eq (toString .value) "broken" }}{{ fail "this value is broken" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ cluster.name }}"}
data: {value: "{{ .value }}"}
`
	// workload gives each cluster a Deployment, which is healthy only when the test says so.
	workload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ cluster.name }}"}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:{{ .value }}"}]}
`
	canary = `{name: canary, clusters: {matchLabels: {ring: canary}}}`
	gated  = `{name: prod, clusters: {matchLabels: {ring: prod}}, approval: true}`
)

func TestMain(m *testing.M) {
	// Polling is off, so a test passes only if a watch or a deadline triggers the reconcile.
	framework.Main(m, framework.Options{Shards: true, Provider: stack.ProviderOptions{Flags: []string{"--poll=1h", "--debug"}}})
}

// A fleet is a namespace of ExternalClusters, whose objects go to the namespace of the same name on the target cluster.
type fleet struct {
	*framework.Env

	t       *testing.T
	target  *framework.Cluster
	proxies map[string]*framework.Proxy
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	return &fleet{Env: e, t: t, target: e.Target(), proxies: map[string]*framework.Proxy{}}
}

// add creates Ready clusters with the label ring.
func (f *fleet) add(ring string, names ...string) *fleet {
	f.t.Helper()
	for _, name := range names {
		f.proxies[name] = f.target.Proxy()
		f.PutSecret(name+"-source", "kubeconfig", f.proxies[name].Kubeconfig)
		f.register(name, name, ring)
	}
	for _, name := range names {
		f.WaitReady("ExternalCluster", name)
	}
	return f
}

// register creates a resource for the cluster that was added as source.
func (f *fleet) register(name, source, ring string) {
	f.t.Helper()
	f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {ring: %[3]s, fleet: apps}},
  spec: {forProvider: {secretRef: {name: %[2]s-source}}, writeConnectionSecretToRef: {name: %[1]s-connection}}}`, name, source, ring)
}

func (f *fleet) label(cluster, labels string) {
	f.t.Helper()
	f.Patch("ExternalCluster", cluster, "metadata: {labels: {"+labels+"}}")
}

// cutOff makes a cluster unreachable, waits until the set says so, and returns the function that brings it back.
func (f *fleet) cutOff(cluster string) (restore func()) {
	f.t.Helper()
	rule := f.proxies[cluster].Inject(faultproxy.Match{}, faultproxy.Answer(503))
	f.proxies[cluster].Cut()
	f.WaitFor(kind, set, func(o framework.Object) error {
		return framework.Contains(o.Str("status.atProvider.skipped"), "ExternalCluster/"+cluster)
	})
	return rule.Remove
}

// manifest returns a set of the clusters with the label fleet. bundle and fields are in flow style.
func (f *fleet) manifest(name, bundle string, fields ...string) string {
	return fmt.Sprintf("{kind: %s, metadata: {name: %s}, spec: {forProvider: {clusters: {matchLabels: {fleet: apps}}, bundle: {namespace: %s, %s}, %s}}}",
		kind, name, f.Namespace, bundle, strings.Join(fields, ", "))
}

// put creates or replaces the set. It reads its template and its value from ConfigMaps.
func (f *fleet) put(template string, fields ...string) {
	f.t.Helper()
	f.PutConfigMap("templates", "objects.yaml", template)
	if !f.Exists("ConfigMap", "values") {
		f.edit("1")
	}
	f.Apply(f.manifest(set, "templates: [{configMapRef: {name: templates}}], valuesFrom: [{configMapRef: {name: values}}]", fields...))
}

func (f *fleet) edit(value string) {
	f.t.Helper()
	f.PutConfigMap("values", "values.yaml", "value: "+value)
}

// next edits the value, and returns the new revision once the set reports it.
func (f *fleet) next(value string) string {
	f.t.Helper()
	before := f.status("revision")
	f.edit(value)
	return f.awaitRevisionAfter(before)
}

func (f *fleet) awaitRevisionAfter(before string) string {
	f.t.Helper()
	return f.WaitFor(kind, set, func(o framework.Object) error {
		if got := o.Str("status.atProvider.revision"); got == before || got == "" {
			return errors.Errorf("the revision is still %q: %s", got, o.Summary())
		}
		return nil
	}).Str("status.atProvider.revision")
}

// setRollout changes fields of spec.forProvider.rollout, which is no new revision.
func (f *fleet) setRollout(fields string) {
	f.t.Helper()
	f.Patch(kind, set, "spec: {forProvider: {rollout: {"+fields+"}}}")
}

// complete creates the set without gates, waits for it, and then gives it its rollout. It returns the revision.
func (f *fleet) complete(rollout string) string {
	f.t.Helper()
	f.put(settings, "rollout: {maxConcurrent: 100%}")
	f.WaitReady(kind, set)
	f.setRollout(rollout)
	return f.WaitReady(kind, set).Str("status.atProvider.revision")
}

// completeWorkload is complete for the template workload.
func (f *fleet) completeWorkload(rollout string) string {
	f.t.Helper()
	f.put(workload, "rollout: {maxConcurrent: 100%}")
	for name := range f.proxies {
		f.setHealth(name, "1", true)
	}
	f.WaitReady(kind, set)
	f.setRollout(rollout)
	return f.WaitReady(kind, set).Str("status.atProvider.revision")
}

// setHealth waits until a cluster's Deployment has the value, and reports on it as its controller would.
func (f *fleet) setHealth(cluster, value string, healthy bool) {
	f.t.Helper()
	o := f.target.WaitField("Deployment", cluster, "spec.template.spec.containers.0.image", "web:"+value)
	ready, available := 0, "False"
	if healthy {
		ready, available = 1, "True"
	}
	f.target.PatchStatus("Deployment", cluster, fmt.Sprintf(`status: {observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: %q}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`, o.GetGeneration(), ready, available))
}

func (f *fleet) status(field string) string {
	f.t.Helper()
	return f.Get(kind, set).Str("status.atProvider." + field)
}

// waitStatus waits until fields of status.atProvider, written as name=value, all have their values at the current generation.
func (f *fleet) waitStatus(fields ...string) framework.Object {
	f.t.Helper()
	return f.WaitFor(kind, set, func(o framework.Object) error {
		for _, field := range fields {
			name, value, _ := strings.Cut(field, "=")
			if got := o.Str("status.atProvider." + name); got != value || !o.Condition("Ready").Current {
				return errors.Errorf("want %s, got %q: %s", field, got, o.Summary())
			}
		}
		return nil
	})
}

func (f *fleet) approve(revision, stage string) {
	f.t.Helper()
	f.Annotate(kind, set, prefix+"approve-stage", revision+"/"+stage)
}

// values returns the value that each cluster has, from its ConfigMap or Deployment.
func (f *fleet) values() map[string]string {
	f.t.Helper()
	values := map[string]string{}
	for _, o := range f.target.List("ConfigMap") {
		if o.GetName() != "kube-root-ca.crt" {
			values[o.GetName()] = o.Str("data.value")
		}
	}
	for _, o := range f.target.List("Deployment") {
		values[o.GetName()] = strings.TrimPrefix(o.Str("spec.template.spec.containers.0.image"), "web:")
	}
	return values
}

// hasValues returns a check that the clusters have exactly these values, written as "a=1 b=2".
func (f *fleet) hasValues(text string) func() error {
	wanted := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		wanted[name] = value
	}
	return func() error {
		if diff := cmp.Diff(wanted, f.values()); diff != "" {
			return errors.Errorf("the clusters' values (-want +got):\n%s", diff)
		}
		return nil
	}
}

func (f *fleet) waitValues(text string) {
	f.t.Helper()
	framework.Eventually(f.t, f.hasValues(text))
}

// staysAt is waitValues, and checks that nothing moves afterwards.
func (f *fleet) staysAt(text string) {
	f.t.Helper()
	f.waitValues(text)
	framework.Consistently(f.t, quiet, f.hasValues(text))
}

// having returns the sorted names of the clusters with a value.
func (f *fleet) having(value string) (names []string) {
	f.t.Helper()
	for name, got := range f.values() {
		if got == value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// wantRepair changes a cluster's ConfigMap, and waits until it has a value again.
func (f *fleet) wantRepair(cluster, value string) {
	f.t.Helper()
	f.target.Patch("ConfigMap", cluster, "data: {value: drifted}")
	f.target.WaitField("ConfigMap", cluster, "data.value", value)
}

func (f *fleet) bundles() []framework.Object {
	f.t.Helper()
	return slices.DeleteFunc(f.List("ManifestBundle"), func(o framework.Object) bool { return o.GetLabels()[prefix+"set"] != set })
}

func (f *fleet) bundleOf(cluster string) framework.Object {
	f.t.Helper()
	for _, o := range f.bundles() {
		if o.Str("spec.forProvider.cluster.ref.name") == cluster {
			return o
		}
	}
	f.t.Fatalf("The cluster %s has no bundle", cluster)
	return framework.Object{}
}

// waitSnapshots waits until the snapshots are those of exactly these revisions.
func (f *fleet) waitSnapshots(revisions ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		var got []string
		for _, o := range f.List("Secret") {
			if o.Str("type") == prefix+"snapshot" {
				got = append(got, strings.Split(o.GetName(), "-")[1])
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(revisions)), slices.Compact(got), cmpopts.EquateEmpty()); diff != "" {
			return errors.Errorf("the revisions with a snapshot (-want +got):\n%s", diff)
		}
		return nil
	})
}

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
