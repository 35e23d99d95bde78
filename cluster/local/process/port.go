package process

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/pkg/errors"
)

// These ports lie below the range that kernels give to outgoing connections,
// so a stopped server finds its own still free.
const firstPort, portCount = 20000, 12000

var reservations struct {
	sync.Mutex
	held []io.Closer
}

// ReserveAddress returns a free loopback address that no other stack on the
// machine is given while this program runs. The reservation is the UDP port of
// the same number, which the kernel releases however the program ends.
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

// AnswersOK returns a check for Await that url answers 200.
func AnswersOK(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
			return errors.Errorf("%s answered %s: %s", url, resp.Status, body)
		}
		return nil
	}
}
