package fetch

import (
	"net/netip"
	"regexp"
	"strings"
	"syscall"
)

const errLinkLocal = problem("it leads to a link-local address, which is refused unless the provider runs with --allow-link-local-sources")

var (
	// metadataV6 is outside fe80::/10, but serves the same as the link-local address of its cloud.
	metadataV6 = netip.MustParseAddr("fd00:ec2::254")
	// embedsV4 holds the prefixes whose last four bytes are an IPv4 address: those of NAT64, and the old compatible form.
	embedsV4 = []netip.Prefix{netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("::/96")}
	// numericHost matches the decimal, octal and hexadecimal forms that C resolvers take for an IPv4 address.
	numericHost = regexp.MustCompile(`^(?i)((0x[0-9a-f]*|\d+)\.){0,3}(0x[0-9a-f]*|\d+)$`)
)

func isLinkLocal(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	for _, prefix := range embedsV4 {
		if prefix.Contains(address) {
			address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
		}
	}
	return address.IsLinkLocalUnicast() || address == metadataV6
}

// checkDial is a net.Dialer's Control. It sees the resolved address of every connection before that is made.
func checkDial(_, address string, _ syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || isLinkLocal(parsed.Addr()) {
		return errLinkLocal
	}
	return nil
}

// checkHost refuses a literal address. Behind a proxy, checkDial sees only the proxy's.
func checkHost(host string) error {
	host = strings.TrimSuffix(host, ".")
	switch address, err := netip.ParseAddr(host); {
	case err == nil && isLinkLocal(address):
		return errLinkLocal
	case err != nil && numericHost.MatchString(host):
		return problem("the host is a number in an unusual form; write an IPv4 address as four decimal numbers")
	}
	return nil
}
