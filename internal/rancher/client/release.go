package client

import (
	"context"

	"github.com/pkg/errors"
)

// A Release is a version of RKE2 or K3s that Rancher can install.
type Release struct {
	Version string `json:"id"`
	// ServerArgs and AgentArgs have a key for each setting of the distribution's config file. Rancher drops any other.
	ServerArgs map[string]struct{} `json:"serverArgs"`
	AgentArgs  map[string]struct{} `json:"agentArgs"`
}

func (r Release) key() string { return r.Version }

// Releases lists the versions of a distribution, rke2 or k3s, and returns the release of one of them if it is there.
// Both are empty if this Rancher publishes no list.
func (c *Client) Releases(ctx context.Context, distribution, version string) (versions []string, release *Release, err error) {
	found, err := listAt(ctx, c, request{root: "/v1-" + distribution + "-release", collection: "releases"}, func(r Release) bool {
		versions = append(versions, r.Version)
		return r.Version == version
	})
	var unexpected *UnexpectedResponseError
	switch {
	case IsNotFound(err), errors.As(err, &unexpected) && unexpected.unknownPath:
		return nil, nil, nil
	case err != nil:
		return nil, nil, errors.Wrap(err, "cannot list Kubernetes versions")
	case len(found) == 0:
		return versions, nil, nil
	}
	return versions, &found[0], nil
}
