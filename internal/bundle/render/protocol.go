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

// Setting the environment variable childEnvVar makes this executable run as a render child.
const childEnvVar = "PROVIDER_CLUSTERS_RENDER_CHILD"

// A child writes the name of each source that it starts on to standard error, between two sourceDelimiters.
const sourceDelimiter = "\x00"

// The exit codes of a child that exceeded its budget.
const (
	exitTime   = 71
	exitMemory = 72
)

// maxErrorLength limits an error's text, in characters, because the parent caches thousands of errors.
const maxErrorLength = 1500

// A budget is the memory and CPU time that a child may use for one render.
type budget struct {
	Memory int64
	// CPU is the base limit. It grows with the objects that the render produces, by at most MaxExtraCPU.
	CPU, MaxExtraCPU time.Duration
}

// A request starts a render. Sources, Layers and Patches count the messages that follow it. Each
// of those is a gob message of its own, so that neither side buffers a second copy of the whole input.
type request struct {
	Budget                   budget
	Namespace                string
	Lists                    values.ListMode
	Placeholders             bool
	Sources, Layers, Patches int
	History                  History
}

// A response ends a render, unless it has a Query, to which the parent sends a reply.
// Objects counts the messages that follow it, one for each object.
type response struct {
	Query    query
	Outcome  *Outcome
	Failure  string
	Revision string
	Secrets  []string
	Notices  []Notice
	Objects  int
}

// A conn is the parent's or the child's end of the pipes between them.
type conn struct {
	buffer  *bufio.Writer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newConn(r io.Reader, w io.Writer) *conn {
	const pipeSize = 64 << 10
	buffer := bufio.NewWriterSize(w, pipeSize)
	return &conn{buffer: buffer, encoder: gob.NewEncoder(buffer), decoder: gob.NewDecoder(bufio.NewReaderSize(r, pipeSize))}
}

func send[T any](c *conn, messages ...T) error {
	for i := range messages {
		if err := c.encoder.Encode(&messages[i]); err != nil {
			return errors.Wrap(err, "cannot write to the pipe")
		}
	}
	return errors.Wrap(c.buffer.Flush(), "cannot write to the pipe")
}

func receive[T any](c *conn, count int) ([]T, error) {
	messages := make([]T, count)
	for i := range messages {
		if err := c.decoder.Decode(&messages[i]); err != nil {
			return nil, errors.Wrap(err, "cannot read from the pipe")
		}
	}
	return messages, nil
}

// roundTrip sends the child one request, answers its queries and reads its response.
// An error that is neither permanent nor from answer means that the child has exited.
func (c *conn) roundTrip(in Input, b budget, sink Sink, answer func(query) (reply, error)) (response, error) {
	if err := c.sendRequest(in, b); err != nil {
		return response{}, err
	}
	for {
		responses, err := receive[response](c, 1)
		if err != nil {
			return response{}, err
		}
		if responses[0].Query.Topic == 0 {
			return responses[0], c.receiveObjects(responses[0].Objects, sink)
		}
		r, err := answer(responses[0].Query)
		if err == nil {
			err = send(c, r)
		}
		if err != nil {
			return response{}, err
		}
	}
}

func (c *conn) sendRequest(in Input, b budget) (err error) {
	r := request{Budget: b, Namespace: in.Namespace, Lists: in.Lists, Placeholders: in.Placeholders, Sources: len(in.Sources), Layers: len(in.Values), Patches: len(in.Patches), History: in.History}
	if err := send(c, r); err != nil {
		return err
	}
	for _, source := range in.Sources {
		if source.Download.Read != nil {
			if source.Data, err = source.Download.Read(); err != nil {
				return downloadError{errors.Wrapf(err, "cannot render %s", source.Name)}
			}
		}
		if err := send(c, source); err != nil {
			return err
		}
	}
	if err := send(c, in.Values...); err != nil {
		return err
	}
	return send(c, in.Patches...)
}

// A downloadError is the failure to read a Download.
type downloadError struct{ error }

// askParent sends a query, and waits for the reply.
func (c *conn) askParent(q query) reply {
	if send(c, response{Query: q}) == nil {
		if replies, err := receive[reply](c, 1); err == nil {
			return replies[0]
		}
	}
	os.Exit(0) // The parent has gone.
	return reply{}
}

// receiveObjects holds one object at a time, and checks the limits as it reads.
func (c *conn) receiveObjects(count int, sink Sink) error {
	size := 0
	for i := range count {
		objects, err := receive[Object](c, 1)
		if err != nil {
			return err
		}
		if size += len(objects[0].JSON); size > MaxBytes || i == MaxObjects {
			err = errTooLarge
		} else {
			err = sink.Add(objects[0])
		}
		if err != nil {
			return &permanentError{message: "cannot render: " + err.Error()}
		}
	}
	return nil
}

// serveRequest reads one request, renders it under the watchdog, and sends the response.
func (c *conn) serveRequest() error {
	requests, err := receive[request](c, 1)
	if err != nil {
		return err
	}
	r, p := requests[0], &progress{stderr: os.Stderr}
	p.reportSource("the bundle")
	stop := startWatchdog(r.Budget, p)
	in := Input{Namespace: r.Namespace, Lists: r.Lists, Placeholders: r.Placeholders, History: r.History}
	if in.Sources, err = receive[Source](c, r.Sources); err != nil {
		return err
	}
	if in.Values, err = receive[values.Layer](c, r.Layers); err != nil {
		return err
	}
	if in.Patches, err = receive[Patch](c, r.Patches); err != nil {
		return err
	}
	result, err := runSession(in, p, c.askParent)
	stop()
	if err != nil {
		return send(c, response{Failure: fmt.Sprintf("%.*s", maxErrorLength, err.Error())})
	}
	if err := send(c, response{Revision: result.Revision, Secrets: result.Secrets, Notices: result.Notices, Outcome: result.Outcome, Objects: len(result.Objects)}); err != nil {
		return err
	}
	return send(c, result.Objects...)
}
