package access

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/internal/grant"
)

// See https://github.com/DataDog/stratus-red-team/issues/163.
func TestTheCredentialHasItsGrantsAndTheLifeThatWasGranted(t *testing.T) {
	f := newFixture(t)
	kubeconfig := f.applyReady("ttl: 8760h, grants: [{clusterRole: admin, namespaces: [NS-shop], createNamespaces: true}, {clusterRole: view}]")
	secret, got := f.Secret(name), f.WaitReady(kind, name)
	f.expect("the keys", []string{"clientCert", "clientKey", "clusterCA", "endpoint", "kubeconfig", "password", "token", "username"}, slices.Sorted(maps.Keys(secret)))
	f.expect("the user", got.Str("status.atProvider.user"), f.KubectlWith(kubeconfig, "auth", "whoami", "-o=jsonpath={.status.userInfo.username}"))
	f.expect("the message", "", got.Condition("Ready").Message)
	if strings.Contains(fmt.Sprintf("%s", secret), f.admin.Token) {
		t.Error("The administrator's token was published")
	}
	expiry, err := time.Parse(time.RFC3339, got.Str("status.atProvider.credentialExpiresAt"))
	due := time.Unix(int64(f.Provider.Metric("provider_clusters_credential_renewal_timestamp_seconds", `kind="ClusterAccess"`, `namespace="`+f.Namespace+`"`)), 0)
	if err != nil || (time.Until(expiry)-2*time.Hour).Abs() > 2*time.Minute || (time.Until(due)-80*time.Minute).Abs() > 2*time.Minute {
		t.Errorf("The token expires at %s (%v), and is to be renewed at %s", expiry, err, due)
	}

	f.KubectlWith(kubeconfig, "create", "secret", "generic", "in-the-default-namespace")
	f.target.In(f.Namespace+"-shop").Get("Secret", "in-the-default-namespace")
	f.wantAnswer("yes", kubeconfig, "list pods --all-namespaces")
	f.wantAnswer("no", kubeconfig, "get secrets --namespace=NS")
	if _, err := f.TryKubectl(kubeconfig, "create", "token", f.account.Name, "--namespace="+grant.AccountNamespace); !strings.Contains(fmt.Sprint(err), "forbidden") {
		t.Errorf("The holder's request for a token gave %v", err)
	}

	since := time.Now()
	f.Reconcile(kind, name)
	f.expect("the requests at rest", "", f.target.Requests().Since(since).Where(func(r stack.Request) bool {
		return r.User == f.admin.User && (r.IsWrite() || r.Verb == "list")
	}).String())

	t.Log("Narrowed")
	f.expect("the kubeconfig", kubeconfig, f.applyReady("ttl: 8760h, grants: [{clusterRole: view, namespaces: [NS-shop]}]"))
	f.wantBindings("NS-shop/view")
	f.wantAnswer("no", kubeconfig, "create secrets")
	f.wantAnswer("no", kubeconfig, "list pods --all-namespaces")

	f.applyReady("grants: [{clusterRole: edit}]")
	f.WaitEvent(kind, name, "Warning CanMintTokens", "edit")

	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.wantBindings()
	f.wantAnswer("Unauthorized", kubeconfig, "list pods")
	f.expect("the namespace's deletion", nil, f.target.Get("Namespace", f.Namespace+"-shop").Field("metadata.deletionTimestamp"))
}

func TestABundleKeepsRepairingThroughRotations(t *testing.T) {
	f := newFixture(t)
	f.proxy.ShortenTokens(6 * time.Second)
	f.applyReady(adminOfOneNamespace)
	f.WantQuietRotations(f.target, "ref: {kind: ClusterAccess, name: shop}", name, nil)
}

func TestTheAccountAndItsBindingsAreRepaired(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	kubeconfig := f.applyReady(adminOfOneNamespace)
	binding := f.bindings()[f.Namespace+"/admin"]
	var original rbacv1.RoleBinding
	f.target.Get("RoleBinding", binding).Into(&original)
	wantRepaired := func() {
		t.Helper()
		f.target.WaitFor("RoleBinding", binding, func(o framework.Object) error {
			return framework.Contains(fmt.Sprint(o.Str("roleRef.name"), o.Str("subjects.1"), o.Str("subjects.0.name"), o.GetLabels()), fmt.Sprint("admin", f.account.Name, original.Labels))
		})
		f.WaitReady(kind, name)
	}
	for _, patch := range []string{"subjects: [{kind: Group, name: everyone}, {kind: User, name: another}]", "metadata: {labels: null}"} {
		f.target.Patch("RoleBinding", binding, patch)
		wantRepaired()
	}
	f.target.Delete("RoleBinding", binding)
	wantRepaired()
	wider := original.DeepCopy()
	wider.RoleRef.Name = "cluster-admin"
	provider.WhileFrozen(func() { f.replaceBinding(wider) })
	wantRepaired()
	f.Reconcile(kind, name)
	if repairs := provider.Metric("provider_clusters_drift_repairs_total", `kind="ClusterAccess"`); repairs < 4 {
		t.Errorf("%v repairs were counted", repairs)
	}

	f.accounts.Delete("ServiceAccount", f.account.Name)
	f.wantAnswer("yes", f.NextKubeconfig(name, kubeconfig), "create secrets")

	t.Log("Someone else's binding of that name stays, even through a deletion")
	theirs := original.DeepCopy()
	theirs.Labels, theirs.Annotations, theirs.Subjects = nil, nil, nil
	provider.WhileFrozen(func() { f.replaceBinding(theirs) })
	f.WaitNotSynced(kind, name, "NotOwned", binding)
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.wantBindings("NS/admin")
	f.expect("the account", false, f.accounts.Exists("ServiceAccount", f.account.Name))
}

func TestAFinalizerOrAPolicyCannotKeepAGrantAlive(t *testing.T) {
	f := newFixture(t)
	kubeconfig := f.applyReady(adminOfOneNamespace)
	f.KubectlWith(kubeconfig, "patch", "rolebinding", f.bindings()[f.Namespace+"/admin"], "--type=merge", `--patch={"metadata":{"finalizers":["example.org/keep"]}}`)
	f.applyReady("grants: [{clusterRole: edit, namespaces: [NS]}]")
	f.wantAnswer("no", kubeconfig, "create rolebindings")
	f.wantAnswer("yes", kubeconfig, "create secrets")

	f.Patch(kind, name, "spec: {managementPolicies: [Observe, Create, Update]}")
	f.applyReady("grants: [{clusterRole: view, namespaces: [NS]}]")
	f.wantAnswer("no", kubeconfig, "create secrets")
	f.wantBindings("NS/admin", "NS/edit", "NS/view")

	f.Patch(kind, name, "spec: {managementPolicies: [Observe]}")
	f.apply("grants: [{clusterRole: view}]")
	f.WaitNotReady(kind, name, "HeldByPolicy", "create ClusterRoleBinding", "update RoleBinding")
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.wantBindings("NS/admin", "NS/edit", "NS/view")
}

func TestAHolderCannotHideABindingFromANarrowing(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	kubeconfig := f.applyReady("grants: [{clusterRole: admin, namespaces: [NS]}, {clusterRole: edit, namespaces: [NS]}]")
	removeMarks := func(role string) {
		f.target.Patch("RoleBinding", f.bindings()[f.Namespace+"/"+role], "metadata: {labels: null, annotations: null}")
	}
	f.KubectlWith(kubeconfig, "create", "rolebinding", "own", "--clusterrole=view", "--serviceaccount="+grant.AccountNamespace+":"+f.account.Name)
	f.WaitEvent(kind, name, "Warning OtherBindings", f.Namespace+"/own")

	provider.Kill()
	removeMarks("admin")
	f.apply("grants: [{clusterRole: edit, namespaces: [NS]}]")
	provider.Start()
	framework.Check(t, framework.Contains(f.WaitReady(kind, name).Condition("Ready").Message, "further rights"))
	f.wantBindings("NS/edit")

	provider.Kill()
	removeMarks("edit")
	f.Delete(kind, name)
	provider.Start()
	f.WaitGone(kind, name)
	f.wantBindings()
	f.target.Get("RoleBinding", "own")
}

func TestWhatIsMissingIsNamedAndAwaited(t *testing.T) {
	f := newFixture(t)
	f.apply("grants: [{clusterRole: NS, namespaces: [NS]}, {clusterRole: view, namespaces: [NS, NS-later]}]")
	f.WaitNotReady(kind, name, "WaitingForRole", f.Namespace)
	f.wantBindings("NS/view")
	f.target.Applyf("{kind: ClusterRole, metadata: {name: %s}}", f.Namespace)
	f.WaitNotReady(kind, name, "WaitingForNamespace", f.Namespace+"-later", "createNamespaces")
	f.target.Applyf("{kind: Namespace, metadata: {name: %s-later}}", f.Namespace)
	f.WaitReady(kind, name)

	t.Log("A credential cannot grant more than it has")
	f.Apply(`{kind: ClusterAccess, metadata: {name: more}, spec: {forProvider: {cluster: {ref: {kind: ClusterAccess, name: shop}}, grants: [{clusterRole: cluster-admin}]}}}`)
	f.WaitNotSynced(kind, "more", "CannotGrant", "forbidden")
	f.Delete(kind, "more")
	f.WaitGone(kind, "more")

	f.Apply(`{kind: KubeconfigMerge, metadata: {name: all}, spec: {writeConnectionSecretToRef: {name: all}, forProvider: {sources: [{selector: {}}]}}}`)
	f.expect("what a selector matches", int64(1), f.WaitReady("KubeconfigMerge", "all").Int("status.atProvider.published"))
}

func TestTheSchemaRefusesWhatCannotWork(t *testing.T) {
	f := newFixture(t)
	f.apply("")
	const prod = "cluster: {ref: {kind: ExternalCluster, name: prod}}, "
	for forProvider, want := range map[string]string{
		"cluster: {secretRef: {name: admin}}":                                                 "cluster is immutable",
		"cluster: {ref: {kind: ExternalCluster, name: prod, namespace: other}}":               "only a ClusterAccess",
		prod + "grants: [{clusterRole: admin, namespaces: []}]":                               "at least 1",
		prod + "grants: [{clusterRole: admin, namespaces: [" + grant.AccountNamespace + "]}]": "cannot be granted",
		prod + "grants: [{clusterRole: admin, createNamespaces: true}]":                       "needs namespaces",
		prod + "grants: [{clusterRole: ../admin}]":                                            "clusterRole",
		prod + "ttl: 5m":          "from 10m",
		prod + "shareWith: ['*']": "shareWith",
	} {
		if err := framework.Contains(fmt.Sprint(f.TryApply("{kind: ClusterAccess, metadata: {name: shop}, spec: {forProvider: {"+forProvider+"}}}")), want); err != nil {
			t.Errorf("%s: %v", forProvider, err)
		}
	}
}
