package plan

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
)

const workersPath = "provider.workers"

// A draft turns a wish into the spec to send, given what the Shoot is now.
type draft struct {
	wish, before Shape
	adopted      bool
	// live is nil for a Shoot that does not exist yet.
	live Object
	spec Object
}

func desiredSpec(wish Shape, record Record, live Object) (Object, error) {
	d := &draft{wish: wish, before: record.Shape, adopted: record.Adoption != "", live: live, spec: clone(wish.Spec)}
	if err := settleKubernetesVersion(d.spec, d.before.Spec, live); err != nil {
		return nil, err
	}
	if err := d.settlePools(); err != nil {
		return nil, err
	}
	if !d.adopted {
		d.addDefaults()
	}
	d.settlePlugins()
	d.settleHibernation()
	d.settleBinding()
	for _, path := range []string{"networking.providerConfig", "extensions", "resources"} {
		keepAddedAt(d.spec, d.before.Spec, live, path)
	}
	for _, field := range []string{InfrastructureConfig, ControlPlaneConfig} {
		if err := d.settleConfig(field); err != nil {
			return nil, err
		}
	}
	return d.spec, nil
}

func keepAddedAt(desired, before, live Object, path string) {
	if wish := get(desired, path); wish != nil {
		set(desired, path, keepAdded(get(live, path), get(before, path), wish))
	}
}

func (d *draft) addDefaults() {
	fill(d.spec, "maintenance.timeWindow", Object{"begin": "030000+0000", "end": "040000+0000"})
	fill(d.spec, "maintenance.autoUpdate.kubernetesVersion", true)
	if len(list(d.spec, workersPath)) == 0 {
		return // Gardener refuses the rest on a workerless Shoot
	}
	fill(d.spec, "maintenance.autoUpdate.machineImageVersion", true)
	if d.wish.NetworkCIDR != "" && get(d.live, "networking.nodes") == nil {
		fill(d.spec, "networking.nodes", d.wish.NetworkCIDR)
	}
}

func (d *draft) settlePools() error {
	pools, livePools := list(d.spec, workersPath), list(d.live, workersPath)
	for _, pool := range objects(pools) {
		name := text(pool, "name")
		before, live := find(list(d.before.Spec, workersPath), "name", name), find(livePools, "name", name)
		if err := settleKubernetesVersion(pool, before, live); err != nil {
			return errors.Wrapf(err, "pool %q", name)
		}
		settleImageVersion(pool, before, live)
		settleZones(pool, live)
		keepAddedAt(pool, before, live, "providerConfig")
	}
	sortLike(pools, livePools)
	return nil
}

// sortLike puts pools in their live order, new ones last: Gardener takes
// another order for a change.
func sortLike(pools, live []any) {
	position := func(pool any) int {
		p, _ := pool.(Object)
		if i := slices.Index(poolNames(live), text(p, "name")); i >= 0 {
			return i
		}
		return len(live)
	}
	slices.SortStableFunc(pools, func(a, b any) int { return cmp.Compare(position(a), position(b)) })
}

func poolNames(pools []any) []string {
	var names []string
	for _, pool := range objects(pools) {
		names = append(names, text(pool, "name"))
	}
	return names
}

func zonesOf(pool Object) []string {
	var zones []string
	for _, z := range list(pool, "zones") {
		if name, ok := z.(string); ok {
			zones = append(zones, name)
		}
	}
	return zones
}

// settleZones appends new zones wherever they were listed, because the cloud
// extensions accept no other change.
func settleZones(pool, live Object) {
	wish, running := zonesOf(pool), zonesOf(live)
	if len(running) == 0 || slices.ContainsFunc(running, func(z string) bool { return !slices.Contains(wish, z) }) {
		return
	}
	zones := slices.Clone(list(live, "zones"))
	for _, z := range wish {
		if !slices.Contains(running, z) {
			zones = append(zones, z)
		}
	}
	pool["zones"] = zones
}

// settlePlugins keeps what others put in a plugin's config, such as Pod Security exemptions.
func (d *draft) settlePlugins() {
	for _, plugin := range objects(list(d.spec, pluginsPath)) {
		name := text(plugin, "name")
		keepAddedAt(plugin, find(list(d.before.Spec, pluginsPath), "name", name), find(list(d.live, pluginsPath), "name", name), "config")
	}
}

// settleHibernation lets schedules have the last word. Beside them, enabled
// takes effect once, when it changes.
func (d *draft) settleHibernation() {
	const enabled, schedules = "hibernation.enabled", "hibernation.schedules"
	wish, given := get(d.spec, enabled).(bool)
	before, wasGiven := get(d.before.Spec, enabled).(bool)
	scheduled := len(list(d.spec, schedules)) > 0 || len(list(d.live, schedules)) > 0
	if given && wasGiven && wish == before && scheduled {
		asleep, _ := get(d.live, enabled).(bool)
		set(d.spec, enabled, asleep)
	}
}

// settleBinding follows maintenance, which swaps a SecretBinding for a
// CredentialsBinding when it has to upgrade past Kubernetes 1.33.
func (d *draft) settleBinding() {
	if text(d.live, "credentialsBindingName") != "" {
		delete(d.spec, "secretBindingName")
	}
}

func (d *draft) settleConfig(field string) error {
	path := "provider." + field
	s := d.site()
	wish, before, live := child(d.spec, path), child(d.before.Spec, path), child(d.live, path)
	verbatim := slices.Contains(d.wish.Verbatim, field)
	if !verbatim && slices.Contains(d.before.Verbatim, field) {
		before = nil // the cluster still stands on that config
	}
	config := clone(keepAddedKeys(live, before, wish))

	// The config of an adopted Shoot stays as it is, or absent, until the wish needs more of it.
	untouched := d.adopted && (live == nil || s.asksNothingNew())
	if !verbatim && !untouched && generators[s.cloud] != nil && len(list(d.spec, workersPath)) > 0 {
		if err := s.generate(field, config); err != nil {
			return err
		}
		config = keepAddedKeys(config, nil, wish)
	}
	if wish != nil || len(config) > 0 && !holds(config, live) {
		set(d.spec, path, config)
	}
	return nil
}

func (d *draft) site() site {
	s := site{
		cloud:     cmp.Or(text(d.spec, "provider.type"), text(d.live, "provider.type")),
		network:   d.wish.NetworkCIDR,
		liveNodes: text(d.live, "networking.nodes"),
	}
	s.nodes = cmp.Or(text(d.spec, "networking.nodes"), s.liveNodes)
	s.zones, s.liveZones = zonesInUse(d.spec), zonesInUse(d.live)
	return s
}

func zonesInUse(spec Object) []string {
	var zones []string
	for _, pool := range objects(list(spec, workersPath)) {
		for _, zone := range zonesOf(pool) {
			if !slices.Contains(zones, zone) {
				zones = append(zones, zone)
			}
		}
	}
	return zones
}
