package rancher

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

type pool struct {
	name, clusterID     string
	spec                object
	labels, annotations object
}

func (p *pool) id() string { return p.clusterID + ":" + p.name }

// showPool always reports the state "active", whatever the state of the pool's nodes.
func (s *Server) showPool(p *pool) object {
	shown := s.schemas().show("nodePool", p.spec)
	maps.Copy(shown, object{"type": "nodePool", "id": p.id(), "name": p.name, "clusterId": p.clusterID, "labels": p.labels, "annotations": p.annotations})
	return withState(shown, "active", "no", "")
}

func (s *Server) findPool(c *apiRequest) (*pool, *response) {
	clusterID, name, _ := strings.Cut(c.id, ":")
	switch {
	case !s.canSee(c.user, s.clusters[clusterID]):
		return nil, new(forbidden(c, "get", "nodepools", c.id))
	case s.pools[c.id] == nil:
		return nil, new(notFound("nodepools", name))
	}
	return s.pools[c.id], nil
}

func (s *Server) listPools(c *apiRequest) response {
	var items []object
	for _, p := range s.pools {
		if s.canSee(c.user, s.clusters[p.clusterID]) {
			items = append(items, s.showPool(p))
		}
	}
	return s.collection(c, "nodePool", items)
}

func (s *Server) getPool(c *apiRequest) response {
	p, refusal := s.findPool(c)
	if refusal != nil {
		return *refusal
	}
	return ok(s.showPool(p))
}

// readPool converts the body of a create or update. Like Rancher, it
// does not validate the roles, the prefix or the quantity.
func (s *Server) readPool(c *apiRequest) (object, *response) {
	spec, err := s.schemas().storeFields("nodePool", c.body, false)
	if err != nil {
		return nil, new(invalid("InvalidFormat", "", err.Error()))
	}
	if id := str(spec["nodeTemplateId"]); id != "" && !s.templates[id].usableBy(c.user) {
		return nil, new(fail(http.StatusNotFound, "NotFound", fmt.Sprintf("unable to find node template [%s]", id)))
	}
	return spec, nil
}

func (s *Server) createPool(c *apiRequest) response {
	for _, field := range []string{"clusterId", "nodeTemplateId", "hostnamePrefix"} {
		if str(c.body[field]) == "" {
			return invalid("MissingRequired", field, "")
		}
	}
	spec, refusal := s.readPool(c)
	if refusal != nil {
		return *refusal
	}
	p := &pool{name: cmp.Or(str(c.body["name"]), s.newID("np-")), clusterID: str(c.body["clusterId"]), spec: spec}
	switch problems := validation.IsDNS1123Label(p.name); {
	case len(problems) > 0:
		return invalid("InvalidFormat", "name", "InvalidFormat 422: invalid value "+p.name+": "+problems[0])
	case !s.canSee(c.user, s.clusters[p.clusterID]):
		return forbidden(c, "create", "nodepools", p.clusterID+":")
	case s.clusters[p.clusterID] == nil:
		return fail(http.StatusNotFound, "NotFound", fmt.Sprintf("namespaces %q not found", p.clusterID))
	case s.pools[p.id()] != nil:
		return fail(http.StatusConflict, "AlreadyExists", fmt.Sprintf("nodepools.management.cattle.io %q already exists", p.name))
	}
	p.labels, p.annotations = newMetadata(c.body)
	s.pools[p.id()] = p
	s.advance()
	return created(s.showPool(p))
}

func (s *Server) updatePool(c *apiRequest) response {
	p, refusal := s.findPool(c)
	if refusal != nil {
		return *refusal
	}
	spec, refusal := s.readPool(c)
	if refusal != nil {
		return *refusal
	}
	p.spec = s.schemas().merge("nodePool", p.spec, spec)
	p.labels, p.annotations = mergeMetadata(p.labels, c.body["labels"]), mergeMetadata(p.annotations, c.body["annotations"])
	s.advance()
	return ok(s.showPool(p))
}

// deletePool removes the pool before its nodes, which therefore are not drained.
func (s *Server) deletePool(c *apiRequest) response {
	p, refusal := s.findPool(c)
	if refusal != nil {
		return *refusal
	}
	delete(s.pools, p.id())
	s.advance()
	shown := s.showPool(p)
	shown["removed"] = s.now().UTC().Format(time.RFC3339)
	return ok(withState(shown, "removing", "yes", ""))
}
