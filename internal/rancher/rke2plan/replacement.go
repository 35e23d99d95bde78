package rke2plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// rolloutShowsWithin is how long a MachineDeployment with a new template may go on counting its old machines as up to date.
const rolloutShowsWithin = 10 * time.Second

// A Replacement follows a change to a machine config until the pool's MachineDeployment shows it. Nothing else does:
// the change raises no generation, so the pool would look ready and up to date until Rancher has noticed. Callers save it as JSON.
type Replacement struct {
	// Template and Values are the pool's machine template, and the digest of its machine config, from before the change.
	Template string `json:"template"`
	Values   string `json:"values"`
	// Fields names what has changed.
	Fields []string `json:"fields,omitempty"`
	// Stored means that the machine config has been seen with other values.
	Stored bool `json:"stored,omitempty"`
	// TakenUpAt is when the MachineDeployment was first seen with another template.
	TakenUpAt time.Time `json:"takenUpAt,omitzero"`
}

// Advance returns the replacement as it is now, or false if there is no more need to follow it.
func (r Replacement) Advance(live Live, name string, now time.Time) (Replacement, bool) {
	pool, exists := live.Pool(name)
	config, deployment := live.Configs[name], live.deployment(name)
	switch {
	case !exists || deployment == nil && live.machines(pool).quantity == 0:
		return r, false
	case deployment == nil:
		return r, true
	case deployment.Template() != r.Template || r.Template == "":
		r.Stored, r.TakenUpAt = true, cmp.Or(r.TakenUpAt, now.UTC())
		m := live.machines(pool)
		shown := m.rolling() || m.excess() > 0 || m.existing == 0
		return r, !shown && now.Sub(r.TakenUpAt) < rolloutShowsWithin
	case config == nil:
		return r, r.Stored
	}
	// If the values are the old ones, the write has failed, has changed nothing or has been undone.
	changed := valuesDigest(pool, config) != r.Values
	r.Stored = r.Stored || changed
	return r, changed
}

// valuesDigest changes when Rancher would make a new machine template from a config.
func valuesDigest(pool rancher.MachinePool, config *rancher.MachineConfig) string {
	values, used := maps.Clone(config.Document), driverFields(pool)
	maps.DeleteFunc(values, func(field string, value any) bool {
		_, isUsed := used[field]
		_, isBool := value.(bool)
		return used != nil && !isUsed || slices.Contains(reservedConfigFields, field) || isZero(value) && !isBool
	})
	return digest(values)
}
