package subnet

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// Each line holds a network, its node network, and the subnets of three zones. The last zone is added afterwards.
func TestGoldenSubnets(t *testing.T) {
	var lines []string
	for _, networks := range [][2]string{
		{"10.0.0.0/8", "10.0.0.0/8"}, {"10.250.0.0/16", "10.250.0.0/16"}, {"10.250.0.0/16", "10.250.0.0/19"},
		{"10.250.0.0/16", "10.250.128.0/17"}, {"172.16.2.0/23", "172.16.2.0/23"}, {"192.168.0.0/24", "192.168.0.0/24"},
	} {
		r := Request{Network: netip.MustParsePrefix(networks[0]), Nodes: netip.MustParsePrefix(networks[1])}
		for _, r.Zones = range []int{2, 1} {
			zones, err := Allocate(r)
			if err != nil {
				t.Fatal(err)
			}
			for _, z := range zones {
				r.Taken = append(r.Taken, z.Workers, z.Public, z.Internal)
			}
		}
		lines = append(lines, fmt.Sprint(r.Network, r.Nodes, r.Taken))
	}
	goldentest.Check(t, "subnets.v1.txt", strings.Join(lines, "\n"))
}
