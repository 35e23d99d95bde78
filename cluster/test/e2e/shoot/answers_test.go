package shoot_test

import (
	"net/http"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestAnAnswerOfTheGardenOverALimitIsAnError(t *testing.T) {
	f := start(t)
	f.CappedProvider()
	proxy := f.proxy()
	list := proxy.Inject(faultproxy.Match{Path: "/shoots"}, faultproxy.Inflating())
	f.apply("prod", withSecret)
	f.WaitNotSynced(kind, "prod", "LimitExceeded", "cannot list shoots", "larger than 12 MiB")

	t.Log("A 404 without end does not show that the Shoot is missing")
	read := proxy.Inject(faultproxy.Match{Path: "/shoots/prod"}, faultproxy.Repeating(http.StatusNotFound, "", "x"))
	list.Remove()
	f.WaitNotSynced(kind, "prod", "LimitExceeded", "cannot get shoots", "larger than 12 MiB")
	if f.garden.Exists(kind, "prod") {
		t.Error("The Shoot was created")
	}

	kubeconfig := proxy.Inject(faultproxy.Match{Path: "/adminkubeconfig"}, faultproxy.Endless())
	read.Remove()
	f.WaitNotSynced(kind, "prod", "LimitExceeded", "adminkubeconfig", "larger than 12 MiB")
	kubeconfig.Remove()
	f.WaitSecret("access", "kubeconfig")
}
