package subnet

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// golden returns a file that the first release's code wrote. Never regenerate one: clusters hold these texts.
func golden(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(string(data), "\n")
}

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	if diff := cmp.Diff(golden(t, name), got); diff != "" {
		t.Errorf("%s (-released +got):\n%s", name, diff)
	}
}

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
	checkGolden(t, "subnets.v1.txt", strings.Join(lines, "\n"))
}
