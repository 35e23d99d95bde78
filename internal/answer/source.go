package answer

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/time/rate"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/fair"
)

// Lists and watches are read at once while their connection has allowance left. Beyond that, those of one namespace share a rate.
const (
	sourceBurst    = 16 << 20
	sourceRate     = 16 << 10
	namespaceBurst = 256 << 20
	namespaceRate  = 8 << 20
	// minPause saves a timer for every small event. The debt stays, and lengthens a later pause.
	minPause = 20 * time.Millisecond
)

const (
	// maxOffenders is how many requests of a source are remembered one by one. With more, all of its requests are suspect.
	maxOffenders = 2
	anyRequest   = ""

	// wasteBurst and wasteRate are how much may be read in vain for a namespace. Beyond that, one answer
	// over a limit makes all requests of its source suspect, for at least wastefulSuspicion.
	wasteBurst        = 64 << 20
	wasteRate         = 1 << 20
	wastefulSuspicion = time.Minute
)

// errPaced takes the place of a timeout, which would read as if the server had not answered.
var errPaced = Limitf("the list did not end in time at the %d MiB a second that this namespace's long lists share; %s", namespaceRate>>20, CheckServer)

// suspicion says for how long a request's answers are cut off early after one was over a limit.
var suspicion = backoff.Exponential{Initial: 2 * time.Second, Max: 5 * time.Minute}

var (
	streamRates = &rates{rate: namespaceRate, burst: namespaceBurst, limiters: map[string]*rate.Limiter{}}
	wasteRates  = &rates{rate: wasteRate, burst: wasteBurst, limiters: map[string]*rate.Limiter{}}
)

// A Source is one connection's account with this package. It remembers which requests got an answer over a limit. For a while, their
// answers fail as soon as they are larger than an ordinary one, so that retries cost little and a repaired server is noticed at once.
type Source struct {
	allowance *rate.Limiter

	mu        sync.Mutex
	offenders map[offender]offence
}

// An offender is a request of one namespace. Namespaces that share a connection do not suffer for each other's objects.
type offender struct{ namespace, request string }

type offence struct {
	err   error
	count int
	until time.Time
}

// NewSource returns the Source for a new connection.
func NewSource() *Source {
	return &Source{allowance: rate.NewLimiter(sourceRate, sourceBurst), offenders: map[offender]offence{}}
}

// suspect returns the error of an earlier answer, if the request's large answers are not to be read at present.
func (s *Source) suspect(ctx context.Context, request string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.offenders) == 0 {
		return nil
	}
	for _, request := range []string{request, anyRequest} {
		if o, known := s.offenders[offender{fair.FlowOf(ctx).Namespace, request}]; known && time.Now().Before(o.until) {
			return o.err
		}
	}
	return nil
}

// recordOffence remembers an answer over a limit. wasted is how much of it was read without being paced.
func (s *Source) recordOffence(ctx context.Context, request string, wasted int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.offenders, func(_ offender, o offence) bool { return time.Since(o.until) > suspicion.Max })
	key, others, atLeast := offender{fair.FlowOf(ctx).Namespace, request}, 0, time.Duration(0)
	for other := range s.offenders {
		if other.namespace == key.namespace && other != key && other.request != anyRequest {
			others++
		}
	}
	if !wasteRates.of(key.namespace).AllowN(time.Now(), wasted) {
		atLeast = wastefulSuspicion
	}
	if others >= maxOffenders || atLeast > 0 {
		key.request = anyRequest
	}
	count := s.offenders[key].count
	s.offenders[key] = offence{err, count + 1, time.Now().Add(max(atLeast, suspicion.Delay(count)))}
}

// pace counts bytes of a list or a watch, and waits if too many have come lately. It bounds the processor time that a server can take by streaming without end.
func (s *Source) pace(ctx context.Context, size int) error {
	now := time.Now()
	if s.allowance.AllowN(now, size) {
		return nil
	}
	reservation := streamRates.of(fair.FlowOf(ctx).Namespace).ReserveN(now, min(size, namespaceBurst))
	pause := reservation.DelayFrom(now)
	if pause < minPause {
		return nil
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		reservation.Cancel()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return errPaced
		}
		return ctx.Err()
	}
}

// rates holds a limiter for each namespace that has used some of its burst.
type rates struct {
	rate  rate.Limit
	burst int

	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

func (r *rates) of(namespace string) *rate.Limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters[namespace] == nil {
		maps.DeleteFunc(r.limiters, func(_ string, l *rate.Limiter) bool { return l.Tokens() >= float64(r.burst) })
		r.limiters[namespace] = rate.NewLimiter(r.rate, r.burst)
	}
	return r.limiters[namespace]
}
