package bundle

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/pkg/errors"
)

const (
	// maxContentBytes limits the JSON of one render that is held at once, after compression. A larger render is applied in parts.
	maxContentBytes = 8 << 20
	// maxObjectBytes is above the 3 MiB that an API server accepts in a request.
	maxObjectBytes = 4 << 20
	// maxRequestBytes limits the memory of one bundle's requests in flight, unless there is only one.
	maxRequestBytes = 12 << 20
	// minCompressedBytes is the size from which an object is held compressed.
	minCompressedBytes = 1024
)

var (
	errContentDropped = errors.New("waiting to be rendered again")
	errOversized      = errors.Errorf("it is larger than the limit of %d MiB for one object, which no cluster accepts; split it", maxObjectBytes>>20)
)

// A content holds the JSON of a render's objects, or of some of them.
type content struct {
	// objects are by position. One that is not held is nil, or beyond the end.
	objects [][]byte
	bytes   int
}

func (c *content) put(m *manifest, held []byte) {
	c.objects = append(c.objects, make([][]byte, int(m.position)-len(c.objects))...)
	c.objects, c.bytes = append(c.objects, bytes.Clone(held)), c.bytes+len(held)
}

func (c *content) has(m *manifest) bool {
	return int(m.position) < len(c.objects) && c.objects[m.position] != nil
}

func (c *content) memory() int { return c.bytes + cap(c.objects)*bytesPerString }

// A packer compresses objects. Its result is valid until the next call.
type packer struct{ buffer []byte }

func (p *packer) pack(data []byte) []byte {
	switch {
	case len(data) > maxObjectBytes:
		return nil
	case len(data) < minCompressedBytes:
		return data
	}
	p.buffer = s2.Encode(p.buffer[:cap(p.buffer)], data)
	return p.buffer
}

func (m *manifest) oversized() bool { return m.size > maxObjectBytes }

// complete reports whether the JSON of every object is held.
func (d *Desired) complete() bool {
	return !slices.ContainsFunc(d.manifests, func(m *manifest) bool { return !d.content.has(m) })
}

// dropped reports whether a request that sends the object must wait for another render.
func (o *object) dropped() bool { return !o.content.has(o.manifest) && !o.manifest.oversized() }

// load sets the object's JSON, which a request needs and which is otherwise not kept. unload undoes it.
func (o *object) load() (err error) {
	switch m := o.manifest; {
	case o.JSON != nil:
	case m.oversized():
		return errOversized
	case o.dropped():
		return errContentDropped
	case m.size < minCompressedBytes:
		o.JSON = o.content.objects[m.position]
	default:
		o.JSON, err = s2.Decode(nil, o.content.objects[m.position])
	}
	return errors.Wrap(err, "cannot decompress the object")
}

func (o *object) unload() { o.JSON = nil }

// requestBytes estimates the memory of a request that sends an object: its text, decoded form, body and response.
func requestBytes(data []byte) int {
	const copies, bytesPerValue = 4, 64
	if len(data) > maxObjectBytes {
		return 0
	}
	return copies*len(data) + bytesPerValue*(bytes.Count(data, []byte(","))+bytes.Count(data, []byte("{")))
}

// parallelRequests returns how many of the items may be in flight at once, and the most memory that this takes.
func parallelRequests[T any](items []T, manifestOf func(T) *manifest) (count, memory int) {
	sizes := make([]int32, len(items))
	for i, item := range items {
		sizes[i] = manifestOf(item).requestBytes
	}
	slices.Sort(sizes)
	for _, size := range slices.Backward(sizes) {
		if count == maxParallelRequests || count > 0 && memory+int(size) > maxRequestBytes {
			break
		}
		count, memory = count+1, memory+int(size)
	}
	return max(count, 1), memory
}

// requestDropped has the objects that lacked their JSON rendered again for the next reconcile, and
// the queued ones with them. It is called only then, so a bundle that waits or rests is not rendered.
func (e *Engine) requestDropped() {
	var missed, queued []*manifest
	for _, o := range e.objects {
		if o.missedContent {
			missed = append(missed, o.manifest)
		} else if o.action != inSync && o.problem == nil {
			queued = append(queued, o.manifest)
		}
	}
	if len(missed) == 0 {
		return
	}
	for _, o := range e.objects {
		// A retry that has to wait keeps its message and its backoff.
		if last, failed := e.config.Cache.retries.failures[o.ID]; failed && o.action != inSync && o.problem == nil && last.key == failureKeyOf(o, e.config.Owner) {
			o.problem = last.problem
		}
	}
	e.config.Cache.rendering.want(e.desired, missed, queued)
	e.config.Recorder.RequeueWithin(0)
}
