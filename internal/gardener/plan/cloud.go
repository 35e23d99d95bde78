package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/gardener/subnet"
)

// The provider configs of a Shoot, as Shape.Verbatim names them.
const (
	InfrastructureConfig = "infrastructureConfig"
	ControlPlaneConfig   = "controlPlaneConfig"
)

// A site is what provider configs are generated from.
type site struct {
	cloud string
	// network is empty unless the user chose one.
	network          string
	nodes, liveNodes string
	// zones and liveZones are those of the wished and the live pools, in order of appearance.
	zones, liveZones []string
}

func (s site) asksNothingNew() bool {
	return s.unchanged("") && !slices.ContainsFunc(s.zones, func(zone string) bool { return !slices.Contains(s.liveZones, zone) })
}

// A generator completes a provider config, which is empty for a new Shoot. It
// changes a value that is there only as far as the cloud's extension allows.
type generator func(config Object, s site) error

var generators = map[string]map[string]generator{
	"aws":   {InfrastructureConfig: awsInfrastructure, ControlPlaneConfig: nothingToAdd},
	"azure": {InfrastructureConfig: azureInfrastructure, ControlPlaneConfig: nothingToAdd},
	"gcp":   {InfrastructureConfig: gcpInfrastructure, ControlPlaneConfig: gcpControlPlane},
}

var configKinds = map[string]string{InfrastructureConfig: "InfrastructureConfig", ControlPlaneConfig: "ControlPlaneConfig"}

func (s site) generate(field string, config Object) error {
	fill(config, "apiVersion", s.cloud+".provider.extensions.gardener.cloud/v1alpha1")
	fill(config, "kind", configKinds[field])
	return errors.Wrapf(generators[s.cloud][field](config, s), "cannot generate the %s for %s", field, s.cloud)
}

// networks returns the node network and the one around it, which is live
// unless the user chose one.
func (s site) networks(live string) (network, nodes netip.Prefix, err error) {
	if s.nodes == "" {
		return network, nodes, errors.New("networking.nodes is not set")
	}
	if nodes, err = subnet.Parse(s.nodes); err != nil {
		return network, nodes, errors.Wrap(err, "networking.nodes")
	}
	if network, err = subnet.Parse(cmp.Or(s.network, live, s.nodes)); err != nil {
		return network, nodes, errors.Wrap(err, "provider.networkCIDR")
	}
	if !subnet.Contains(network, nodes) {
		return network, nodes, errors.Errorf("networking.nodes %s is not inside provider.networkCIDR %s", nodes, network)
	}
	return network, nodes, nil
}

// unchanged reports whether the wish says nothing new about the networks of a
// Shoot whose own is live.
func (s site) unchanged(live string) bool {
	return s.nodes == s.liveNodes && (s.network == "" || s.network == live)
}

func nothingToAdd(Object, site) error { return nil }

func awsInfrastructure(config Object, s site) error {
	vpc, zones := text(config, "networks.vpc.cidr"), list(config, "networks.zones")
	missing := slices.DeleteFunc(slices.Clone(s.zones), func(name string) bool { return find(zones, "name", name) != nil })
	if len(zones) > 0 && len(missing) == 0 && s.unchanged(vpc) {
		return nil
	}
	if vpc != "" && s.network != "" && vpc != s.network {
		return errors.Errorf("provider.networkCIDR is immutable on aws: the VPC is %s", vpc)
	}
	network, nodes, err := s.networks(vpc)
	if err != nil {
		return err
	}
	if len(s.zones) == 0 && len(zones) == 0 {
		return errors.New("no worker pool names a zone")
	}
	carved, err := subnet.Carve(subnet.Request{Network: network, Nodes: nodes, Taken: awsSubnets(zones), Zones: len(missing)})
	if err != nil {
		return err
	}
	for i, z := range carved {
		zones = append(zones, Object{"name": missing[i], "workers": z.Workers.String(), "public": z.Public.String(), "internal": z.Internal.String()})
	}
	set(config, "networks.zones", zones)
	if text(config, "networks.vpc.id") == "" {
		fill(config, "networks.vpc.cidr", network.String())
	}
	return nil
}

func awsSubnets(zones []any) []netip.Prefix {
	var out []netip.Prefix
	for _, zone := range objects(zones) {
		for _, key := range []string{"workers", "public", "internal"} {
			if p, err := netip.ParsePrefix(text(zone, key)); err == nil {
				out = append(out, p)
			}
		}
	}
	return out
}

func azureInfrastructure(config Object, s site) error {
	vnet := text(config, "networks.vnet.cidr")
	hasSubnets := get(config, "networks.workers") != nil || get(config, "networks.zones") != nil
	if hasSubnets && s.unchanged(vnet) {
		return nil
	}
	around := vnet
	if vnet == s.liveNodes {
		around = "" // a VNet that was the node network grows with it
	}
	network, nodes, err := s.networks(around)
	if err != nil {
		return err
	}
	if !hasSubnets {
		set(config, "networks.workers", nodes.String())
		fill(config, "zoned", len(s.zones) > 0)
	}
	if text(config, "networks.vnet.name") != "" {
		return nil
	}
	return grow(config, "networks.vnet.cidr", network)
}

func gcpInfrastructure(config Object, s site) error {
	// A VPC has no range of its own here, so only the node network counts.
	workers := cmp.Or(text(config, "networks.workers"), text(config, "networks.worker"))
	if workers != "" && (s.nodes == s.liveNodes || workers != s.liveNodes) {
		return nil
	}
	_, nodes, err := s.networks("")
	if err != nil {
		return err
	}
	return grow(config, "networks.workers", nodes)
}

func gcpControlPlane(config Object, s site) error {
	if text(config, "zone") != "" {
		return nil
	}
	if len(s.zones) == 0 {
		return errors.New("no worker pool names a zone")
	}
	set(config, "zone", s.zones[0])
	return nil
}

func grow(config Object, path string, to netip.Prefix) error {
	if from, err := netip.ParsePrefix(text(config, path)); err == nil && !subnet.Contains(to, from) {
		return errors.Errorf("the network %s can only grow, and %s does not contain it", from, to)
	}
	set(config, path, to.String())
	return nil
}
