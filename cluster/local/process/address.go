package process

import (
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"

	"github.com/pkg/errors"
)

// These ports lie below the range that kernels give to outgoing connections,
// so a stopped server's port is still free when it restarts.
const firstPort, portCount = 20000, 12000

// reservations keeps the UDP sockets reachable, so that the garbage collector does not close them.
var reservations struct {
	sync.Mutex
	held []io.Closer
}

// ReserveAddress returns a free loopback TCP address. No other stack on the
// machine gets the same one while this program runs, because it holds the UDP
// port of the same number as a lock. The kernel frees that when the program ends.
func ReserveAddress() (netip.AddrPort, error) {
	for range 1000 {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), firstPort+rand.N[uint16](portCount))
		reservation, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
		if err != nil {
			continue
		}
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
		if err != nil {
			_ = reservation.Close()
			continue
		}
		reservations.Lock()
		reservations.held = append(reservations.held, reservation)
		reservations.Unlock()
		return addr, listener.Close()
	}
	return netip.AddrPort{}, errors.New("cannot find a free port on 127.0.0.1")
}
