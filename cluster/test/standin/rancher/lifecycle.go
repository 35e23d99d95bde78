package rancher

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// A Cluster is the stored state of a cluster, including the secrets that responses omit.
type Cluster struct {
	ID, Name            string
	Labels, Annotations map[string]any
	// Spec holds the stored fields, and Config its rancherKubernetesEngineConfig. Neither has the defaults that a GET shows.
	Spec, Config map[string]any
	// Applied is the configuration that is in effect on the nodes.
	Applied map[string]any
	// Operations counts the certificate rotations, key rotations and restores that were carried out.
	Operations int
}

// Clusters returns a copy of every cluster, by ID.
func (s *Server) Clusters() []Cluster {
	defer s.lock()()
	var all []Cluster
	for _, id := range slices.Sorted(maps.Keys(s.clusters)) {
		cl := s.clusters[id]
		spec := runtime.DeepCopyJSON(cl.spec)
		all = append(all, Cluster{id, str(spec["name"]), maps.Clone(cl.labels), maps.Clone(cl.annotations), spec, child(spec, configKey), runtime.DeepCopyJSON(cl.effective), cl.operations})
	}
	return all
}

// FailRKE makes provisioning or updating a cluster fail with a message, until it is called with "".
func (s *Server) FailRKE(clusterID, message string) {
	defer s.lock()()
	s.clusters[clusterID].failure = message
}

// AddCluster gives a user a running cluster that RKE has not made, such as an RKE2, K3s, imported or hosted one. It returns the ID.
// Rancher's other APIs do not keep the names of these unique.
func (s *Server) AddCluster(owner *User, name string) string {
	defer s.lock()()
	cl := &cluster{
		id: s.newID("c-m-"), owner: owner, spec: object{"name": name}, labels: object{}, annotations: object{},
		created: s.now().Add(-s.options.Invisible), imported: true, applied: object{"kubernetesVersion": "v1.34.3+rke2r1"},
	}
	s.clusters[cl.id] = cl
	return cl.id
}

// Transfer gives a cluster to another user, and takes away its owner's rights.
func (s *Server) Transfer(clusterID string, to *User) {
	defer s.lock()()
	s.clusters[clusterID].owner = to
}

func (s *Server) stepsSince(t time.Time) int { return int(s.now().Sub(t) / s.options.Step) }

// advance does what Rancher's controllers would have done by now.
func (s *Server) advance() {
	s.advanceNodes()
	s.finalizeTokens()
	for id, cl := range s.clusters {
		switch {
		case !cl.removed.IsZero() && s.stepsSince(cl.removed) >= 1:
			s.gone[id] = cl
			delete(s.clusters, id)
			maps.DeleteFunc(s.pools, func(_ string, p *pool) bool { return p.clusterID == id })
			maps.DeleteFunc(s.nodes, func(_ string, n *node) bool { return n.clusterID == id })
			maps.DeleteFunc(s.registrations, func(_ string, r *registration) bool { return r.clusterID == id })
		case cl.config() != nil && s.minor < 12:
			s.provision(cl)
		}
	}
}

func (s *Server) hasControlPlane(cl *cluster) bool {
	return s.countRunning(cl.id, "etcd") > 0 && s.countRunning(cl.id, "controlPlane") > 0
}

func (s *Server) clusterState(cl *cluster) (state, transitioning, message string) {
	changing := cl.running != nil
	state = "updating"
	if cl.applied == nil {
		state = "provisioning"
	}
	switch {
	case !cl.removed.IsZero():
		return "removing", "yes", ""
	case cl.imported && cl.applied != nil:
		return "active", "no", ""
	case cl.imported:
		return s.importState(cl)
	case cl.applied == nil && !changing:
		return state, "yes", s.missingRoles(cl)
	case changing && s.runFailure(cl) != "":
		return state, "error", s.runFailure(cl)
	case cl.awaited != "" && !changing:
		return state, "yes", "waiting for " + cl.awaited + " to finish provisioning"
	// A cluster still reports "active" for one step after a change.
	case changing && (cl.applied == nil || s.stepsSince(cl.started) >= 1):
		return state, "yes", ""
	case !s.hasControlPlane(cl):
		return "unavailable", "yes", "Cluster agent is not connected"
	}
	return "active", "no", ""
}

// importState returns the state of an imported cluster. It is briefly "active", although nothing has been imported.
func (s *Server) importState(cl *cluster) (state, transitioning, message string) {
	switch s.stepsSince(cl.created) {
	case 0:
		return "initializing", "yes", ""
	case 1:
		return "active", "no", ""
	}
	return "pending", "yes", ""
}

func (s *Server) missingRoles(cl *cluster) string {
	switch {
	case s.stepsSince(cl.created) < 1:
		return ""
	case s.isRancher24():
		return "waiting for etcd and controlplane nodes to be registered"
	}
	return "waiting for etcd, controlplane and worker nodes to be registered"
}
