package firstrun_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// No container can run on the stack. So the API server admits the manifest's pod, and the binary runs as a plain
// process with that pod's token, arguments and environment. The image, the mounts and the limits are not tested.
func TestStandaloneManifest(t *testing.T) {
	t.Parallel()
	e := framework.Bare(t)
	// This plugin asks for more rights than a default cluster does.
	c, err := e.Stack.StartControlPlaneWith(t.Context(), stack.ClusterOptions{APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}})
	framework.Check(t, err)
	t.Cleanup(c.Stop)
	e.On(c).KubectlWith(c.Kubeconfig(), "apply", "--warnings-as-errors", "-f", filepath.Join(e.Stack.Root, "examples", "install", "standalone.yaml"))
	installed := e.In("provider-clusters")

	pod := admitPod(t, installed)
	runAsPod(t, e, pod)
	installed.WaitExists("Lease", "crossplane-leader-election-provider-clusters")
	useEveryKind(t, e)
	e.Provider.Terminate()

	all, err := e.AuditLog()
	framework.Check(t, err)
	account := fmt.Sprintf("system:serviceaccount:%s:%s", pod.Namespace, pod.Spec.ServiceAccountName)
	requests := all.Where(func(r stack.Request) bool { return r.User == account })
	if refused := requests.Where(func(r stack.Request) bool { return r.Code == http.StatusForbidden }); len(refused) > 0 {
		t.Errorf("The control plane refused:%s", refused)
	}
	var role rbacv1.ClusterRole
	e.Get("ClusterRole", "provider-clusters-standalone").Into(&role)
	wantEveryVerbUsed(t, role.Rules, requests)
}

// admitPod creates the Deployment's pod, in a namespace that is shown to enforce the restricted level.
func admitPod(t *testing.T, installed *framework.Cluster) *corev1.Pod {
	t.Helper()
	var deployment appsv1.Deployment
	installed.Get("Deployment", "provider-clusters").Into(&deployment)
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = installed.Namespace, "provider"

	lax := pod.DeepCopy()
	lax.Spec.Containers[0].SecurityContext = nil
	if err := installed.Client().Create(t.Context(), lax, client.DryRunAll); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("A pod without the security context should be refused, but got: %v", err)
	}
	framework.Check(t, installed.Client().Create(t.Context(), pod))
	return pod
}

// runAsPod starts the provider as the pod would, but on loopback and with temporary folders for its volumes.
func runAsPod(t *testing.T, e *framework.Env, pod *corev1.Pod) {
	t.Helper()
	token, err := e.ServiceAccountToken(t.Context(), pod.Namespace, pod.Spec.ServiceAccountName, time.Hour)
	framework.Check(t, err)
	container, options := pod.Spec.Containers[0], stack.ProviderOptions{Kubeconfig: e.TokenKubeconfig(token)}
	for _, v := range container.Env {
		if v.ValueFrom != nil {
			if v.ValueFrom.FieldRef == nil || v.ValueFrom.FieldRef.FieldPath != "metadata.namespace" {
				t.Fatalf("The test cannot resolve the variable %s", v.Name)
			}
			v.Value = pod.Namespace
		}
		options.Env = append(options.Env, v.Name+"="+v.Value)
	}
	var replacements []string
	addresses := map[string]string{}
	for _, port := range container.Ports {
		address, err := process.ReserveAddress()
		framework.Check(t, err)
		addresses[port.Name] = address.String()
		replacements = append(replacements, fmt.Sprint("=:", port.ContainerPort), "="+address.String())
	}
	for _, mount := range container.VolumeMounts {
		replacements = append(replacements, "="+mount.MountPath, "="+t.TempDir())
	}
	for _, arg := range container.Args {
		local := strings.NewReplacer(replacements...).Replace(arg)
		if local == arg && (strings.Contains(arg, "=:") || strings.Contains(arg, "=/")) {
			t.Fatalf("%s names no port or volume of the container", arg)
		}
		options.Flags = append(options.Flags, local)
	}
	e.Provider = e.NewProvider(options)
	framework.Check(t, e.Provider.Launch())
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		url := "http://" + addresses[probe.HTTPGet.Port.String()] + probe.HTTPGet.Path
		framework.Check(t, e.Provider.Process().Await(t.Context(), process.AnswersOK(http.DefaultClient, url)))
	}
}

// The control plane is its own target. The kinds that need a backend wait for it, which takes the same rights.
const everyKind = `
{kind: ClusterProviderConfig, metadata: {name: default}, spec: {}}
---
{kind: ProviderConfig, metadata: {name: other}, spec: {}}
---
{kind: ExternalCluster, metadata: {name: own, labels: {in: set}}, spec: {forProvider: {secretRef: {name: target}}, writeConnectionSecretToRef: {name: own}}}
---
kind: ClusterAccess
metadata: {name: viewer}
spec: {forProvider: {cluster: {ref: {kind: ExternalCluster, name: own}}, grants: [{clusterRole: view}]}, writeConnectionSecretToRef: {name: viewer}}
---
kind: ManifestBundleSet
metadata: {name: set}
spec: {forProvider: {clusters: {matchLabels: {in: set}}, bundle: {namespace: %s, templates: [{configMapRef: {name: templates}}]}}}
---
{kind: VCluster, metadata: {name: waiting}, spec: {forProvider: {}}}
---
{kind: RKE1Cluster, metadata: {name: waiting}, spec: {forProvider: {}}}
---
{kind: RKE2Cluster, metadata: {name: waiting}, spec: {forProvider: {kubernetesVersion: v1.33.5+k3s1}}}
`

// useEveryKind takes each kind from creation to deletion.
func useEveryKind(t *testing.T, e *framework.Env) {
	t.Helper()
	e.PutSecret("target", "kubeconfig", e.TokenKubeconfig(e.AdminToken()))
	e.PutConfigMap("templates", "a.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: from-set}, stringData: {a: "{{ password "a" 16 }}"}}`)
	e.Applyf(everyKind, e.Namespace)
	for _, text := range []string{shootText("waiting", ""), mergeText("merged", ""), bundleText(e, "app", "")} {
		e.Apply(text)
	}
	ready := map[string]string{"ExternalCluster": "own", "ClusterAccess": "viewer", "ManifestBundleSet": "set", merge: "merged", bundle: "app"}
	for kind, name := range ready {
		e.WaitReady(kind, name)
	}
	for _, kind := range []string{shoot, "VCluster", "RKE1Cluster", "RKE2Cluster"} {
		e.WaitNotSynced(kind, "waiting", "InvalidConfig")
		e.Delete(kind, "waiting")
		e.WaitGone(kind, "waiting")
	}

	// These edits make the provider update a usage and a connection secret.
	e.Apply(bundleText(e, "app", configRef("ProviderConfig", "other")))
	e.WaitField("ProviderConfig", "other", "status.users", "1")
	e.PutSecret("target", "kubeconfig", e.Kubeconfig())
	e.WaitFor("Secret", "own", func(o framework.Object) error { return framework.Contains(o.Str("data.clientCert"), "LS0t") })

	for _, kind := range []string{"ManifestBundleSet", "ClusterAccess", merge, bundle, "ExternalCluster"} {
		e.Delete(kind, ready[kind])
		e.WaitGone(kind, ready[kind])
	}
	if e.Exists("Secret", "from-set") || e.Exists("ConfigMap", "app") {
		t.Error("The bundles are gone, but their objects are not")
	}
}

var notAlwaysRequested = []string{
	"update */finalizers",           // Only admission checks it.
	"get *",                         // For a resource that is too large to cache, or that another replica writes.
	"get customresourcedefinitions", // For a reference to a kind that is not served.
	"create configmaps",             // For a deletion that is held up.
	"patch events",                  // For an event that repeats.
}

// wantEveryVerbUsed shows that the role grants nothing in vain.
func wantEveryVerbUsed(t *testing.T, rules []rbacv1.PolicyRule, requests stack.Requests) {
	t.Helper()
	for _, rule := range rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				used := slices.ContainsFunc(requests.Verb(verb), func(r stack.Request) bool {
					return r.Resource == resource || resource == "*" && strings.Contains(r.URI, rule.APIGroups[0])
				})
				if !used && !slices.Contains(notAlwaysRequested, verb+" "+resource) {
					t.Errorf("The role allows %s on %s, which the provider did not use", verb, resource)
				}
			}
		}
	}
}
