package rancher

import "net/http"

type template struct {
	id, name string
	owner    *User
	// failure, while set, is the error of every machine that is being created from the template.
	failure string
}

// AddNodeTemplate returns the ID of a new template of the user's. Names need not be unique.
func (s *Server) AddNodeTemplate(owner *User, name string) string {
	defer s.lock()()
	t := &template{id: "cattle-global-nt:" + s.newID("nt-"), name: name, owner: owner}
	s.templates[t.id] = t
	return t.id
}

// FailMachines makes a template's new machines fail with a message, until it is called with "".
func (s *Server) FailMachines(templateID, message string) {
	defer s.lock()()
	s.templates[templateID].failure = message
}

func (t *template) usableBy(user *User) bool {
	return t != nil && (t.owner == user || user.role == Admin)
}

func (t *template) show() object {
	return withState(object{"type": "nodeTemplate", "id": t.id, "name": t.name, "creatorId": t.owner.ID}, "active", "no", "")
}

func (s *Server) listTemplates(c *apiRequest) response {
	var items []object
	for _, t := range s.templates {
		if t.usableBy(c.user) {
			items = append(items, t.show())
		}
	}
	return s.collection(c, "nodeTemplate", items)
}

func (s *Server) getTemplate(c *apiRequest) response {
	switch t := s.templates[c.id]; {
	case t.usableBy(c.user):
		return ok(t.show())
	case c.user.role == Admin:
		return notFound("nodetemplates", c.id)
	}
	return forbidden(c, "get", "nodetemplates", c.id)
}

func (s *Server) deleteTemplate(c *apiRequest) response {
	if found := s.getTemplate(c); found.status != http.StatusOK {
		return found
	}
	for _, p := range s.pools {
		if p.spec["nodeTemplateId"] == c.id {
			return fail(http.StatusMethodNotAllowed, "MethodNotAllow", "Template is in use by a node pool.")
		}
	}
	delete(s.templates, c.id)
	return response{status: http.StatusNoContent}
}
