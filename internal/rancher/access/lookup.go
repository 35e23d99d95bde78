package access

import (
	"context"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// Lookup returns the cluster with an ID or else a name, or nil if the user sees none. It returns an AmbiguousError
// if several have the name. lastID, if set, is the result of an earlier call, and saves listing every cluster.
func Lookup(ctx context.Context, api ClusterAPI, nameOrID, lastID string) (*rancher.Cluster, error) {
	if lastID != "" {
		if cluster, err := getVisible(ctx, api, lastID); err != nil || cluster != nil && (cluster.ID == nameOrID || cluster.Name == nameOrID) {
			return cluster, err
		}
	}
	clusters, err := api.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	var named []string
	for _, cluster := range clusters {
		switch {
		case cluster.Removing():
		case cluster.ID == nameOrID:
			return getVisible(ctx, api, cluster.ID)
		case cluster.Name == nameOrID:
			named = append(named, cluster.ID)
		}
	}
	switch len(named) {
	case 0:
		return nil, nil //nolint:nilnil // A missing cluster is no error.
	case 1:
		return getVisible(ctx, api, named[0])
	}
	return nil, &AmbiguousError{IDs: named}
}

// getVisible returns nil for a cluster that is gone, on its way out, or not the user's.
func getVisible(ctx context.Context, api ClusterAPI, id string) (*rancher.Cluster, error) {
	cluster, err := api.Cluster(ctx, id)
	if rancher.IsNotFound(err) || rancher.IsForbidden(err) || err == nil && cluster.Removing() {
		return nil, nil //nolint:nilnil // A missing cluster is no error.
	}
	return cluster, err
}
