package rke1cluster

import (
	"net/http"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func TestAnAnswerOfRancherOverALimitIsAnError(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.CappedProvider()
	f := newFixtureIn(t, e, standin.Admin, standin.Options{})
	f.applyAndWait(twoPools)
	writes := f.writes()
	const page = `{"type":"collection","pagination":{"next":"https://rancher.invalid/v3/nodes?marker=a"},"data":[]}`
	dense := `{"type":"cluster","conditions":[` + strings.Repeat(`{"a":1},`, 4<<20) + `{}]}`
	for _, tc := range []struct {
		path    string
		fault   faultproxy.Fault
		message string
	}{
		{"/v3/clusters/", faultproxy.Page(http.StatusOK, "application/json", dense), "48 MiB to decode"},
		{"/v3/nodepools", faultproxy.Inflating(), "larger than 12 MiB"},
		{"/v3/nodes", faultproxy.Page(http.StatusOK, "application/json", page), "1000 pages"},
	} {
		rule := f.proxy.Inject(faultproxy.Match{Path: tc.path}, tc.fault)
		f.Reconcile(kind, name)
		f.WaitNotSynced(kind, name, "LimitExceeded", tc.message)
		rule.Remove()
	}
	f.WaitReady(kind, name)
	f.expect("writes to Rancher", writes, f.writes())
}
