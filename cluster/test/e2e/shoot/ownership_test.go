package shoot_test

import (
	"strings"
	"testing"
	"time"
)

const observeOnly = `spec: {managementPolicies: [Observe], forProvider: null}`

func TestAnUnownedShootOfTheSameNameIsNotTouched(t *testing.T) {
	f := start(t)
	f.applyReady("prod")
	f.createUnmanaged("manual")
	other, since := f.otherNamespace(), time.Now()
	for name, message := range map[string]string{"prod": "owned by default/Shoot/" + f.Namespace + "/prod", "manual": "without our owner mark"} {
		other.apply(name, withSecret, forProvider(`purpose: testing`))
		other.WaitNotSynced(kind, name, "NotOwned", message, adopt)
		if other.Exists("Secret", "access") {
			t.Errorf("A kubeconfig was given for %s", name)
		}
		other.Delete(kind, name)
		other.WaitGone(kind, name)
	}
	other.apply("prod", annotated(adopt, "true"), observeOnly, withSecret)
	other.WaitNotSynced(kind, "prod", "NotOwned")
	f.wantNoWrites("prod", since)
}

func TestAnotherControlPlaneIsAnotherOwner(t *testing.T) {
	f := start(t)
	first := f.OwnProvider("--control-plane-id=first")
	f.applyReady("prod")
	first.Kill()
	since := time.Now()
	f.OwnProvider("--control-plane-id=second")
	f.WaitNotSynced(kind, "prod", "NotOwned", "owned by first/Shoot/")
	f.Delete(kind, "prod")
	f.WaitGone(kind, "prod")
	if writes := f.requests(since).Writes(); len(writes) > 0 {
		t.Errorf("Another control plane's Shoot got %s", writes)
	}
}

func TestImportNeedsTrust(t *testing.T) {
	f := start(t)
	f.createUnmanaged("manual")
	f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {gardener: {credentials: {secretRef: {namespace: %[1]s, name: garden}}}}}`, f.Namespace)
	f.apply("manual", observeOnly, withSecret, `spec: {providerConfigRef: {kind: ClusterProviderConfig, name: `+f.Namespace+`}}`)
	f.WaitNotSynced(kind, "manual", "NamespaceNotTrusted", "trustedNamespaces")
	f.wantNoWrites("manual", time.Time{})
	f.Patch("ClusterProviderConfig", f.Namespace, `spec: {trustedNamespaces: ["*"]}`)
	f.WaitReady(kind, "manual")
}

func TestObserveAsAViewer(t *testing.T) {
	f := start(t)
	f.UseGarden("garden", f.garden.Member.ViewerKubeconfig)
	f.apply("seen", observeOnly, annotated(externalName, "manual"))
	f.WaitNotSynced(kind, "seen", "HeldByPolicy", "does not exist")
	f.createUnmanaged("manual")
	f.want(f.WaitReady(kind, "seen"), "status.atProvider.kubernetesVersion", "1.34.1")
	f.wantNoWrites("seen", time.Time{})

	f.Patch(kind, "seen", withSecret)
	f.WaitNotSynced(kind, "seen", "RefusedByGardener", "kubeconfig.access: Viewer")
	f.Patch(kind, "seen", forProvider(`kubeconfig: {access: Viewer}`))
	f.WaitReady(kind, "seen")
	f.WaitSecret("access", "kubeconfig")
	f.Delete(kind, "seen")
	f.WaitGone(kind, "seen")
	f.want(f.garden.Get(kind, "manual"), "metadata.deletionTimestamp", "")
}

func TestAdoption(t *testing.T) {
	f := start(t)
	before := f.createUnmanaged("manual", `spec: {purpose: development, provider: {workers: [`+cpuPool+`, `+bigPool+`, `+theirPool+`],
  infrastructureConfig: {kind: InfrastructureConfig, networks: {vpc: {id: vpc-1}, zones: [{name: eu-west-1a, workers: 10.250.0.0/19}, {name: eu-west-1b, workers: 10.250.64.0/19}]}}}}`)
	adopting := annotated(adopt, "true")
	adopted := f.applyReady("manual", adopting, workers(cpuPool+","+bigPool))
	f.want(adopted, "spec", jsonAt(before, "spec"))
	f.want(adopted, "metadata.generation", before.Str("metadata.generation"))
	if got := adopted.GetAnnotations()[owner]; !strings.HasSuffix(got, f.Namespace+"/manual") {
		t.Errorf("The owner mark is %q", got)
	}

	// The adopt annotation is no longer needed. Only the pool that forProvider once listed is removed.
	changed := f.applyReady("manual", workers(strings.Replace(cpuPool, "maximum: 3", "maximum: 4", 1)))
	f.wantPools(changed, "cpu theirs")
	f.want(changed, "spec.provider.workers.0.maximum", "4")
	for _, path := range []string{"spec.purpose", "spec.maintenance", "spec.kubernetes", "spec.networking", "spec.provider.infrastructureConfig", "spec.provider.controlPlaneConfig"} {
		f.want(changed, path, jsonAt(before, path))
	}
	f.wantNoWrites("manual", time.Now())
	f.Delete(kind, "manual")
	f.garden.WaitGone(kind, "manual")
}

func TestTakeOver(t *testing.T) {
	f := start(t)
	before := f.applyReady("prod", workers(cpuPool+","+bigPool), forProvider(`purpose: development`))
	other := f.otherNamespace()
	taken := other.applyReady("prod", annotated(adopt, f.Namespace+"/prod"), workers(strings.Replace(cpuPool, "maximum: 3", "maximum: 4", 1)))
	f.wantPools(taken, "cpu big")
	f.want(taken, "spec.purpose", before.Str("spec.purpose"))

	since := time.Now()
	f.WaitNotSynced(kind, "prod", "NotOwned", other.Namespace)
	f.WaitNotReady(kind, "prod", "NotOwned")
	f.Delete(kind, "prod")
	f.WaitGone(kind, "prod")
	other.wantNoWrites("prod", since)
}

func TestOrphanAndRestore(t *testing.T) {
	f := start(t)
	f.applyReady("prod", workers(cpuPool+","+bigPool), `spec: {managementPolicies: [Observe, Create, Update]}`)
	since := time.Now()
	f.Delete(kind, "prod")
	f.WaitGone(kind, "prod")
	f.applyReady("prod", workers(cpuPool+","+bigPool))
	f.wantNoWrites("prod", since)

	f.apply("prod", `spec: {managementPolicies: [Observe, Create, Delete]}`)
	f.WaitNotReady(kind, "prod", "HeldByPolicy", "Update")
	f.wantNoWrites("prod", since)
	f.wantPools(f.applyReady("prod"), "cpu")
}

func TestTheBindingCannotChange(t *testing.T) {
	f := start(t)
	f.applyReady("prod")
	since := time.Now()
	f.Annotate(kind, "prod", externalName, "other")
	f.WaitNotSynced(kind, "prod", "BoundElsewhere", "external name")
	f.Annotate(kind, "prod", externalName, "prod")
	f.WaitReady(kind, "prod")

	f.Patch("ProviderConfig", "garden", `spec: {gardener: {namespace: garden-other}}`)
	f.Delete(kind, "prod")
	f.WaitNotSynced(kind, "prod", "BoundElsewhere", "garden-other")
	f.wantNoWrites("prod", since)
	f.Patch("ProviderConfig", "garden", `spec: {gardener: {namespace: null}}`)
	f.WaitGone(kind, "prod")
	f.garden.WaitGone(kind, "prod")
}

func TestDualApproval(t *testing.T) {
	f := start(t)
	f.garden.Patch("Project", f.garden.Member.Name, `spec: {dualApprovalForDeletion: [{resource: shoots, selector: {}, includeServiceAccounts: true}]}`)
	for _, name := range []string{"confirmed", "deleted"} {
		f.applyReady(name)
		f.Delete(kind, name)
		f.WaitNotSynced(kind, name, "AwaitingApproval", "dual approval", confirmation)
	}
	// Try both remedies that the message offers.
	f.garden.Delete(kind, "deleted")
	f.garden.Annotate(kind, "confirmed", confirmation, "")
	f.WaitNotSynced(kind, "confirmed", "AwaitingApproval", "another member must set") // The provider reconciles before a person confirms again.
	f.garden.Annotate(kind, "confirmed", confirmation, "true")
	f.WaitGone(kind, "deleted")
	f.WaitGone(kind, "confirmed")
}

func TestAShootDeletedInGardenerIsRecreated(t *testing.T) {
	f := start(t)
	first := f.applyReady("prod", withSecret)
	kubeconfig := f.Secret("access")["kubeconfig"]
	gardenlet := f.garden.Shoot("prod").Hold()
	f.garden.Annotate(kind, "prod", confirmation, "true")
	f.garden.Delete(kind, "prod")
	f.WaitNotReady(kind, "prod", "Deleting")
	gardenlet.Release()
	if uid := f.WaitReady(kind, "prod").Str("status.atProvider.uid"); uid == string(first.GetUID()) {
		t.Error("It is ready with the Shoot that was deleted")
	}
	if string(f.Secret("access")["kubeconfig"]) == string(kubeconfig) {
		t.Error("The kubeconfig is that of the deleted cluster")
	}
}
