package shoot_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestAnErrorIsNeverMistakenForDeletion(t *testing.T) {
	f := start(t)
	proxy := f.proxy()
	kept := f.applyReady("kept")
	f.applyReady("leaving")
	since := time.Now()
	var rule *faultproxy.Rule
	for i, code := range []int{http.StatusServiceUnavailable, http.StatusForbidden, http.StatusNotFound} {
		next := proxy.Inject(faultproxy.Match{}, faultproxy.Answer(code))
		if i == 0 {
			proxy.Cut()
			f.Delete(kind, "leaving")
			f.WaitNotReady(kind, "kept", "ClusterUnreachable")
		} else {
			rule.Remove()
			f.WaitNotSynced(kind, "kept", "", http.StatusText(code))
		}
		f.WaitNotReady(kind, "leaving", "Deleting", http.StatusText(code))
		rule = next
	}
	rule.Remove()
	f.WaitGone(kind, "leaving")
	f.want(f.WaitReady(kind, "kept"), "status.atProvider.uid", string(kept.GetUID()))
	for _, write := range f.requests(since).Writes() {
		if write.Name != "leaving" {
			t.Errorf("Unexpected: %s", write)
		}
	}
}

func TestABadConfigIsReportedAndRecovers(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	f := &fixture{Env: e, t: t, garden: e.NewProject()}
	edited := func(edit func(*clientcmdapi.AuthInfo, *clientcmdapi.Context)) []byte {
		config, err := clientcmd.Load(f.garden.Member.Kubeconfig)
		framework.Check(t, err)
		context := config.Contexts[config.CurrentContext]
		edit(config.AuthInfos[context.AuthInfo], context)
		data, err := clientcmd.Write(*config)
		framework.Check(t, err)
		return data
	}
	f.apply("prod")
	f.WaitNotReady(kind, "prod", "WaitingForConfig", "ProviderConfig garden")
	for _, tc := range []struct {
		kubeconfig      []byte
		reason, message string
	}{
		{[]byte("{" + f.Canary()), "InvalidKubeconfig", "Secret garden"},
		{edited(func(u *clientcmdapi.AuthInfo, _ *clientcmdapi.Context) { u.Token = f.Canary() }), "CredentialRefused", "Unauthorized"},
		{edited(func(u *clientcmdapi.AuthInfo, _ *clientcmdapi.Context) {
			u.Exec = &clientcmdapi.ExecConfig{Command: "gardenlogin"}
		}), "InvalidKubeconfig", "exec"},
		{edited(func(_ *clientcmdapi.AuthInfo, c *clientcmdapi.Context) { c.Namespace = "" }), "InvalidConfig", "spec.gardener.namespace"},
		{edited(func(_ *clientcmdapi.AuthInfo, c *clientcmdapi.Context) { c.Namespace = "garden-theirs" }), "RefusedByGardener", "a member of the project"},
		{f.garden.Member.ViewerKubeconfig, "RefusedByGardener", "forbidden"},
	} {
		f.UseGarden("garden", tc.kubeconfig)
		f.WaitNotSynced(kind, "prod", tc.reason, tc.message)
	}
	f.Delete("Secret", "garden")
	f.WaitNotReady(kind, "prod", "WaitingForInput", "Secret garden")
	if writes := f.requests(time.Time{}).Writes(); len(writes) > 0 {
		t.Errorf("A bad config led to writes: %s", writes)
	}
	f.UseGarden("garden", f.garden.Member.Kubeconfig)
	f.WaitReady(kind, "prod")
}

func TestALostResponseRepeatsNoWrite(t *testing.T) {
	f := start(t)
	proxy := f.proxy()
	for _, patch := range []string{`{}`, workers(cpuPool + "," + bigPool)} {
		since := time.Now()
		rule := proxy.Inject(faultproxy.Match{Writes: true, Times: 1}, faultproxy.DropReply())
		f.applyReady("prod", patch)
		succeeded := 0
		for _, write := range f.requests(since).Writes() {
			if write.Code < http.StatusMultipleChoices {
				succeeded++
			}
		}
		if rule.Hits() != 1 || succeeded != 1 {
			t.Errorf("%d replies were lost, and the requests are %s", rule.Hits(), f.requests(since))
		}
	}
}

func TestTheLastStepOfALongDeletionIsRetriedAndConfirmedSoon(t *testing.T) {
	f := start(t)
	proxy := f.proxy()
	f.applyReady("prod", forProvider(`kubernetes: {oidc: {issuerURL: "https://id.example.org", clientID: a}}`))
	shoot := f.garden.Shoot("prod").Hold()
	f.Delete(kind, "prod")
	// Each reconcile that brings no news doubles the deletion's backoff, as in a long wait for Gardener.
	for i := range 8 {
		f.Annotate(kind, "prod", "example.org/touched", fmt.Sprint(i))
		time.Sleep(300 * time.Millisecond)
	}
	rule := proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "/configmaps/", Times: 3}, faultproxy.Answer(http.StatusInternalServerError))
	shoot.Release()
	framework.WaitHits(t, 25*time.Second, rule, 3)
	lastFailure := time.Now()
	f.WaitGone(kind, "prod")
	if took := time.Since(lastFailure); took > 25*time.Second {
		t.Errorf("The resource stayed for %s after the last failure", took)
	}
}

func TestAShootThatAppearsDuringCreationIsNotAdopted(t *testing.T) {
	f := start(t)
	arrived, proceed := make(chan struct{}), make(chan struct{})
	f.proxy().Inject(faultproxy.Match{Writes: true, Times: 1}, faultproxy.Before(func(r *http.Request) {
		close(arrived)
		select {
		case <-proceed:
		case <-r.Context().Done():
		}
	}))
	f.apply("prod", forProvider(`purpose: testing`))
	select {
	case <-arrived:
	case <-time.After(framework.Timeout):
		t.Fatal("The provider has sent nothing")
	}
	f.createUnmanaged("prod")
	close(proceed)
	f.WaitNotSynced(kind, "prod", "NotOwned")
	f.want(f.garden.Get(kind, "prod"), "spec.purpose", "evaluation")
}

func TestPollingCoversAStalledWatch(t *testing.T) {
	f := start(t)
	f.OwnProvider("--poll=1s")
	watches := faultproxy.Match{When: func(r *http.Request) bool { return r.URL.Query().Has("watch") }}
	f.proxy().Inject(watches, faultproxy.Hang())
	f.applyReady("prod")
	f.editInGarden("prod", "replace", "/spec/provider/workers/0/maximum", "9")
	f.garden.WaitField(kind, "prod", "spec.provider.workers.0.maximum", "3")
}
