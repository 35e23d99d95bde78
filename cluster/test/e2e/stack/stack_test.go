// Package stack_test checks the stack, the stand-ins and the framework that all other end-to-end tests rely on.
package stack_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{}) }

var controlPlane = framework.Shared(func(ctx context.Context, s *stack.Stack) (*stack.Cluster, error) {
	return s.StartControlPlane(ctx)
})

func newEnv(t *testing.T) *framework.Env {
	t.Helper()
	t.Parallel()
	return framework.Bare(t).On(controlPlane(t))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("want an error with %q, got %v", part, err)
	}
}

func TestStopStartAndReplace(t *testing.T) {
	t.Parallel()
	c := framework.Bare(t).NewCluster(stack.ClusterOptions{NoControllers: true})
	c.PutConfigMap("kept", "a", "1")
	old := c.Kubeconfig()

	c.Stop()
	_, err := c.TryKubectl(old, "get", "--raw=/readyz")
	wantError(t, err, "refused")

	c.RotateCA()
	c.Start()
	c.Get("ConfigMap", "kept")
	_, err = c.TryKubectl(old, "get", "--raw=/readyz")
	wantError(t, err, "unknown authority")

	c.Replace()
	if c.Exists("ConfigMap", "kept") {
		t.Error("The replaced cluster has the old one's objects")
	}
}

func TestControllersCollectGarbage(t *testing.T) {
	e := newEnv(t)
	owner := e.Apply("{kind: ProviderConfig, metadata: {name: owner}, spec: {}}")
	e.Applyf("{kind: Secret, metadata: {name: owned, ownerReferences: [{apiVersion: %s, kind: ProviderConfig, name: owner, uid: %q}]}}",
		owner.GetAPIVersion(), owner.GetUID())
	e.Delete("ProviderConfig", "owner")
	e.WaitGone("Secret", "owned")
}

func TestWatchNeedsAResourceVersion(t *testing.T) {
	e := newEnv(t)
	_, err := e.Client().Watch(t.Context(), &corev1.PodList{})
	wantError(t, err, "use Cluster.ListAndWatch")
}

func TestAccountsAndAuditLog(t *testing.T) {
	e := newEnv(t)
	e.PutSecret("private", "a", []byte("1"))
	e.PutSecret("private", "b", []byte("2"))
	if diff := cmp.Diff(map[string][]byte{"a": []byte("1"), "b": []byte("2")}, e.Secret("private")); diff != "" {
		t.Error(diff)
	}
	account := e.NewAccount("[]", `[{apiGroups: [""], resources: [configmaps], verbs: [create]}]`)
	e.KubectlWith(account.Kubeconfig, "-n", e.Namespace, "create", "configmap", "allowed")
	_, err := e.TryKubectl(account.Kubeconfig, "-n", e.Namespace, "get", "secret", "private")
	wantError(t, err, "Forbidden")

	framework.Eventually(t, func() error {
		all, err := e.AuditLog()
		got := all.In(e.Namespace).Where(func(r stack.Request) bool { return r.User == account.User })
		if err == nil && (len(got.Writes().Resource("configmaps")) != 1 || len(got.Resource("secrets")) != 1) {
			return errors.Errorf("want one write and one read, got %s", got)
		}
		return err
	})
	if out := e.Helm("list", "--output=json"); strings.TrimSpace(out) != "[]" {
		t.Errorf("helm list printed %q", out)
	}
}

func TestFaults(t *testing.T) {
	cases := map[string]struct {
		fault   faultproxy.Fault
		want    string
		written bool
	}{
		"Hang":      {faultproxy.Hang(), "error", false},
		"DropReply": {faultproxy.DropReply(), "error", true},
		"Conflict":  {faultproxy.Answer(http.StatusConflict), "injected fault: Conflict", false},
	}
	t.Parallel()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			proxy := e.Proxy()
			rule := proxy.Inject(faultproxy.Match{Writes: true, Times: 1}, tc.fault)
			go func() {
				_ = stack.Retry(t.Context(), time.Minute, func() error {
					if rule.Hits() == 0 {
						return errors.New("not hit")
					}
					return nil
				})
				rule.Remove()
			}()
			_, err := e.TryKubectl(proxy.Kubeconfig, "-n", e.Namespace, "create", "configmap", "first")
			wantError(t, err, tc.want)
			if got := e.Exists("ConfigMap", "first"); got != tc.written {
				t.Errorf("written = %t, want %t", got, tc.written)
			}
			e.KubectlWith(proxy.Kubeconfig, "-n", e.Namespace, "create", "configmap", "second")
		})
	}
}

func TestLeaksAreFound(t *testing.T) {
	e := newEnv(t)
	const secret = "a \"secret\" <value>"
	e.Apply("{kind: ProviderConfig, metadata: {name: leaky}, spec: {}}")
	if leaks := e.Leaks(secret); len(leaks) != 0 {
		t.Fatalf("found %q before any leak", leaks)
	}
	for _, text := range []string{secret, encode(secret), encode("x" + secret), encode("xx" + secret + "x")} {
		e.Annotate("ProviderConfig", "leaky", "note", text)
		if leaks := e.Leaks(secret); len(leaks) != 1 {
			t.Errorf("found %q for %q, want one leak", leaks, text)
		}
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
