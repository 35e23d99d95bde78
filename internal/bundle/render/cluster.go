package render

import (
	"context"
	"time"

	"github.com/pkg/errors"
)

// These limit what one render reads from its cluster.
const (
	maxQueries     = 2000
	maxAnswerBytes = 16 << 20
	// patience is how long a child may hold its slot while it waits for answers.
	patience = time.Second
)

var (
	errSlowCluster = errors.New("the cluster answers slowly")
	errNoCluster   = errors.New("there is no cluster to ask")
)

// A Cluster answers what a render asks about its target. The parent calls it on behalf of the child, which has no network.
type Cluster interface {
	Facts(ctx context.Context) (Facts, error)
	// Version returns that of Kubernetes, such as v1.34.3.
	Version(ctx context.Context) (string, error)
	APIs(ctx context.Context) (APIs, error)
	// Lookup returns the JSON of an object or, if ref has no name, of a list. It returns nil if there is none.
	Lookup(ctx context.Context, ref Ref) ([]byte, error)
	// HelmRevisions returns the stored form of a Helm release's revisions, from the latest back to the deployed one.
	HelmRevisions(ctx context.Context, namespace, name string) ([][]byte, error)
}

// Facts are what the function cluster gives, apart from the version.
type Facts struct {
	Name, Kind, Endpoint string
	Labels, Annotations  map[string]string
}

// APIs are what a cluster serves.
type APIs struct {
	// Served holds each API version as group/version, and each of its kinds as group/version/Kind.
	Served []string
	// Failed are those versions whose kinds could not be discovered.
	Failed []string
}

// A Ref names an object.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// A ClusterError is the failure of a Cluster. It says nothing about the input.
type ClusterError struct{ Err error }

func (e ClusterError) Error() string { return "cannot render: " + e.Err.Error() }

func (e ClusterError) Unwrap() error { return e.Err }

// A topic is a method of Cluster.
type topic int

const (
	askFacts topic = iota + 1
	askVersion
	askAPIs
	askLookup
	askHelmRevisions
)

type query struct {
	Topic topic
	Ref   Ref
}

type reply struct {
	Facts   Facts
	Version string
	APIs    APIs
	Data    [][]byte
}

// An inquiry answers the queries of one render, each once. The answers outlast a child, so that a child
// which waits for a slow cluster can give up its slot, and its successor does not wait again.
type inquiry struct {
	cluster Cluster
	answers map[query]*pendingReply
	// latest is the only one that may be unfinished.
	latest *pendingReply
	bytes  int
}

type pendingReply struct {
	done  chan struct{}
	reply reply
	err   error
}

// start returns the answer to q, and begins to fetch it if it is new. ctx must last for the whole render.
func (i *inquiry) start(ctx context.Context, q query) *pendingReply {
	if known := i.answers[q]; known != nil {
		return known
	}
	if i.answers == nil {
		i.answers = map[query]*pendingReply{}
	}
	pending, count := &pendingReply{done: make(chan struct{})}, len(i.answers)
	i.answers[q], i.latest = pending, pending
	go func() {
		defer close(pending.done)
		pending.reply, pending.err = i.fetch(ctx, q)
		for _, data := range pending.reply.Data {
			i.bytes += len(data)
		}
		if pending.err == nil && (count >= maxQueries || i.bytes > maxAnswerBytes) {
			pending.reply = reply{}
			pending.err = errors.Errorf("it looks up more than the limit of %d objects or %d MiB", maxQueries, maxAnswerBytes>>20)
		}
	}()
	return pending
}

func (i *inquiry) fetch(ctx context.Context, q query) (r reply, err error) {
	if i.cluster == nil {
		return r, errNoCluster
	}
	switch q.Topic {
	case askFacts:
		r.Facts, err = i.cluster.Facts(ctx)
	case askVersion:
		r.Version, err = i.cluster.Version(ctx)
	case askAPIs:
		r.APIs, err = i.cluster.APIs(ctx)
	case askLookup:
		r.Data = make([][]byte, 1)
		r.Data[0], err = i.cluster.Lookup(ctx, q.Ref)
	case askHelmRevisions:
		r.Data, err = i.cluster.HelmRevisions(ctx, q.Ref.Namespace, q.Ref.Name)
	}
	return r, err
}

// answerer returns the function that answers one child. That fails with errSlowCluster once it has waited too long in all.
func (i *inquiry) answerer(ctx context.Context) func(query) (reply, error) {
	left := patience
	return func(q query) (reply, error) {
		pending, start := i.start(ctx, q), time.Now()
		timeout := time.NewTimer(left)
		defer timeout.Stop()
		select {
		case <-pending.done:
		case <-timeout.C:
			return reply{}, errSlowCluster
		}
		if left = max(left-time.Since(start), time.Millisecond); pending.err != nil {
			return reply{}, ClusterError{pending.err}
		}
		return pending.reply, nil
	}
}

// await waits until no answer is outstanding.
func (i *inquiry) await(ctx context.Context) error {
	if i.latest == nil {
		return nil
	}
	select {
	case <-i.latest.done:
		return nil
	case <-ctx.Done():
		return errors.Wrap(context.Cause(ctx), "cannot render")
	}
}
