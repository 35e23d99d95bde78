package stack

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
)

// UnauditedGroup keeps its members' requests out of the audit log.
const UnauditedGroup = "stack:unaudited"

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver", "` + controllerUser + `"]}
- {level: None, userGroups: ["` + UnauditedGroup + `"]}
- {level: Metadata}
`

var (
	readVerbs  = []string{"get", "list", "watch"}
	writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}
)

// A Request is a request that an API server has answered. A watch counts once, when it starts. For
// discovery and health probes, Resource is empty and only URI says what was requested.
type Request struct {
	Time                                   time.Time
	User, UserAgent                        string
	Verb                                   string // get, list, watch, create, update, patch, delete, ...
	Resource, Subresource, Namespace, Name string
	URI                                    string
	DryRun                                 bool
	Code                                   int
}

// IsWrite reports whether the request asked to store a change. Dry runs, access reviews and token reviews store nothing.
func (r Request) IsWrite() bool {
	return !r.DryRun && !strings.HasSuffix(r.Resource, "reviews") && slices.Contains(writeVerbs, r.Verb)
}

func (r Request) String() string { return fmt.Sprintf("%s %s: %d", r.Verb, r.URI, r.Code) }

// Requests is a list of requests, oldest first.
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	var kept Requests
	for _, r := range rs {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// By returns the requests whose user agent starts with agent.
func (rs Requests) By(agent string) Requests {
	return rs.Where(func(r Request) bool { return strings.HasPrefix(r.UserAgent, agent) })
}

// Since returns the requests that arrived at or after t.
func (rs Requests) Since(t time.Time) Requests {
	return rs.Where(func(r Request) bool { return !r.Time.Before(t) })
}

// In returns the requests about a namespace.
func (rs Requests) In(namespace string) Requests {
	return rs.Where(func(r Request) bool { return r.Namespace == namespace })
}

// Verb returns the requests with one of the verbs. It panics for a verb that the audit log
// never uses for a resource, such as "put", because an empty result would pass for "no such request".
func (rs Requests) Verb(verbs ...string) Requests {
	for _, verb := range verbs {
		if !slices.Contains(readVerbs, verb) && !slices.Contains(writeVerbs, verb) {
			panic(fmt.Sprintf("%q is not a Kubernetes verb", verb))
		}
	}
	return rs.Where(func(r Request) bool { return slices.Contains(verbs, r.Verb) })
}

// Resource returns the requests for a resource, such as "shoots", or for a
// subresource, such as "shoots/status". The first does not include the second.
func (rs Requests) Resource(resource string) Requests {
	name, sub, _ := strings.Cut(resource, "/")
	return rs.Where(func(r Request) bool { return r.Resource == name && r.Subresource == sub })
}

// Writes returns the requests that asked to store a change.
func (rs Requests) Writes() Requests { return rs.Where(Request.IsWrite) }

// DryRuns returns the dry runs.
func (rs Requests) DryRuns() Requests { return rs.Where(func(r Request) bool { return r.DryRun }) }

func (rs Requests) String() string {
	var b strings.Builder
	for _, r := range rs {
		fmt.Fprintf(&b, "\n  %s", r)
	}
	return b.String()
}

// AuditLog returns every request so far, except those of the cluster's own
// components. The server records a request just after it has answered it.
func (c *Cluster) AuditLog() (Requests, error) {
	requests, err := c.audit.read()
	return requests, errors.Wrapf(err, "cannot read the audit log of %s", c.Name)
}

// An auditLog parses the API server's audit file. Each read continues where the last one stopped.
type auditLog struct {
	path string

	mu       sync.Mutex
	offset   int64
	streams  map[string]bool // the IDs of open watches, which were counted when they started
	requests Requests
}

type auditEvent struct {
	AuditID, Stage, RequestURI, Verb, UserAgent string
	RequestReceivedTimestamp                    time.Time
	User                                        struct{ Username string }
	ObjectRef                                   struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                              struct{ Code int }
}

func (l *auditLog) read() (Requests, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := f.Seek(l.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // An unfinished line is read again next time.
			return slices.Clip(l.requests), nil
		}
		if err != nil {
			return nil, err
		}
		var e auditEvent
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, err
		}
		l.offset += int64(len(line))
		l.add(e)
	}
}

func (l *auditLog) add(e auditEvent) {
	if l.streams[e.AuditID] {
		delete(l.streams, e.AuditID)
		return
	}
	if e.Stage == "ResponseStarted" {
		if l.streams == nil {
			l.streams = map[string]bool{}
		}
		l.streams[e.AuditID] = true
	}
	l.requests = append(l.requests, Request{
		Time: e.RequestReceivedTimestamp, User: e.User.Username, UserAgent: e.UserAgent, Verb: e.Verb,
		Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name,
		URI: e.RequestURI, DryRun: strings.Contains(e.RequestURI, "dryRun=All"), Code: e.ResponseStatus.Code,
	})
}
