package upgrade

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const annotationPrefix = "clusters.m.crossplane.io/"

// resources lists each resource after those that it refers to.
var resources = []resource{externalCluster, shoot, rke1Cluster, vcluster, kubeconfigMerge, manifestBundle}

// A resource is one managed resource of the test. Its original spec uses the features that make a provider
// store something, and must be valid in every release.
type resource struct {
	kind, name string
	// noConnectionSecret is set for a kind that publishes none.
	noConnectionSecret bool

	// prepare, if set, creates what the spec refers to.
	prepare func(*fixture)
	// spec returns the contents of spec.forProvider, as the inside of a YAML map in flow style.
	spec func(*fixture, revision) string
	// finishCreate, if set, does what the new resource waits for, and notes the names that the release chose.
	finishCreate func(*fixture)

	// storedAnnotations and storedStatus are the keys that the release must have stored on the resource.
	storedAnnotations, storedStatus []string
	// observedField is a field of status.atProvider that the provider fills in only by observing the backend.
	observedField string

	// inEffect checks the backend against a revision of the spec, including the absence of what that revision drops.
	inEffect func(*fixture, revision) error
	// deleted checks the backend once the resource is gone.
	deleted func(*fixture) error
}

func (r resource) String() string { return r.kind + "/" + r.name }

func (r resource) connectionSecret() string { return r.name + "-connection" }

// A revision is one of a resource's two specs.
type revision int

const (
	// original is the spec that the release creates.
	original revision = 1
	// edited is the spec that today's provider gets. It changes a value and drops whatever the kind can prune.
	edited revision = 2
)

// onlyOriginal returns value for the original revision, and the zero value for the edited one.
func onlyOriginal[T any](rev revision, value T) (result T) {
	if rev == original {
		return value
	}
	return result
}

func managedKinds() []string {
	var kinds []string
	for _, r := range resources {
		kinds = append(kinds, r.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func (f *fixture) apply(r resource, forProvider string) {
	f.t.Helper()
	publish := "writeConnectionSecretToRef: {name: " + r.connectionSecret() + "},"
	if r.noConnectionSecret {
		publish = ""
	}
	f.Applyf(`{kind: %s, metadata: {name: %[2]s, labels: {name: %[2]s}},
  spec: {providerConfigRef: {kind: ProviderConfig, name: default}, %s forProvider: {%s}}}`, r.kind, r.name, publish, forProvider)
}

// hasFields checks an object's fields, by path. An empty value means that the field is absent.
func hasFields(c *framework.Cluster, kind, name string, want map[string]string) error {
	o, err := c.Find(kind, name)
	if err != nil {
		return err
	}
	for path, value := range want {
		if got := o.Str(path); got != value {
			return errors.Errorf("%s %s has %q at %s, want %q", kind, name, got, path, value)
		}
	}
	return nil
}

func existsIf(want bool, c *framework.Cluster, kind, name string) error {
	if got := c.Exists(kind, name); got != want {
		return errors.Errorf("%s %s exists: %t, want %t", kind, name, got, want)
	}
	return nil
}

func absent(c *framework.Cluster, kind, name string) error { return existsIf(false, c, kind, name) }

// sameSet compares two lists in any order. It skips empty strings in want, which come from onlyOriginal.
func sameSet(what string, got []string, want ...string) error {
	want = slices.DeleteFunc(slices.Sorted(slices.Values(want)), func(s string) bool { return s == "" })
	if got = slices.Sorted(slices.Values(got)); !slices.Equal(got, want) {
		return errors.Errorf("%s: got %q, want %q", what, got, want)
	}
	return nil
}
