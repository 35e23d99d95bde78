package rke1cluster

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

var createCluster = faultproxy.Match{Method: http.MethodPost, Path: "/v3/clusters", Times: 1}

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	for label, tc := range map[string]struct {
		role    standin.Role
		version string
	}{
		"admin": {standin.Admin, "v2.11.16"}, "standard user": {standin.Standard, "v2.11.16"}, "old server": {standin.Standard, "v2.4.18"},
	} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, tc.role, standin.Options{Version: tc.version, PageSize: 2})
			got := s.converge(`kubernetesVersion: "1.31", ` + twoPools)
			s.expect("status", []string{s.cluster().ID, s.cluster().ID, "active", "v1.31.7", "2"}, []string{
				got.GetAnnotations()[externalName], got.Str("status.atProvider.id"), got.Str("status.atProvider.state"),
				got.Str("status.atProvider.kubernetesVersion"), got.Str("status.atProvider.nodePools.1.readyNodes"),
			})
			s.expect("pools", []string{"control=1", "work=2"}, s.pools())
			if s.Provider.Metric("provider_clusters_remote_requests_total", `backend="rancher"`, `code="201"`) < 4 {
				t.Error("the requests to Rancher are not counted")
			}
			s.waitOnlyThePublishedToken()

			before := len(s.requests())
			s.expectRest()
			for _, r := range s.requests()[before:] {
				if !strings.Contains(r.Path+r.Query, s.cluster().ID) && !strings.HasPrefix(r.Path, "/v3/tokens/") {
					t.Errorf("at rest the provider asked for %s?%s", r.Path, r.Query)
				}
			}
			if events := s.Events(kind, name); strings.Contains(events, "Warning") {
				t.Errorf("an ordinary creation gave warnings:\n%s", events)
			}
			s.deleteAndExpectNothingLeft()
		})
	}
}

func TestRefusalsComeBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.rancher.AddNodeTemplate(s.user, "twin")
	s.rancher.AddNodeTemplate(s.user, "twin")
	pool := func(fields string) string { return `nodePools: [` + control + `, {name: x, ` + fields + `}]` }
	for _, tc := range []struct{ forProvider, reason, message string }{
		{pool(`worker: true, nodeTemplateName: nope`), "InvalidNodePools", `no node template named "nope"`},
		{pool(`worker: true, nodeTemplateName: twin`), "InvalidNodePools", `several node templates are named "twin"`},
		{pool(`worker: true, nodeTemplateID: "cattle-global-nt:nt-nope"`), "InvalidNodePools", "no node template with the ID"},
		{pool(`nodeTemplateName: medium`), "InvalidNodePools", "pool x has no role"},
		{pool(`worker: true, nodeTemplateName: medium, hostnamePrefix: prod-control-`), "InvalidNodePools", "share the hostname prefix"},
		{`kubernetesVersion: v9.9.9-rancher1-1`, "InvalidRKEConfig", "its current ones are v1.30.11-rancher1-1"},
	} {
		s.apply(tc.forProvider)
		s.WaitNotSynced(kind, name, tc.reason, tc.message)
	}
	s.deleteAndExpectNothingLeft()
	s.expect("writes", []string(nil), s.writes())
}

func TestServersWithoutRKE1AreRefused(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v2.12.0", "dev"} {
		s := newSite(t, standin.Admin, standin.Options{Version: version})
		s.apply(twoPools)
		s.WaitNotSynced(kind, name, "RancherUnsupported", version, "never provision it, and cannot restart")
		s.expect("writes", []string(nil), s.writes())
	}
}

func TestTheSchemaRefuses(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	for forProvider, want := range map[string]string{
		`nodePools: [{name: a, hostnamePrefix: p}, {name: b, hostnamePrefix: p}]`: "share a hostnamePrefix",
		`nodePools: [{name: a, nodeTemplateName: a, nodeTemplateID: b}]`:          "not both",
		`nodePools: [{name: a, quantity: -1}]`:                                    "quantity",
		`nodePools: [{name: a}, {name: a}]`:                                       "uplicate",
		`nodePools: [{name: a, nodeTaints: [{key: k, effect: Never}]}]`:           "effect",
		`name: My.Cluster`:           "name",
		`kubeconfig: {ttl: 30 days}`: "ttl",
	} {
		if err := e.TryApply(manifest("", "", forProvider)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", forProvider, err, want)
		}
	}
}

func TestLostRepliesGiveOneOfEverything(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{Invisible: 3 * time.Second})
	s.proxy.Inject(createCluster, faultproxy.DropReply())
	s.proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/v3/nodepools", Times: 1}, faultproxy.DropReply())
	s.proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/v3/tokens", Times: 2}, faultproxy.DropReply())
	s.converge(twoPools)
	s.expect("cluster creates", 1, s.countWrites("POST /v3/clusters"))
	s.expect("pools", []string{"control=1", "work=2"}, s.pools())
	s.expect("live tokens", 1, len(s.rancher.Tokens()))
}

func TestACreateThatNeverArrivedIsRepeatedAfterASearch(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.proxy.Inject(createCluster, faultproxy.Answer(http.StatusBadGateway))
	began := time.Now()
	s.apply(twoPools)
	s.WaitNotReady(kind, name, "Creating", "looking for it")
	framework.Within(t, 2*time.Minute, func() error { return framework.Contains(strings.Join(s.writes(), " "), "POST /v3/clusters") })
	if waited := time.Since(began); waited < 30*time.Second {
		t.Errorf("the create was repeated after %s", waited)
	}
	s.WaitReady(kind, name)
}

// Rancher stores the cluster, goes down, and grants the rights on it only once it is back.
func TestAnOutageAfterACreateDoesNotUseUpTheSearch(t *testing.T) {
	t.Parallel()
	const outage = 32 * time.Second
	s := newSite(t, standin.Standard, standin.Options{Invisible: outage + 8*time.Second})
	s.proxy.Inject(createCluster, faultproxy.After(func(*http.Request) {
		time.AfterFunc(outage, s.proxy.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable)).Remove)
		panic(http.ErrAbortHandler)
	}))
	s.apply(twoPools)
	s.WaitNotReady(kind, name, "RancherUnreachable", "503")
	framework.Within(t, 2*time.Minute, func() error { return framework.Contains(s.Reconcile(kind, name).Summary(), "Ready=True") })
	s.expect("clusters", 1, len(s.rancher.Clusters()))
}

func TestAnotherUserDoesNotRepeatAnUnansweredCreate(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{Invisible: time.Hour})
	s.proxy.Inject(createCluster, faultproxy.DropReply())
	s.apply("")
	s.WaitNotReady(kind, name, "Creating", "looking for it")
	s.useToken(s.rancher.AddUser(standin.Standard).Token)
	s.WaitNotSynced(kind, name, "ClusterNotVisible", "may have created the cluster for user "+s.user.ID)
	s.useToken(s.rancher.AddUser(standin.Admin).Token)
	s.WaitField(kind, name, "status.atProvider.id", s.cluster().ID)
}

func TestACrashAfterAnyWriteGivesOneOfEverything(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{Invisible: 3 * time.Second})
	provider := s.OwnProvider()
	written, killed := make(chan struct{}), make(chan struct{})
	s.proxy.Inject(faultproxy.Match{Writes: true, Times: 4}, faultproxy.After(func(*http.Request) {
		written <- struct{}{}
		<-killed
	}))
	s.apply(twoPools)
	for _, write := range []string{"cluster", "first pool", "second pool", "token"} {
		select {
		case <-written:
		case <-time.After(time.Minute):
			t.Fatalf("the %s was never written", write)
		}
		provider.Kill()
		killed <- struct{}{}
		provider.Start()
	}
	s.WaitReady(kind, name)
	s.expect("writes", []string{"POST /v3/clusters", "POST /v3/nodepools", "POST /v3/nodepools", "POST /v3/tokens", "POST /v3/tokens"}, s.writes()[:5])
	s.expect("pools", []string{"control=1", "work=2"}, s.pools())
	s.expect("live tokens", 1, len(s.rancher.Tokens()))
}

func TestARefusedCreateIsSpacedOutAndCanBeMended(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	began := time.Now()
	s.apply(`rkeConfig: {addonJobTimeout: soon}, ` + twoPools)
	s.WaitNotSynced(kind, name, "RancherRefused", "addonJobTimeout")
	s.waitUntil("the third attempt", func() bool { return len(s.writes()) >= 3 })
	if took := time.Since(began); took < 3*time.Second {
		t.Errorf("three attempts in %s", took)
	}
	s.converge(twoPools)
}

func TestACustomClusterPublishesItsNodeCommand(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v2.4.18", "v2.11.16"} {
		s := newSite(t, standin.Standard, standin.Options{Version: version})
		s.apply("")
		_, token, found := strings.Cut(string(s.WaitSecret(secret, "nodeCommand")), "--token ")
		s.expect("a token in the command", true, found)
		s.Protect(token)
		s.WaitNotReady(kind, name, "ClusterNotActive", "waiting for etcd")
		s.expect("tokens before there is an API server", 0, len(s.rancher.Tokens()))

		s.rancher.Join(s.cluster().ID, "metal-1")
		s.WaitReady(kind, name)
		s.token()
		framework.Check(t, framework.Contains(string(s.Secret(secret)["nodeCommand"]), token))
		s.expectRest()
	}
}

func TestFailuresAreShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.rancher.FailMachines(s.template, "Error creating machine: quota exceeded")
	s.apply(twoPools)
	s.WaitNotReady(kind, name, "ClusterNotActive", "provisioning", "node prod-control-1: Error creating machine: quota exceeded")
	s.rancher.FailMachines(s.template, "")
	s.WaitReady(kind, name)

	// The cluster stays active while a pool grows.
	s.rancher.FailMachines(s.template, "no capacity")
	s.apply(`nodePools: [` + control + `, ` + strings.Replace(workers, "quantity: 2", "quantity: 3", 1) + `]`)
	s.WaitNotReady(kind, name, "WaitingForNodes", "pool work has 2 of 3 nodes active", "node prod-work-3: no capacity")
}

func TestRanchersCertificate(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.Patch("ProviderConfig", "default", `spec: {rancher: {caBundle: null, url: "`+s.rancher.URL+`/"}}`)
	s.apply(twoPools)
	s.WaitNotSynced(kind, name, "CredentialRefused", "set caBundle")
	s.Patch("ProviderConfig", "default", `spec: {rancher: {insecureSkipTLSVerify: true}}`)
	s.WaitReady(kind, name)
	s.expect("the published CA", strings.TrimSpace(string(s.rancher.CA)), string(s.Secret(secret)["clusterCA"]))
}

func TestBadCredentialsAndOutages(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.useToken(s.rancher.AddToken(s.user, "", "", time.Nanosecond))
	s.apply(twoPools)
	s.WaitNotSynced(kind, name, "CredentialRefused", "wrong, expired or deleted")
	s.useToken(s.rancher.AddToken(s.user, "", "c-other", time.Hour))
	s.WaitNotSynced(kind, name, "CredentialRefused", "scoped to one cluster")

	page := s.proxy.Inject(faultproxy.Match{}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<html><title>Down for maintenance</title></html>", http.StatusServiceUnavailable)
	})
	s.useToken("\ufeff" + s.user.Token + "\r\n")
	s.WaitNotReady(kind, name, "RancherUnreachable", `503 Service Unavailable with an HTML page titled "Down for maintenance"`)
	page.Remove()
	s.proxy.Inject(faultproxy.Match{Writes: true, Times: 2}, faultproxy.Answer(http.StatusTooManyRequests))
	s.WaitReady(kind, name)
}
