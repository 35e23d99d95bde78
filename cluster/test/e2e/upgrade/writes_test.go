package upgrade

import (
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A checkpoint is a position in every log of the providers' calls. Rancher's log and the CLI's have no timestamps.
type checkpoint struct {
	time                     time.Time
	rancherRequests, cliRuns int
}

func (f *fixture) now() checkpoint {
	return checkpoint{time: time.Now(), rancherRequests: len(f.rancher.Requests()), cliRuns: len(f.cliRuns())}
}

// writesSince returns the providers' writes, by where they went. Minting a credential is a write: Gardener and
// Rancher both issue one in answer to a POST.
func (f *fixture) writesSince(start checkpoint) map[string][]string {
	var rancherWrites []string
	for _, r := range f.rancher.Requests()[start.rancherRequests:] {
		if r.UserID == f.rancherUser.ID && r.Method != http.MethodGet {
			rancherWrites = append(rancherWrites, r.Method+" "+r.Path)
		}
	}
	// A port-forward is a "create", but stores nothing.
	onTarget := f.target.Requests().Where(func(r stack.Request) bool { return r.Subresource != "portforward" })
	return map[string][]string{
		"the target cluster":          describeWrites(onTarget.Since(start.time)),
		"the garden":                  describeWrites(f.garden.Requests().Since(start.time)),
		"the control plane's Secrets": describeWrites(f.Requests().Resource("secrets").Since(start.time)),
		"Rancher":                     rancherWrites,
		"the vcluster CLI or helm":    f.cliRuns()[start.cliRuns:],
	}
}

func describeWrites(requests stack.Requests) []string {
	var lines []string
	for _, r := range requests.Writes() {
		lines = append(lines, r.String())
	}
	return lines
}

// cliRuns leaves out "vcluster --version", which every provider runs once and which contacts no cluster.
func (f *fixture) cliRuns() []string {
	log, err := os.ReadFile(f.cliLog)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	framework.Check(f.t, err)
	return slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return line == "" || line == "vcluster --version" })
}
