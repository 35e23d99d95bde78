package rancher

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

type registration struct {
	name, clusterID, token string
	created                time.Time
}

func (s *Server) register(clusterID, name string) *registration {
	r := &registration{name: name, clusterID: clusterID, token: strings.ToLower(rand.Text() + rand.Text()), created: s.now()}
	s.registrations[clusterID+":"+name] = r
	return r
}

// showRegistration leaves the command empty at first, as Rancher 2.11 does.
func (s *Server) showRegistration(r *registration) object {
	shown := object{"type": "clusterRegistrationToken", "id": r.clusterID + ":" + r.name, "name": r.name, "clusterId": r.clusterID}
	if s.isRancher24() || s.stepsSince(r.created) >= 2 {
		shown["token"] = r.token
		shown["nodeCommand"] = fmt.Sprintf("sudo docker run -d --privileged --net=host rancher/rancher-agent:%s --server %s --token %s",
			s.options.Version, s.URL, r.token)
		if strings.HasPrefix(r.clusterID, "c-m-") {
			shown["nodeCommand"] = fmt.Sprintf("curl -fL %[1]s/system-agent-install.sh | sudo sh -s - --server %[1]s --token %[2]s", s.URL, r.token)
		}
	}
	return withState(shown, "active", "no", "")
}

func (s *Server) listRegistrations(c *apiRequest) response {
	var items []object
	for _, r := range s.registrations {
		if s.canSee(c.user, s.clusters[r.clusterID]) {
			items = append(items, s.showRegistration(r))
		}
	}
	return s.collection(c, "clusterRegistrationToken", items)
}

func (s *Server) getRegistration(c *apiRequest) response {
	if r := s.registrations[c.id]; r != nil && s.canSee(c.user, s.clusters[r.clusterID]) {
		return ok(s.showRegistration(r))
	}
	return forbidden(c, "get", "clusterregistrationtokens", c.id)
}

func (s *Server) createRegistration(c *apiRequest) response {
	id := str(c.body["clusterId"])
	if s.clusters[id] == nil || !s.canSee(c.user, s.clusters[id]) {
		return forbidden(c, "create", "clusterregistrationtokens", id+":")
	}
	return created(s.showRegistration(s.register(id, s.newID("crt-"))))
}
