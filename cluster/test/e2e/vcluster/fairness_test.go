package vcluster

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestInstallsThatHangLeaveRoomForAnotherTenant(t *testing.T) {
	f := newFixture(t)
	f.CappedProvider()
	hang := f.useProxy().Inject(faultproxy.Match{Method: http.MethodPost, Path: "/statefulsets"}, faultproxy.Hang())
	defer hang.Remove()
	for i := range 3 {
		name := fmt.Sprint("sick-", i)
		f.Apply(manifest(name, "host: {secretRef: {name: host}}"))
		if i < 2 {
			f.WaitNotReady(kind, name, "Creating")
		}
	}
	framework.WaitHits(t, 2*framework.Timeout, hang, 1)
	f.WaitNotReady(kind, "sick-2", "Queued")

	other := f.NewNamespace()
	other.PutSecret("host", "kubeconfig", f.host.Kubeconfig())
	other.Apply(manifest("dev", "host: {secretRef: {name: host}}, namespace: "+f.host.Namespace))
	other.WaitReady(kind, "dev")
	f.WaitNotReady(kind, "sick-2", "Queued")
}
