package vcluster

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestAnAnswerOfTheHostOverALimitIsAnError(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	proxy := f.useProxy()
	read := proxy.Inject(faultproxy.Match{Path: "/statefulsets/dev"}, faultproxy.Inflating())
	f.applyDev("")
	f.WaitNotSynced(kind, "dev", "LimitExceeded", "larger than 12 MiB")

	t.Log("A Helm release is compressed once more within its Secret")
	release := base64.StdEncoding.EncodeToString(faultproxy.GzipBomb()[:100<<10])
	f.host.Applyf(`{apiVersion: v1, kind: Secret, metadata: {name: bomb, labels: {owner: helm, name: dev}}, stringData: {release: %s}}`, release)
	f.WaitNotSynced(kind, "dev", "LimitExceeded", "Secret bomb", "larger than 16 MiB")
	read.Remove()

	t.Log("The CLI and helm read the host without any limit of their own")
	byChild := func(r *http.Request) bool { return !strings.HasPrefix(r.UserAgent(), "provider-clusters") }
	child := proxy.Inject(faultproxy.Match{When: byChild}, faultproxy.Inflating())
	f.host.Delete("Secret", "bomb")
	f.WaitNotSynced(kind, "dev", "LimitExceeded", "320 MiB of memory")
	child.Remove()
	f.waitDevReady()
}

func TestAnEndlessChartRepositoryIsAnError(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { faultproxy.Endless()(w, r, nil) }))
	t.Cleanup(func() { _ = repository.Config.Close() })
	f.applyDev("chart: {repository: %q, version: 0.35.0}", repository.URL)
	f.WaitNotSynced(kind, "dev", "LimitExceeded", "320 MiB of memory", "chart.repository")
	f.applyDev("")
	f.waitDevReady()
}
