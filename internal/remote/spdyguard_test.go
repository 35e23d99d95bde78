package remote

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/pkg/errors"
)

const finFlag = 1

func frame(first uint32, flags byte, payload []byte) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, first), uint32(len(payload)))
	header[4] = flags
	return append(header, payload...)
}

func controlFrame(kind uint32, length int) []byte {
	return frame(controlBit<<24|3<<16|kind, 0, make([]byte, length))
}

func TestLongDataFramesAreSplit(t *testing.T) {
	data, reply := bytes.Repeat([]byte("abc"), maxDataFrame/2), controlFrame(synReplyFrame, 20)
	got, err := io.ReadAll(newFrameGuard(bytes.NewReader(slices.Concat(reply, frame(3, finFlag, data), frame(1, finFlag, nil)))))
	want := slices.Concat(reply, frame(3, 0, data[:maxDataFrame]), frame(3, finFlag, data[maxDataFrame:]), frame(1, finFlag, nil))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("Got %d bytes and the error %v, want %d", len(got), err, len(want))
	}
}

func TestFramesThatAPortForwardDoesNotNeedAreRefused(t *testing.T) {
	for name, frames := range map[string][]byte{
		"ANewStream":    controlFrame(synStreamFrame, 20),
		"Headers":       controlFrame(headersFrame, 20),
		"ALongReply":    controlFrame(synReplyFrame, maxControlFrame+1),
		"AThirdReply":   bytes.Repeat(controlFrame(synReplyFrame, 20), 3),
		"AnotherStream": frame(5, 0, []byte("x")),
	} {
		if _, err := io.ReadAll(newFrameGuard(bytes.NewReader(frames))); !errors.Is(err, errNotPortForward) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

func FuzzFrameGuard(f *testing.F) {
	f.Add(slices.Concat(controlFrame(synReplyFrame, 20), frame(3, finFlag, make([]byte, 3*maxDataFrame))))
	f.Fuzz(func(t *testing.T, frames []byte) {
		passed, _ := io.ReadAll(newFrameGuard(bytes.NewReader(frames)))
		for len(passed) >= frameHeaderSize {
			length := int(binary.BigEndian.Uint32(passed[4:]) & lengthMask)
			if length > maxDataFrame {
				t.Fatalf("A frame of %d bytes passed", length)
			}
			passed = passed[min(len(passed), frameHeaderSize+length):]
		}
	})
}
