package rancher

import (
	"cmp"
	"maps"
	"reflect"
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
		all = append(all, Cluster{id, str(spec["name"]), maps.Clone(cl.labels), maps.Clone(cl.annotations), spec, child(spec, configKey), cl.operations})
	}
	return all
}

// FailRKE makes provisioning or updating a cluster fail with a message, until it is called with "".
func (s *Server) FailRKE(clusterID, message string) {
	defer s.lock()()
	s.clusters[clusterID].failure = message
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

// provision applies a changed configuration after two steps, once the cluster has the machines that it needs.
func (s *Server) provision(cl *cluster) {
	config := cl.config()
	ensure(config, "authentication")["strategy"] = "x509"
	if cl.hasEndpoint() {
		ensure(config, "authentication")["strategy"] = "x509|webhook"
	}
	// Unlike 2.4, Rancher 2.11 applies nothing to a cluster that has no worker.
	if !s.hasControlPlane(cl) || !s.isRancher24() && s.countRunning(cl.id, "worker") == 0 || reflect.DeepEqual(config, cl.applied) {
		cl.changed = time.Time{}
		return
	}
	cl.changed = cmp.Or(cl.changed, s.now())
	if s.stepsSince(cl.changed) < 2 || cl.failure != "" {
		return
	}
	if config["rotateCertificates"] != nil || config["rotateEncryptionKey"] == true || child(config, "restore")["restore"] == true {
		cl.operations++
	}
	delete(config, "rotateCertificates")
	delete(config, "rotateEncryptionKey")
	delete(config, "restore")
	cl.applied, cl.changed = runtime.DeepCopyJSON(config), time.Time{}
}

func (s *Server) hasControlPlane(cl *cluster) bool {
	return s.countRunning(cl.id, "etcd") > 0 && s.countRunning(cl.id, "controlPlane") > 0
}

func (s *Server) clusterState(cl *cluster) (state, transitioning, message string) {
	changing := !cl.changed.IsZero()
	state = "updating"
	if cl.applied == nil {
		state = "provisioning"
	}
	switch {
	case !cl.removed.IsZero():
		return "removing", "yes", ""
	case cl.imported:
		return s.importState(cl)
	case cl.applied == nil && !changing:
		return state, "yes", s.missingRoles(cl)
	case changing && cl.failure != "":
		return state, "error", cl.failure
	// A cluster still reports "active" for one step after a change.
	case changing && (cl.applied == nil || s.stepsSince(cl.changed) >= 1):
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
