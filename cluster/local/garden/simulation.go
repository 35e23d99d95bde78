package garden

import (
	"sync"
	"sync/atomic"
	"time"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Simulation controls what the gardenlet stand-in does with one Shoot. By default it starts an
// operation for every change, and the operation succeeds. It is safe for concurrent use.
type Simulation struct {
	gardenlet    *GardenletStandIn
	key          client.ObjectKey
	shootCluster atomic.Pointer[shootCluster]

	// mu is held for a whole reconcile, so once a control method has returned, nothing acts on the old script.
	mu       sync.Mutex
	script   script
	reported time.Time
}

// A script is the behaviour that a test has asked for. Each field is set by one of Simulation's methods.
type script struct {
	apiServer, ignore, hold bool
	routine, rotateCA       bool
	failure                 *failure
}

type failure struct {
	state       gardener.LastOperationState
	description string
	codes       []gardener.ErrorCode
}

func (s *Simulation) change(edit func(*script)) *Simulation {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.script)
	s.gardenlet.queue.Add(s.key)
	return s
}

// WithAPIServer starts a real API server before the next operation succeeds.
func (s *Simulation) WithAPIServer() *Simulation {
	return s.change(func(c *script) { c.apiServer = true })
}

// WithoutAPIServer undoes WithAPIServer. The Shoot still has an address and kubeconfigs.
func (s *Simulation) WithoutAPIServer() *Simulation {
	return s.change(func(c *script) { c.apiServer = false })
}

// Ignore leaves the Shoot untouched until Release, as if the gardenlet were down.
func (s *Simulation) Ignore() *Simulation { return s.change(func(c *script) { c.ignore = true }) }

// Hold keeps operations at Processing, one step short of their end, until Release.
func (s *Simulation) Hold() *Simulation {
	return s.change(func(c *script) { c.ignore, c.hold = false, true })
}

// Fail ends operations as Failed until Release. As in Gardener, a failed one
// starts again only when the Shoot's generation rises.
func (s *Simulation) Fail(description string, codes ...gardener.ErrorCode) *Simulation {
	return s.change(func(c *script) { c.failure = &failure{gardener.LastOperationStateFailed, description, codes} })
}

// FailTemporarily puts operations in the state Error, a temporary failure. They continue after Release.
func (s *Simulation) FailTemporarily(description string, codes ...gardener.ErrorCode) *Simulation {
	return s.change(func(c *script) { c.failure = &failure{gardener.LastOperationStateError, description, codes} })
}

// Release undoes Ignore, Hold, Fail and FailTemporarily.
func (s *Simulation) Release() *Simulation {
	return s.change(func(c *script) { c.ignore, c.hold, c.failure = false, false, nil })
}

// Reconcile starts a routine operation, which leaves the generation alone.
func (s *Simulation) Reconcile() *Simulation { return s.change(func(c *script) { c.routine = true }) }

// RotateCA starts an operation that replaces the Shoot's cluster CA and client CA. The old ones stop working at once.
func (s *Simulation) RotateCA() *Simulation {
	return s.change(func(c *script) { c.routine, c.rotateCA = true, true })
}

// Cluster returns the Shoot's cluster, or nil if it has none. The cluster runs
// only if the Shoot has an API server and is not hibernated.
func (s *Simulation) Cluster() *stack.Cluster {
	if b := s.shootCluster.Load(); b != nil {
		return b.cluster
	}
	return nil
}
