package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pkg/errors"
)

// maxPages stops a list whose pagination links form a loop.
const maxPages = 1000

type page[T any] struct {
	Data       []T `json:"data"`
	Pagination struct {
		Next string `json:"next"`
	} `json:"pagination"`
}

// list reads every page and returns each item once. Rancher ignores a filter
// that it does not know, so keep must apply the same filter again.
func list[T interface{ key() string }](ctx context.Context, c *Client, collection string, filter url.Values, keep func(T) bool) ([]T, error) {
	var items []T
	// Items can repeat: Rancher restarts from the first page if the next page's first item has been deleted.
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
		// Only the query is used. The link's host comes from forwarding headers, and must not receive the token.
		next, err := url.Parse(p.Pagination.Next)
		if err != nil {
			return nil, errors.Wrap(err, "cannot read the link to the next page")
		}
		req.query = next.Query()
	}
	return nil, errors.Errorf("the listing did not end after %d pages", maxPages)
}
