package answer

import (
	"context"
	"encoding/json"
	"io"

	"github.com/pkg/errors"
)

// The limits of one list, over all its pages. A cluster has at most 150,000 Pods and 5,000 Nodes.
const (
	maxListPages = 1000
	maxListItems = 250_000
	maxListBytes = 512 << 20
)

const (
	// pageWork and itemWork are the processor time that a request and an item take whatever their size, as a number of bytes.
	pageWork = 16 << 10
	itemWork = 256
	// stretch is how much of a page is read between two pauses. Only a server that ignores the page size sends that much.
	stretch = 8 << 20
)

// A Listing reads the pages of one list. It holds one item in memory at a time, however long a page is.
type Listing struct {
	source  *Source
	request string

	pages, items, size int
	// unpaced is the work that has not been paced yet.
	unpaced int
}

// Listing starts a list. request names it, so that a list over a limit is remembered.
func (s *Source) Listing(request string) *Listing { return &Listing{source: s, request: request} }

// A Page says how to read one page, which is a JSON object.
type Page struct {
	// Items names the member that holds the items, and Visit is called with each.
	Items string
	Visit func(item []byte) error
	// Fields holds, by name, where to decode other members.
	Fields map[string]any
	// Pause, if set, is called before a wait in the middle of the page, and its result after it.
	Pause func() (resume func())
}

// ReadPage reads a page. Visit may already have been called when the page turns out to be malformed or incomplete.
func (l *Listing) ReadPage(ctx context.Context, body io.Reader, page Page) error {
	stream, counted := l.source.Stream(l.request, body), 0
	read := func(use func([]byte) error) error {
		if err := stream.Value(ctx, use); err != nil {
			return err
		}
		size := stream.Size() - counted
		counted, l.items, l.size, l.unpaced = counted+size, l.items+1, l.size+size, l.unpaced+size+itemWork
		if err := l.check(ctx); err != nil || l.unpaced < stretch {
			return err
		}
		if page.Pause != nil {
			defer page.Pause()()
		}
		return l.Pace(ctx)
	}
	if _, err := stream.Peek(); errors.Is(err, io.EOF) {
		return ErrMalformed
	} else if err != nil {
		return err
	}
	l.pages++
	l.unpaced += pageWork
	err := stream.Members(ctx, func(name string) error {
		if l.size += len(name); name == page.Items {
			// The member may be repeated.
			l.items++
			if err := l.check(ctx); err != nil {
				return err
			}
			return stream.Elements(func() error { return read(page.Visit) })
		}
		return read(func(value []byte) error { return decodeField(value, page.Fields[name]) })
	})
	if err != nil {
		return err
	}
	if err := l.check(ctx); err != nil {
		return err
	}
	return stream.End()
}

func decodeField(value []byte, into any) error {
	if into == nil && json.Valid(value) || into != nil && json.Unmarshal(value, into) == nil {
		return nil
	}
	return ErrMalformed
}

// Pace waits until the list may go on or end. Call it after each page, outside of the request's timeout.
func (l *Listing) Pace(ctx context.Context) error {
	work := l.unpaced
	l.unpaced = 0
	return l.source.pace(ctx, work)
}

// PaceEvent waits until a watch may go on after an event of this size.
func (s *Source) PaceEvent(ctx context.Context, size int) error { return s.pace(ctx, size+itemWork) }

func (l *Listing) check(ctx context.Context) error {
	if l.pages == 1 && l.size+l.items <= freeCost {
		return nil
	}
	if earlier := l.source.suspect(ctx, l.request); earlier != nil {
		return earlier
	}
	var err error
	switch {
	case l.pages > maxListPages:
		err = Limitf("the list has not ended after %d pages; %s", maxListPages, CheckServer)
	case l.items > maxListItems:
		err = Limitf("the list has more than %d objects; delete some, or %s", maxListItems, CheckServer)
	case l.size > maxListBytes:
		err = Limitf("the list is larger than %d MiB; delete some of its objects, or %s", maxListBytes>>20, CheckServer)
	default:
		return nil
	}
	l.source.recordOffence(ctx, l.request, 0, err)
	return err
}
