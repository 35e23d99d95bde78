package credentials

import (
	"context"
	"fmt"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func kubeconfigWith(namespace, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: c, namespace: %q}}],
 clusters: [{name: c, cluster: {server: "https://backend.example.com"}}], users: [{name: c, user: {%s}}]}`, namespace, user)
}

// backendSecrets returns the Secrets "kubeconfig" and "token" of a namespace. Both hold the token "secret-of-<namespace>".
func backendSecrets(namespace string) []client.Object {
	token := "secret-of-" + namespace
	return []client.Object{secret(namespace, "kubeconfig", "kubeconfig", kubeconfigWith("garden-dev", "token: "+token)), secret(namespace, "token", "token", token)}
}

// tokenOf returns, for each backend, the token that a config would authenticate with.
var tokenOf = map[string]func(context.Context, *Config) (string, error){
	"gardener": func(ctx context.Context, c *Config) (string, error) {
		garden, err := c.Gardener(ctx)
		return bearerToken(garden.Access, err)
	},
	"vcluster": func(ctx context.Context, c *Config) (string, error) {
		host, err := c.VClusterHost(ctx)
		return bearerToken(host.Access, err)
	},
	"rancher": func(ctx context.Context, c *Config) (string, error) {
		server, err := c.Rancher(ctx)
		return server.Token, err
	},
}

func bearerToken(access remote.Access, err error) (string, error) {
	if err != nil {
		return "", err
	}
	settings, err := access.REST()
	if err != nil {
		return "", err
	}
	return settings.BearerToken, nil
}

func fromSecret(name, key string) v1alpha1.Credentials {
	return v1alpha1.Credentials{SecretRef: &v1alpha1.NamespacedKeyReference{Namespace: "system", KeyReference: v1alpha1.KeyReference{Name: name, Key: key}}}
}

// sharedConfig returns a ClusterProviderConfig for all namespaces, with a block for each backend.
func sharedConfig(project string, kubeconfig, token v1alpha1.Credentials) client.Object {
	return clusterConfig(v1alpha1.ClusterProviderConfigSpec{
		AllowedNamespaces: []string{"*"},
		Gardener:          &v1alpha1.GardenerConfig{GardenerProject: v1alpha1.GardenerProject{Namespace: project}, Credentials: kubeconfig},
		VCluster:          &v1alpha1.VClusterConfig{Credentials: kubeconfig},
		Rancher:           &v1alpha1.RancherConfig{Credentials: token},
	})
}

// tenantConfig returns a ProviderConfig with a block for each backend.
func tenantConfig(source xpv2.CredentialsSource) client.Object {
	from := func(name string) v1alpha1.LocalCredentials {
		return v1alpha1.LocalCredentials{Source: source, SecretRef: v1alpha1.KeyReference{Name: name}}
	}
	return localConfig(tenant, v1alpha1.ProviderConfigSpec{
		Gardener: &v1alpha1.LocalGardenerConfig{Credentials: from("kubeconfig")},
		VCluster: &v1alpha1.LocalVClusterConfig{Credentials: from("kubeconfig")},
		Rancher:  &v1alpha1.LocalRancherConfig{Credentials: from("token")},
	})
}

func TestWhoseCredentialsAConfigUses(t *testing.T) {
	const missing = "waiting: WaitingForInput"
	shared := sharedConfig("", fromSecret("kubeconfig", ""), fromSecret("token", ""))
	cases := map[string]struct {
		ref       *xpv2.ProviderConfigReference
		config    client.Object
		secretsIn []string
		want      string
	}{
		"Shared":                    {clusterRef, shared, []string{"system", tenant}, "secret-of-system"},
		"SharedNeverUsesTheTenants": {clusterRef, shared, []string{tenant}, missing},
		"SharedWithoutTheKey":       {clusterRef, sharedConfig("", fromSecret("kubeconfig", "other"), fromSecret("token", "other")), []string{"system"}, missing},
		"SharedWithoutASecretRef":   {clusterRef, sharedConfig("", v1alpha1.Credentials{}, v1alpha1.Credentials{}), []string{"system"}, "failed: InvalidConfig"},
		"Namespaced":                {localRef, tenantConfig(xpv2.CredentialsSourceSecret), []string{"system", tenant}, "secret-of-team-a"},
		"NamespacedStaysInItsOwn":   {localRef, tenantConfig(xpv2.CredentialsSourceSecret), []string{"system", "team-b", "default", ""}, missing},
		"NamespacedWithoutBlocks":   {localRef, localConfig(tenant, v1alpha1.ProviderConfigSpec{}), []string{tenant}, "failed: InvalidConfig"},
		// The CRD refuses this source. The code must not depend on that.
		"NamespacedInjectedIdentity":   {localRef, tenantConfig(xpv2.CredentialsSourceInjectedIdentity), []string{tenant}, "secret-of-team-a"},
		"NoFallbackToInjectedIdentity": {localRef, tenantConfig(xpv2.CredentialsSourceInjectedIdentity), nil, missing},
	}
	for name, tc := range cases {
		for backend, token := range tokenOf {
			t.Run(name+"/"+backend, func(t *testing.T) {
				objects := []client.Object{tc.config}
				for _, namespace := range tc.secretsIn {
					objects = append(objects, backendSecrets(namespace)...)
				}
				f := newFixture(objects...)
				got, err := token(t.Context(), f.mustLoad(t, tc.ref))
				if err != nil {
					got = describeError(err)
				} else if message := f.redactor.Text("sent " + got); message != "sent [redacted]" {
					t.Errorf("The token is not redacted: %s", message)
				}
				if got != tc.want {
					t.Errorf("got %s (%v), want %s", got, err, tc.want)
				}
			})
		}
	}
}

func TestInjectedIdentity(t *testing.T) {
	injected := v1alpha1.Credentials{Source: xpv2.CredentialsSourceInjectedIdentity}
	f := newFixture(sharedConfig("garden-dev", injected, injected))
	config := f.mustLoad(t, clusterRef)
	for backend, want := range map[string]string{"gardener": "provider-token", "vcluster": "provider-token", "rancher": ""} {
		if got, err := tokenOf[backend](t.Context(), config); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got the token %q and the error %v, want %q", backend, got, err, want)
		}
	}
	host, _ := config.VClusterHost(t.Context())
	if settings, _ := host.Access.REST(); settings == f.loader.ControlPlane {
		t.Error("The caller got the provider's own settings, and not a copy")
	}
}

func TestGardenerProject(t *testing.T) {
	cases := map[string]struct{ inConfig, inKubeconfig, user, want string }{
		"FromTheConfig":     {"garden-a", "garden-b", "token: abcdefgh", "garden-a"},
		"FromTheKubeconfig": {"", "garden-b", "token: abcdefgh", "garden-b"},
		"Neither":           {"", "", "token: abcdefgh", "failed: InvalidConfig"},
		"NamesAFile":        {"garden-a", "", "tokenFile: testdata/missing", "failed: InvalidKubeconfig"},
	}
	for name, tc := range cases {
		f := newFixture(sharedConfig(tc.inConfig, fromSecret("garden", "config"), v1alpha1.Credentials{}), secret("system", "garden", "config", kubeconfigWith(tc.inKubeconfig, tc.user)))
		garden, err := f.mustLoad(t, clusterRef).Gardener(t.Context())
		got := garden.Namespace
		if err != nil {
			got = describeError(err)
		}
		if got != tc.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}

func TestRancherToken(t *testing.T) {
	const token = "token-abc12:s3cr3tpart"
	for stored, want := range map[string]string{token: token, " " + token + "\r\n": token, "\ufeff" + token: token, "": "", "\r\n": ""} {
		f := newFixture(sharedConfig("", v1alpha1.Credentials{}, fromSecret("rancher", "bearer")), secret("system", "rancher", "bearer", stored))
		server, err := f.mustLoad(t, clusterRef).Rancher(t.Context())
		if server.Token != want || (describeError(err) == "failed: InvalidConfig") != (want == "") {
			t.Errorf("%q gave the token %q and the error %v, want %q", stored, server.Token, err, want)
		}
		if message := f.redactor.Text("bad key s3cr3tpart"); want != "" && strings.Contains(message, "s3cr3tpart") {
			t.Errorf("The secret part of %q is not redacted on its own: %s", stored, message)
		}
	}
}

func TestArgoCDNamespace(t *testing.T) {
	shared := func(argoCD *v1alpha1.ArgoCDConfig, trusted ...string) client.Object {
		return clusterConfig(v1alpha1.ClusterProviderConfigSpec{AllowedNamespaces: []string{"*"}, TrustedNamespaces: trusted, ArgoCD: argoCD})
	}
	central, own := &v1alpha1.ArgoCDConfig{Namespace: "argocd"}, &v1alpha1.ArgoCDConfig{Namespace: tenant}
	cases := map[string]struct {
		ref    *xpv2.ProviderConfigReference
		config client.Object
		want   string
	}{
		"Trusted":             {clusterRef, shared(central, tenant), "argocd"},
		"OnlyAllowed":         {clusterRef, shared(central, "team-b"), "failed: NamespaceNotTrusted"},
		"NoBlock":             {clusterRef, shared(nil, tenant), "failed: InvalidConfig"},
		"NamespacedOwn":       {localRef, localConfig(tenant, v1alpha1.ProviderConfigSpec{ArgoCD: own}), tenant},
		"NamespacedElsewhere": {localRef, localConfig(tenant, v1alpha1.ProviderConfigSpec{ArgoCD: central}), "failed: InvalidConfig"},
	}
	for name, tc := range cases {
		got, err := newFixture(tc.config).mustLoad(t, tc.ref).ArgoCDNamespace()
		if err != nil {
			got = describeError(err)
		}
		if got != tc.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, tc.want)
		}
	}
}
