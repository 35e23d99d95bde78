package firstrun_test

import (
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAConfigOutlivesItsUsers(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ProviderConfig", "ClusterProviderConfig"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			e := framework.New(t)
			name := e.Namespace
			e.PutSecret("target", "kubeconfig", e.Target().Kubeconfig())
			e.Applyf("{kind: %s, metadata: {name: %s}, spec: {}}", kind, name)
			e.Apply(mergeText("one", configRef(kind, name)))
			e.Apply(mergeText("two", configRef(kind, name)))
			e.WaitField(kind, name, "status.users", "2")

			// A config with the same name in another namespace has no users, so it can be deleted.
			other := e.NewNamespace()
			other.Applyf("{kind: ProviderConfig, metadata: {name: %s}, spec: {}}", name)
			other.WaitField("ProviderConfig", name, "metadata.finalizers.0", "in-use.crossplane.io")
			other.Delete("ProviderConfig", name)
			other.WaitGone("ProviderConfig", name)

			e.Delete(kind, name)
			e.Delete(merge, "one")
			e.WaitField(kind, name, "status.users", "1")
			e.WaitReady(merge, "two")

			e.Apply("{kind: ProviderConfig, metadata: {name: next}, spec: {}}")
			e.Apply(mergeText("two", configRef("ProviderConfig", "next")))
			e.WaitGone(kind, name)
			e.WaitField("ProviderConfig", "next", "status.users", "1")

			// The default config does not exist, and a merge needs none.
			e.Delete("ProviderConfig", "next")
			e.Apply(mergeText("two", ""))
			e.WaitGone("ProviderConfig", "next")
			usage := string(e.WaitReady(merge, "two").GetUID())
			e.Get("ProviderConfigUsage", usage)
			e.Delete(merge, "two")
			e.WaitGone("ProviderConfigUsage", usage)
		})
	}
}

// A usage that kept a finalizer would block the deletion of its namespace forever.
func TestAResourceThatNeverWorkedLeavesNoUsage(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.Apply("{kind: ProviderConfig, metadata: {name: first}, spec: {}}")
	e.WaitField("ProviderConfig", "first", "metadata.finalizers.0", "in-use.crossplane.io")
	e.Apply(bundleText(e, "app", configRef("ProviderConfig", "first")))
	e.WaitField("ProviderConfig", "first", "status.users", "1")
	e.PutSecret("target", "kubeconfig", []byte("["))
	usage := string(e.WaitNotSynced(bundle, "app", "InvalidKubeconfig").GetUID())

	e.Apply(bundleText(e, "app", configRef("ProviderConfig", "missing")))
	e.WaitField("ProviderConfigUsage", usage, "providerConfigRef.name", "missing")
	e.Delete(bundle, "app")
	e.WaitGone("ProviderConfigUsage", usage)
}

func TestAllowedAndTrustedNamespaces(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	p := e.NewProject()
	operators := e.NewNamespace()
	operators.PutSecret("garden", "kubeconfig", p.Member.Kubeconfig)
	config := func(lists string) {
		e.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %s},
  spec: {%s, gardener: {credentials: {secretRef: {namespace: %s, name: garden, key: kubeconfig}}}}}`, e.Namespace, lists, operators.Namespace)
	}
	ref := configRef("ClusterProviderConfig", e.Namespace)

	config("allowedNamespaces: [someone-else]")
	e.Apply(shootText("own", ref))
	e.WaitNotSynced(shoot, "own", "NamespaceNotAllowed", e.Namespace, "allowedNamespaces")
	if requests := p.Requests().In(p.Namespace); len(requests) > 0 {
		t.Errorf("A namespace that is not allowed reached the garden:%s", requests)
	}
	if usages := e.Names("ProviderConfigUsage"); len(usages) > 0 {
		t.Errorf("A namespace that is not allowed holds up the config's deletion: %v", usages)
	}

	config("allowedNamespaces: [" + e.Namespace + "]")
	e.WaitReady(shoot, "own")

	p.Apply(`{kind: Shoot, metadata: {name: theirs}, spec: {region: eu-west-1, cloudProfile: {name: aws}, provider: {type: aws}}}`)
	e.Applyf("{kind: Shoot, metadata: {name: theirs}, spec: {managementPolicies: [Observe], forProvider: {}, %s}}", ref)
	e.WaitNotSynced(shoot, "theirs", "NamespaceNotTrusted", e.Namespace, "trustedNamespaces")
	config("trustedNamespaces: [" + e.Namespace + "]")
	e.WaitReady(shoot, "theirs")
}

func TestANamespacedConfigStaysInItsNamespace(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	for spec, want := range map[string]string{
		"gardener: {credentials: {secretRef: {namespace: kube-system, name: garden}}}": "namespace",
		"vcluster: {credentials: {source: InjectedIdentity, secretRef: {name: host}}}": "InjectedIdentity",
		`trustedNamespaces: ["*"]`: "trustedNamespaces",
		`allowedNamespaces: ["*"]`: "allowedNamespaces",
	} {
		err := e.TryApply("{kind: ProviderConfig, metadata: {name: greedy}, spec: {" + spec + "}}")
		if err == nil || framework.Contains(err.Error(), want) != nil {
			t.Errorf("%s: want a refusal that names %s, got %v", spec, want, err)
		}
	}

	other := e.NewNamespace()
	other.Apply("{kind: ProviderConfig, metadata: {name: garden}, spec: {}}")
	other.PutSecret("garden", "kubeconfig", e.Target().Kubeconfig())
	e.Apply(shootText("own", configRef("ProviderConfig", "garden")))
	e.WaitNotReady(shoot, "own", "WaitingForConfig", "garden")
	e.Apply("{kind: ProviderConfig, metadata: {name: garden}, spec: {gardener: {credentials: {secretRef: {name: garden}}}}}")
	e.WaitNotReady(shoot, "own", "WaitingForInput", "Secret", "garden")
}
