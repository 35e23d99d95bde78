package remote

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/pkg/errors"
	"golang.org/x/time/rate"
)

// The layout of a SPDY/3 frame's header: a control bit, then either a version and a type or a stream ID, then flags and a length of three bytes.
const (
	frameHeaderSize = 8
	controlBit      = 0x80
	lengthMask      = 1<<24 - 1

	synStreamFrame = 1
	synReplyFrame  = 2
	headersFrame   = 8
)

const (
	// maxDataFrame is the size into which data frames are split. The SPDY library queues 50 for a stream that is not being read.
	maxDataFrame = 8 << 10
	// maxControlFrame is far above a kubelet's, whose replies have no headers. Headers are compressed, and can unpack to a thousand times their size.
	maxControlFrame = 256
	// forwardStreams is how many streams a port-forward opens. The client numbers them 1 and 3.
	forwardStreams = 2
	// idleFrameRate limits, in a second, the frames that carry no data.
	idleFrameRate = 100
)

var errNotPortForward = errors.New("the host sends frames that are no part of a port-forward")

// A frameGuard passes on the SPDY frames of a port-forward, and bounds their memory. The library
// would queue hundreds of frames of 16 MiB each, and accept any number of streams from the server.
type frameGuard struct {
	upstream io.Reader
	idle     *rate.Limiter
	replies  int

	// header is that of the latest frame from upstream, and remaining the length of its payload that no passed header covers yet.
	header    [frameHeaderSize]byte
	remaining uint32
	// pending is the unread part of the header being passed on, and payload the length of what follows it.
	pending []byte
	payload int
}

func newFrameGuard(upstream io.Reader) *frameGuard {
	return &frameGuard{upstream: upstream, idle: rate.NewLimiter(idleFrameRate, idleFrameRate)}
}

func (g *frameGuard) Read(p []byte) (int, error) {
	if len(g.pending) == 0 && g.payload == 0 {
		if err := g.nextFrame(); err != nil {
			return 0, err
		}
	}
	if len(g.pending) > 0 {
		n := copy(p, g.pending)
		g.pending = g.pending[n:]
		return n, nil
	}
	n, err := g.upstream.Read(p[:min(len(p), g.payload)])
	g.payload -= n
	return n, err
}

// nextFrame prepares the header of the next frame, or of the next part of a long one.
func (g *frameGuard) nextFrame() error {
	if g.remaining == 0 {
		if _, err := io.ReadFull(g.upstream, g.header[:]); err != nil {
			return err
		}
		if g.remaining = binary.BigEndian.Uint32(g.header[4:]) & lengthMask; !g.admit() {
			return errNotPortForward
		}
		if g.remaining == 0 || g.header[0]&controlBit != 0 {
			_ = g.idle.Wait(context.Background()) // It waits for a hundredth of a second at most.
		}
	}
	length := min(g.remaining, maxDataFrame)
	g.remaining -= length
	g.pending, g.payload = binary.BigEndian.AppendUint32(g.header[:4:4], length), int(length)
	if g.remaining == 0 {
		// Only the last part may end the stream.
		g.pending[4] = g.header[4]
	}
	return nil
}

func (g *frameGuard) admit() bool {
	if g.header[0]&controlBit == 0 {
		stream := binary.BigEndian.Uint32(g.header[:4])
		return stream%2 == 1 && stream < 2*forwardStreams
	}
	switch binary.BigEndian.Uint16(g.header[2:4]) {
	case synStreamFrame, headersFrame:
		return false
	case synReplyFrame:
		g.replies++
	}
	return g.replies <= forwardStreams && g.remaining <= maxControlFrame
}
