package render

import (
	"bufio"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/values"
)

// childVariable, in the environment, makes this executable a child.
const childVariable = "PROVIDER_CLUSTERS_RENDER_CHILD"

// On standard error a child names each source that it turns to, between two of these.
const trailMark = "\x00"

// A child that is over its budget exits with one of these.
const (
	exitTime   = 71
	exitMemory = 72
)

// maxFailure bounds an error, in characters: the parent keeps thousands of them.
const maxFailure = 1500

// A budget is what a child may spend on one render.
type budget struct {
	Memory int64
	// CPU is topped up, by at most MaxCredit, as objects are produced.
	CPU, MaxCredit time.Duration
}

// A request is followed by its sources and layers, and a reply by its objects.
// Each is a message of its own, so that neither side holds a second copy of all.
type request struct {
	Budget          budget
	Namespace       string
	Lists           values.ListMode
	Sources, Layers int
}

type reply struct {
	Failure  string
	Revision string
	Secrets  []string
	Objects  int
}

// A wire is one side's end of the pipes between parent and child.
type wire struct {
	buffer  *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newWire(r io.Reader, w io.Writer) *wire {
	const pipeSize = 64 << 10
	buffer := bufio.NewWriterSize(w, pipeSize)
	return &wire{buffer: buffer, encoder: gob.NewEncoder(buffer), decoder: gob.NewDecoder(bufio.NewReaderSize(r, pipeSize))}
}

func send[T any](w *wire, messages ...T) error {
	for i := range messages {
		if err := w.encoder.Encode(&messages[i]); err != nil {
			return errors.Wrap(err, "cannot write to the pipe")
		}
	}
	return errors.Wrap(w.buffer.Flush(), "cannot write to the pipe")
}

func receive[T any](w *wire, count int) ([]T, error) {
	messages := make([]T, count)
	for i := range messages {
		if err := w.decoder.Decode(&messages[i]); err != nil {
			return nil, errors.Wrap(err, "cannot read from the pipe")
		}
	}
	return messages, nil
}

// ask is the parent's side of one render. Its error means that the child is gone.
func (w *wire) ask(in Input, b budget) (reply, []Object, error) {
	if err := send(w, request{Budget: b, Namespace: in.Namespace, Lists: in.Lists, Sources: len(in.Sources), Layers: len(in.Values)}); err != nil {
		return reply{}, nil, err
	}
	if err := send(w, in.Sources...); err != nil {
		return reply{}, nil, err
	}
	if err := send(w, in.Values...); err != nil {
		return reply{}, nil, err
	}
	replies, err := receive[reply](w, 1)
	if err != nil {
		return reply{}, nil, err
	}
	objects, err := receive[Object](w, replies[0].Objects)
	return replies[0], objects, err
}

// answer is the child's side of one render.
func (w *wire) answer() error {
	requests, err := receive[request](w, 1)
	if err != nil {
		return err
	}
	r, p := requests[0], &progress{trail: os.Stderr}
	p.enter("the bundle")
	stop := watch(r.Budget, p)
	in := Input{Namespace: r.Namespace, Lists: r.Lists}
	if in.Sources, err = receive[Source](w, r.Sources); err != nil {
		return err
	}
	if in.Values, err = receive[values.Layer](w, r.Layers); err != nil {
		return err
	}
	result, err := run(in, p)
	stop()
	if err != nil {
		return send(w, reply{Failure: fmt.Sprintf("%.*s", maxFailure, err.Error())})
	}
	if err := send(w, reply{Revision: result.Revision, Secrets: result.Secrets, Objects: len(result.Objects)}); err != nil {
		return err
	}
	return send(w, result.Objects...)
}
