package rancher

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// The groups that Rancher's proxy gives a user in Rancher's own cluster.
const (
	AdminGroup    = "rancher:admins"
	StandardGroup = "rancher:users"
)

// Releases are the versions of RKE2 and K3s that the server lists.
var Releases = []string{
	"v1.32.9+rke2r1", "v1.33.4+rke2r1", "v1.33.5+rke2r1", "v1.34.1+rke2r1", "v1.35.1+rke2r1", "v1.33.5+k3s1", "v1.34.1+k3s1",
}

// serveLocal passes a request on to Rancher's own cluster as the token's user, whose rights that cluster decides.
func (s *Server) serveLocal(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	t, refusal := s.authenticate(r, "local")
	if refusal == nil {
		s.requests = append(s.requests, Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, UserID: t.user.ID})
	}
	if unlock(); refusal != nil {
		write(w, refusal.status, refusal.encode())
		return
	}
	r.Header.Set("Impersonate-User", t.user.ID)
	r.Header["Impersonate-Group"] = []string{"system:authenticated"}
	if group, found := map[Role]string{Admin: AdminGroup, Standard: StandardGroup}[t.user.role]; found {
		r.Header.Add("Impersonate-Group", group)
	}
	http.StripPrefix("/k8s/clusters/local", s.local).ServeHTTP(w, r)
}

// serveReleases needs no token.
func serveReleases(w http.ResponseWriter, distribution string) {
	data := []object{}
	for _, version := range Releases {
		if strings.Contains(version, "+"+distribution) {
			data = append(data, object{
				"type": "release", "id": version, "version": version,
				"serverArgs": object{"cni": object{"type": "array", "default": "calico"}, "kube-apiserver-arg": object{"type": "array"}, "disable-kube-proxy": object{"type": "boolean"}},
				"agentArgs":  object{"kubelet-arg": object{"type": "array"}, "cloud-provider-config": object{"type": "string"}},
			})
		}
	}
	write(w, http.StatusOK, ok(object{"type": "collection", "resourceType": "releases", "data": data}).encode())
}

// AddProvisioned adds the /v3 cluster that Rancher makes for a provisioning cluster, and returns its ID.
func (s *Server) AddProvisioned(ownerID, name string) string {
	defer s.lock()()
	owner := &User{ID: ownerID}
	if i := slices.IndexFunc(s.users, func(user *User) bool { return user.ID == ownerID }); i >= 0 {
		owner = s.users[i]
	}
	cl := &cluster{id: s.newID("c-m-"), owner: owner, spec: object{"name": name}, labels: object{}, annotations: object{}, created: s.now(), imported: true}
	s.clusters[cl.id] = cl
	s.register(cl.id, "default-token")
	return cl.id
}

// Connect makes such a cluster reachable through the proxy.
func (s *Server) Connect(clusterID, version string) {
	defer s.lock()()
	if cl := s.clusters[clusterID]; cl != nil {
		cl.applied = object{"kubernetesVersion": version}
	}
}

// Remove starts the removal of such a cluster.
func (s *Server) Remove(clusterID string) {
	defer s.lock()()
	if cl := s.clusters[clusterID]; cl != nil && cl.removed.IsZero() {
		cl.removed = s.now()
	}
}

// RotateRegistration replaces the token in a cluster's node command, as Rancher 2.15 does every 30 days.
func (s *Server) RotateRegistration(clusterID string) {
	defer s.lock()()
	s.registrations[clusterID+":default-token"].token = strings.ToLower(rand.Text() + rand.Text())
}

// A Node is one of such a cluster's.
type Node struct{ Etcd, ControlPlane, Worker, Down bool }

// SetNodes replaces the nodes of such a cluster.
func (s *Server) SetNodes(clusterID string, nodes []Node) {
	defer s.lock()()
	maps.DeleteFunc(s.nodes, func(_ string, n *node) bool { return n.clusterID == clusterID })
	for i, n := range nodes {
		if roles := (object{"etcd": n.Etcd, "controlPlane": n.ControlPlane, "worker": n.Worker}); s.clusters[clusterID] != nil {
			s.addNode(&node{clusterID: clusterID, hostname: fmt.Sprint("node", i+1), roles: roles, booted: true, down: n.Down})
		}
	}
}
