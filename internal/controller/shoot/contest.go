package shoot

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Each change to a spec starts an operation and may replace nodes, so a fight
// with another controller must not run at the speed of the watches.
const (
	repairBurst    = 5
	repairInterval = 30 * time.Second
)

func (e *external) repairs() *rate.Limiter {
	m := reconciler.Memory[memory](e.scope)
	if m.repairs == nil {
		m.repairs = rate.NewLimiter(rate.Every(repairInterval), repairBurst)
	}
	return m.repairs
}

// holdBack fails for a repair that comes too soon after too many others.
func (e *external) holdBack(write shootspec.Write) error {
	tokens := e.repairs().Tokens()
	if !write.Repair || tokens >= 1 {
		return nil
	}
	e.scope.RequeueWithin(time.Duration((1 - tokens) * float64(repairInterval)))
	why := condition.Failf(v1alpha1.ReasonContested, "%s keeps changing %s, which is now put back only every %s; stop it, or take the field out of forProvider",
		cmp.Or(shootspec.LastEditor(e.live), "someone"), strings.Join(write.Fields, ", "), repairInterval)
	e.notReady(why)
	return why
}
