package rancher

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// object is a JSON object, with numbers as json.Number once it has been coerced.
type object = map[string]any

// call is a request to /v3/<collection>[/<id>].
type call struct {
	*http.Request

	// collection is singular and in lower case, however the path spelt it.
	collection string
	id         string
	body       object
	user       *User
}

type answer struct {
	status int
	body   object
}

func parseCall(r *http.Request) (*call, *answer) {
	collection, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v3/"), "/")
	c := &call{Request: r, collection: strings.TrimSuffix(strings.ToLower(collection), "s"), id: id, body: object{}}
	data, err := io.ReadAll(r.Body)
	if err == nil && len(data) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&c.body)
	}
	if err != nil {
		return c, new(fail(http.StatusUnprocessableEntity, "InvalidBodyContent", "Failed to parse body: "+err.Error()))
	}
	return c, nil
}

func (a answer) encode() []byte {
	if a.body == nil {
		return nil
	}
	data, err := json.Marshal(a.body)
	rancherLog.Report("encoding a response", err)
	return data
}

func write(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func ok(body object) answer      { return answer{http.StatusOK, body} }
func created(body object) answer { return answer{http.StatusCreated, body} }

func fail(status int, code, message string) answer {
	return answer{status, object{"type": "error", "baseType": "error", "status": status, "code": code, "message": message}}
}

func invalid(code, field, message string) answer {
	a := fail(http.StatusUnprocessableEntity, code, message)
	a.body["fieldName"] = field
	return a
}

func notFound(resource, name string) answer {
	return fail(http.StatusNotFound, "NotFound", fmt.Sprintf("%s.management.cattle.io %q not found", resource, name))
}

// forbidden takes an ID of the form [<namespace>:][<name>].
func forbidden(c *call, verb, resource, id string) answer {
	subject, where := resource+".management.cattle.io", "at the cluster scope"
	if namespace, name, found := strings.Cut(id, ":"); found {
		id, where = name, fmt.Sprintf("in the namespace %q", namespace)
	}
	if id != "" {
		subject += " " + strconv.Quote(id)
	}
	return fail(http.StatusForbidden, "Forbidden", fmt.Sprintf(
		`%s is forbidden: User %q cannot %s resource %q in API group "management.cattle.io" %s`, subject, c.user.ID, verb, resource, where))
}

// collection filters, sorts and pages the items.
func (s *Server) collection(c *call, resourceType string, items []object) answer {
	query := c.URL.Query()
	items = slices.DeleteFunc(append([]object{}, items...), func(item object) bool {
		return slices.ContainsFunc([]string{"id", "name", "clusterId", "nodePoolId"}, func(filter string) bool {
			return query.Has(filter) && query.Get(filter) != str(item[filter])
		})
	})
	slices.SortFunc(items, func(a, b object) int { return cmp.Compare(str(a["id"]), str(b["id"])) })
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 {
		limit = s.options.PageSize
	}
	// A marker that has vanished gives the first page again.
	start := max(slices.IndexFunc(items, func(item object) bool { return item["id"] == query.Get("marker") }), 0)
	end := min(start+limit, len(items))
	pagination := object{"limit": limit, "total": len(items)}
	if end < len(items) {
		query.Set("marker", str(items[end]["id"]))
		query.Set("limit", strconv.Itoa(limit))
		pagination["partial"] = true
		pagination["next"] = "https://" + cmp.Or(c.Header.Get("X-Forwarded-Host"), c.Host) + c.URL.Path + "?" + query.Encode()
	}
	return ok(object{"type": "collection", "resourceType": resourceType, "pagination": pagination, "data": items[start:end]})
}

// mergeMetadata lets a sent map replace the stored one, except for Rancher's own keys.
func mergeMetadata(stored object, sent any) object {
	incoming, isMap := sent.(object)
	if !isMap {
		return stored
	}
	protected := func(key string) bool {
		return strings.Contains(key, "cattle.io/") && (!strings.HasPrefix(key, "field.cattle.io/") || key == "field.cattle.io/creatorId")
	}
	result := maps.Clone(stored)
	maps.DeleteFunc(result, func(key string, _ any) bool { return !strings.Contains(key, "cattle.io/") })
	for key, value := range incoming {
		if !protected(key) {
			result[key] = value
		}
	}
	return result
}

// newMetadata returns the labels and annotations of a new object.
func newMetadata(body object) (labels, annotations object) {
	labels, annotations = object{"cattle.io/creator": "norman"}, object{}
	maps.Copy(labels, child(body, "labels"))
	maps.Copy(annotations, child(body, "annotations"))
	return labels, annotations
}

func withState(o object, state, transitioning, message string) object {
	o["state"], o["transitioning"], o["transitioningMessage"] = state, transitioning, message
	return o
}

func str(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// child returns the object at a path, or nil.
func child(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}
