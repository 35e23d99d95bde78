package access

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const owner = "v1:default/Kind/team/prod"

var (
	errNotFound  = &rancher.APIError{Status: http.StatusNotFound}
	errForbidden = &rancher.APIError{Status: http.StatusForbidden}
	errOutage    = &rancher.APIError{Status: http.StatusServiceUnavailable}
)

// fakeRancher implements ClusterAPI and TokenAPI in memory.
type fakeRancher struct {
	clusters []rancher.Object
	user     string
	// clusterErr fails reads and lists of clusters, and userErr fails User.
	clusterErr, userErr error

	tokens []rancher.Token
	// maxTTL limits the life of new tokens. Zero makes them last for ever.
	maxTTL time.Duration
	// createErr is returned after the token has been stored, as when a response is lost.
	createErr, listErr, deleteErr error
	minted, tokenLists            int
}

func (f *fakeRancher) Cluster(_ context.Context, id string) (*rancher.Cluster, error) {
	if f.clusterErr != nil {
		return nil, f.clusterErr
	}
	return &rancher.Cluster{Object: rancher.Object{ID: id}}, nil
}

func (f *fakeRancher) Clusters(context.Context) ([]rancher.Object, error) {
	return slices.Clone(f.clusters), f.clusterErr
}

func (f *fakeRancher) User(context.Context) (string, error) { return f.user, f.userErr }

func (f *fakeRancher) Token(_ context.Context, name string) (rancher.Token, error) {
	if i := slices.IndexFunc(f.tokens, func(t rancher.Token) bool { return t.ID == name }); i >= 0 {
		return f.tokens[i], nil
	}
	return rancher.Token{}, errNotFound
}

func (f *fakeRancher) Tokens(context.Context) ([]rancher.Token, error) {
	f.tokenLists++
	return slices.Clone(f.tokens), f.listErr
}

func (f *fakeRancher) CreateToken(_ context.Context, clusterID, description string, ttl time.Duration) (rancher.Token, error) {
	f.minted++
	name := fmt.Sprint("new-", f.minted)
	token := rancher.Token{
		Object: rancher.Object{ID: name}, ClusterID: clusterID, Description: description,
		TTLMillis: min(ttl, f.maxTTL).Milliseconds(), Value: name + ":key",
	}
	f.tokens = append(f.tokens, token)
	if f.createErr != nil {
		return rancher.Token{}, f.createErr
	}
	return token, nil
}

func (f *fakeRancher) DeleteToken(_ context.Context, name string) error {
	if f.deleteErr == nil {
		f.tokens = slices.DeleteFunc(f.tokens, func(t rancher.Token) bool { return t.ID == name })
	}
	return f.deleteErr
}

func (f *fakeRancher) tokenNames() []string {
	var names []string
	for _, token := range f.tokens {
		names = append(names, token.ID)
	}
	return names
}
