package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// list reads every page and returns each item once. Rancher ignores a filter that it does not know, so keep must
// apply the same filter again. Some collections ignore the page size too, so the items are decoded one at a time.
func list[T interface{ key() string }](ctx context.Context, c *Client, collection string, filter url.Values, keep func(T) bool) ([]T, error) {
	return listAt(ctx, c, request{collection: collection, query: filter}, keep)
}

// listAt is list for a collection that need not be in /v3.
func listAt[T interface{ key() string }](ctx context.Context, c *Client, req request, keep func(T) bool) ([]T, error) {
	var items []T
	// Items can repeat: Rancher restarts from the first page if the next page's first item has been deleted.
	seen, holding := map[string]bool{}, answer.Hold(ctx)
	defer holding.Release()
	visit := func(data []byte) error {
		var item T
		if err := unmarshal(data, &item); err != nil || seen[item.key()] {
			return err
		}
		if seen[item.key()] = true; !keep(item) {
			return holding.Keep(item.key())
		}
		items = append(items, item)
		return holding.Keep(item)
	}
	listing := c.answers.Listing(req.root + req.collection + "?" + req.query.Encode())
	for req.method = http.MethodGet; ; {
		link, err := c.readPage(ctx, req, listing, visit)
		if err != nil {
			return nil, err
		}
		if link == "" {
			return items, answer.HoldLarge(ctx, memsize.Of(items))
		}
		// Only the query is used. The link's host comes from forwarding headers, and must not receive the token.
		next, err := url.Parse(link)
		if err != nil || len(link) > pageStartBytes {
			return nil, errors.New("cannot read the link to the next page")
		}
		req.query = next.Query()
	}
}

// readPage visits the items of one page, and returns the link to the next, if any.
func (c *Client) readPage(ctx context.Context, req request, listing *answer.Listing, visit func([]byte) error) (string, error) {
	var pagination struct {
		Next string `json:"next"`
	}
	req.stream = func(ctx context.Context, body io.Reader) error {
		// Every response of Rancher's has a type field. A login page or another API has none.
		var kind string
		err := listing.ReadPage(ctx, body, answer.Page{Items: "data", Visit: visit, Fields: map[string]any{"type": &kind, "pagination": &pagination}})
		if err == nil && kind == "" {
			return answer.ErrMalformed
		}
		return err
	}
	if _, err := c.send(ctx, req); err != nil {
		return "", err
	}
	return pagination.Next, c.readError(listing.Pace(ctx))
}
