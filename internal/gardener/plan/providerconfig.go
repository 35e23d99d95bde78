package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/gardener/subnet"
)

// The provider configs of a Shoot, as DesiredSpec.Verbatim names them.
const (
	InfrastructureConfig = "infrastructureConfig"
	ControlPlaneConfig   = "controlPlaneConfig"
)

// A topology holds the cloud, the networks and the zones that provider configs are generated from.
type topology struct {
	cloud string
	// network is the user's provider.networkCIDR, and may be empty.
	network string
	// nodes and liveNodes are the desired and the live networking.nodes.
	nodes, liveNodes string
	// zones and liveZones are the zones of the desired and the live pools, in order of first appearance.
	zones, liveZones []string
}

// unchanged reports whether the user asks for no other network and no new zone.
func (t topology) unchanged() bool {
	return t.networksUnchanged("") && containsAll(t.liveZones, t.zones)
}

// A generator fills in a provider config, which is empty for a new Shoot. It changes
// an existing value only in ways that the cloud's Gardener extension allows.
type generator func(config Object, t topology) error

var generators = map[string]map[string]generator{
	"aws":   {InfrastructureConfig: awsInfrastructure, ControlPlaneConfig: nothingToAdd},
	"azure": {InfrastructureConfig: azureInfrastructure, ControlPlaneConfig: nothingToAdd},
	"gcp":   {InfrastructureConfig: gcpInfrastructure, ControlPlaneConfig: gcpControlPlane},
}

var configKinds = map[string]string{InfrastructureConfig: "InfrastructureConfig", ControlPlaneConfig: "ControlPlaneConfig"}

func (t topology) generate(field string, config Object) error {
	setDefault(config, "apiVersion", t.cloud+".provider.extensions.gardener.cloud/v1alpha1")
	setDefault(config, "kind", configKinds[field])
	return errors.Wrapf(generators[t.cloud][field](config, t), "cannot generate the %s for %s", field, t.cloud)
}

// parseNetworks returns the VPC or VNet, and the node network inside it.
// If the user chose no VPC or VNet, it is liveNetwork, or else the node network.
func (t topology) parseNetworks(liveNetwork string) (network, nodes netip.Prefix, err error) {
	if t.nodes == "" {
		return network, nodes, errors.New("networking.nodes is not set")
	}
	if nodes, err = subnet.Parse(t.nodes); err != nil {
		return network, nodes, errors.Wrap(err, "networking.nodes")
	}
	if network, err = subnet.Parse(cmp.Or(t.network, liveNetwork, t.nodes)); err != nil {
		return network, nodes, errors.Wrap(err, "provider.networkCIDR")
	}
	if !subnet.Contains(network, nodes) {
		return network, nodes, errors.Errorf("networking.nodes %s is not inside provider.networkCIDR %s", nodes, network)
	}
	return network, nodes, nil
}

// networksUnchanged reports whether the desired networks are the live ones. liveNetwork is the live VPC or VNet.
func (t topology) networksUnchanged(liveNetwork string) bool {
	return t.nodes == t.liveNodes && (t.network == "" || t.network == liveNetwork)
}

func nothingToAdd(Object, topology) error { return nil }

// awsInfrastructure sets the VPC, and allocates subnets for each zone that has none. Existing zones keep theirs.
func awsInfrastructure(config Object, t topology) error {
	vpc, zones := stringAt(config, "networks.vpc.cidr"), listAt(config, "networks.zones")
	missing := slices.DeleteFunc(slices.Clone(t.zones), func(name string) bool { return findItem(zones, "name", name) != nil })
	if len(zones) > 0 && len(missing) == 0 && t.networksUnchanged(vpc) {
		return nil
	}
	if vpc != "" && t.network != "" && vpc != t.network {
		return errors.Errorf("provider.networkCIDR is immutable on aws: the VPC is %s", vpc)
	}
	network, nodes, err := t.parseNetworks(vpc)
	if err != nil {
		return err
	}
	if len(t.zones) == 0 && len(zones) == 0 {
		return errors.New("no worker pool names a zone")
	}
	allocated, err := subnet.Allocate(subnet.Request{Network: network, Nodes: nodes, Taken: awsSubnets(zones), Zones: len(missing)})
	if err != nil {
		return err
	}
	for i, z := range allocated {
		zones = append(zones, Object{"name": missing[i], "workers": z.Workers.String(), "public": z.Public.String(), "internal": z.Internal.String()})
	}
	setAt(config, "networks.zones", zones)
	if stringAt(config, "networks.vpc.id") == "" {
		setDefault(config, "networks.vpc.cidr", network.String())
	}
	return nil
}

// awsSubnets returns the subnets that the zones already use.
func awsSubnets(zones []any) []netip.Prefix {
	var out []netip.Prefix
	for _, zone := range objectsIn(zones) {
		for _, key := range []string{"workers", "public", "internal"} {
			if p, err := netip.ParsePrefix(stringAt(zone, key)); err == nil {
				out = append(out, p)
			}
		}
	}
	return out
}

// azureInfrastructure uses the node network as the worker subnet. It sets the VNet's range unless the config names an existing VNet.
func azureInfrastructure(config Object, t topology) error {
	vnet := stringAt(config, "networks.vnet.cidr")
	hasSubnets := valueAt(config, "networks.workers") != nil || valueAt(config, "networks.zones") != nil
	if hasSubnets && t.networksUnchanged(vnet) {
		return nil
	}
	liveNetwork := vnet
	if vnet == t.liveNodes {
		liveNetwork = "" // A VNet that equals the node network grows with it.
	}
	network, nodes, err := t.parseNetworks(liveNetwork)
	if err != nil {
		return err
	}
	if !hasSubnets {
		setAt(config, "networks.workers", nodes.String())
		setDefault(config, "zoned", len(t.zones) > 0)
	}
	if stringAt(config, "networks.vnet.name") != "" {
		return nil
	}
	return growNetwork(config, "networks.vnet.cidr", network)
}

// gcpInfrastructure uses the node network as the worker subnet, unless the config already has a different subnet.
func gcpInfrastructure(config Object, t topology) error {
	// A GCP network has no range of its own, so only the node network matters.
	workers := cmp.Or(stringAt(config, "networks.workers"), stringAt(config, "networks.worker"))
	if workers != "" && (t.nodes == t.liveNodes || workers != t.liveNodes) {
		return nil
	}
	_, nodes, err := t.parseNetworks("")
	if err != nil {
		return err
	}
	return growNetwork(config, "networks.workers", nodes)
}

// gcpControlPlane puts the control plane in the first zone. It never changes a zone that is set.
func gcpControlPlane(config Object, t topology) error {
	if stringAt(config, "zone") != "" {
		return nil
	}
	if len(t.zones) == 0 {
		return errors.New("no worker pool names a zone")
	}
	setAt(config, "zone", t.zones[0])
	return nil
}

// growNetwork sets the range at path, and fails unless the new range contains the old one.
func growNetwork(config Object, path string, to netip.Prefix) error {
	if from, err := netip.ParsePrefix(stringAt(config, path)); err == nil && !subnet.Contains(to, from) {
		return errors.Errorf("the network %s can only grow, and %s does not contain it", from, to)
	}
	setAt(config, path, to.String())
	return nil
}
