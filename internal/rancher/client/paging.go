package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pkg/errors"
)

// maxPages ends a listing whose links run in a circle.
const maxPages = 1000

// Object is what every Rancher resource has.
type Object struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	// State is an open set: active, provisioning, updating, removing and more.
	State string `json:"state"`
	// Transitioning is yes, no or error.
	Transitioning string `json:"transitioning"`
	Message       string `json:"transitioningMessage"`
	Removed       string `json:"removed"`
}

// Active reports whether the object is at rest and in working order.
func (o Object) Active() bool { return o.State == "active" && !o.Removing() }

// Removing reports whether the object is being deleted.
func (o Object) Removing() bool { return o.Removed != "" || o.State == "removing" }

// Updating reports whether Rancher is applying a change, and has not failed at it.
func (o Object) Updating() bool {
	return (o.State == "updating" || o.State == "upgrading") && !o.Failing()
}

// Failing reports whether Rancher's last attempt on the object failed.
func (o Object) Failing() bool { return o.Transitioning == "error" }

func (o Object) key() string { return o.ID }

type page[T any] struct {
	Data       []T `json:"data"`
	Pagination struct {
		Next string `json:"next"`
	} `json:"pagination"`
}

// list reads every page and returns each item once. Rancher ignores a filter
// that it does not know, so keep must repeat the filter.
func list[T interface{ key() string }](ctx context.Context, c *Client, collection string, filter url.Values, keep func(T) bool) ([]T, error) {
	var items []T
	// Rancher starts again from the first page when a page's first item vanishes.
	seen := map[string]bool{}
	req := request{method: http.MethodGet, collection: collection, query: filter}
	for range maxPages {
		var p page[T]
		if err := c.call(ctx, req, &p); err != nil {
			return nil, err
		}
		for _, item := range p.Data {
			if !seen[item.key()] && keep(item) {
				items = append(items, item)
			}
			seen[item.key()] = true
		}
		if p.Pagination.Next == "" {
			return items, nil
		}
		// The link's host comes from forwarding headers, and must not be given our token.
		next, err := url.Parse(p.Pagination.Next)
		if err != nil {
			return nil, errors.Wrap(err, "cannot read the link to the next page")
		}
		req.query = next.Query()
	}
	return nil, errors.Errorf("the listing did not end after %d pages", maxPages)
}
