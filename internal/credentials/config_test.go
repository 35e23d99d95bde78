package credentials

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// Every test loads a config for a resource in the namespace team-a.
const tenant = "team-a"

var (
	clusterRef = &xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigKind, Name: "default"}
	localRef   = &xpv2.ProviderConfigReference{Kind: v1alpha1.ProviderConfigKind, Name: "default"}
)

func clusterConfig(spec v1alpha1.ClusterProviderConfigSpec) client.Object {
	return &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: spec}
}

func localConfig(namespace string, spec v1alpha1.ProviderConfigSpec) client.Object {
	return &v1alpha1.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}, Spec: spec}
}

func secret(namespace, name, key, value string) client.Object {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{key: []byte(value)}}
}

// A fixture loads configs through a real Resolver.
type fixture struct {
	loader       Loader
	controlPlane *inputstest.ControlPlane
	redactor     redact.Set
}

func newFixture(objects ...client.Object) *fixture {
	return &fixture{
		loader:       Loader{ControlPlane: &rest.Config{Host: "https://control-plane.example.com", BearerToken: "provider-token"}},
		controlPlane: inputstest.NewControlPlane(objects...),
	}
}

func (f *fixture) load(t *testing.T, ref *xpv2.ProviderConfigReference) (*Config, error) {
	t.Helper()
	reader := f.controlPlane.NewStore(t).NewReader(tenant, func() {})
	reader.Begin(&f.redactor)
	user := &v1alpha1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: "prod"}}
	user.SetProviderConfigReference(ref)
	return f.loader.Load(t.Context(), clusterref.NewResolver(reader, nil), user)
}

func (f *fixture) mustLoad(t *testing.T, ref *xpv2.ProviderConfigReference) *Config {
	t.Helper()
	config, err := f.load(t, ref)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// describeError returns "ok", or how an error shows on a resource, such as "failed: InvalidConfig".
func describeError(err error) string {
	if err == nil {
		return "ok"
	}
	severity, reason := condition.SeverityAndReason(err)
	return map[condition.Severity]string{condition.Failed: "failed: ", condition.Waiting: "waiting: "}[severity] + string(reason)
}

func TestAllowedAndTrustedNamespaces(t *testing.T) {
	const notAllowed, notTrusted = "failed: NamespaceNotAllowed", "failed: NamespaceNotTrusted"
	cases := map[string]struct {
		allowed, trusted []string
		want             string
	}{
		"NoneAllowed":          {[]string{}, nil, notAllowed},
		"NoList":               {nil, nil, notAllowed},
		"OthersAllowed":        {[]string{"team-b"}, nil, notAllowed},
		"NamesMatchExactly":    {[]string{"team", "team-ab", "team-*", "Team-A", ""}, nil, notAllowed},
		"TrustedButNotAllowed": {[]string{"team-b"}, []string{tenant, "*"}, notAllowed},
		"Allowed":              {[]string{"team-b", tenant}, nil, notTrusted},
		"AllAllowed":           {[]string{"*"}, nil, notTrusted},
		"OthersTrusted":        {[]string{"*"}, []string{"team-b", "team-*"}, notTrusted},
		"Trusted":              {[]string{"*"}, []string{"team-b", tenant}, "ok"},
		"AllTrusted":           {[]string{tenant}, []string{"*"}, "ok"},
	}
	for name, tc := range cases {
		config, err := newFixture(clusterConfig(v1alpha1.ClusterProviderConfigSpec{AllowedNamespaces: tc.allowed, TrustedNamespaces: tc.trusted})).load(t, clusterRef)
		if err != nil && config != nil {
			t.Errorf("%s: Load returned a config with its error", name)
		}
		if err == nil {
			err = config.RequireTrust("import a cluster")
		}
		if got := describeError(err); got != tc.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}

func TestLoadFindsOnlyTheNamedConfig(t *testing.T) {
	shared := clusterConfig(v1alpha1.ClusterProviderConfigSpec{AllowedNamespaces: []string{"*"}})
	own, others := localConfig(tenant, v1alpha1.ProviderConfigSpec{}), localConfig("team-b", v1alpha1.ProviderConfigSpec{})
	const missing = "waiting: WaitingForConfig"
	cases := map[string]struct {
		ref    *xpv2.ProviderConfigReference
		stored []client.Object
		want   string
	}{
		"DefaultReference":          {nil, []client.Object{shared, own}, "ClusterProviderConfig default"},
		"DefaultIsNeverNamespaced":  {nil, []client.Object{own}, missing},
		"Namespaced":                {localRef, []client.Object{shared, own}, "ProviderConfig default"},
		"NoFallbackToClusterConfig": {localRef, []client.Object{shared}, missing},
		"InAnotherNamespace":        {localRef, []client.Object{others}, missing},
		"AnotherName":               {&xpv2.ProviderConfigReference{Kind: clusterRef.Kind, Name: "other"}, []client.Object{shared}, missing},
		"UnknownKind":               {&xpv2.ProviderConfigReference{Kind: "Secret", Name: "default"}, []client.Object{shared, own}, "failed: InvalidConfig"},
	}
	for name, tc := range cases {
		config, err := newFixture(tc.stored...).load(t, tc.ref)
		got := describeError(err)
		if err == nil {
			got = config.String()
		}
		if got != tc.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}

func TestAnUnreadableConfigIsNotReportedAsMissing(t *testing.T) {
	f := newFixture()
	f.controlPlane.ReadError = apierrors.NewServiceUnavailable("down")
	if _, err := f.load(t, clusterRef); describeError(err) != "failed: ReconcileError" || !strings.Contains(err.Error(), "cannot read ClusterProviderConfig default") {
		t.Errorf("got %s: %v", describeError(err), err)
	}
}

func TestAProviderConfigTrustsItsOwnNamespace(t *testing.T) {
	if err := newFixture(localConfig(tenant, v1alpha1.ProviderConfigSpec{})).mustLoad(t, localRef).RequireTrust("import a cluster"); err != nil {
		t.Error(err)
	}
}
