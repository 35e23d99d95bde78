package access

import (
	"context"
	"strings"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// RegistrationAPI is the part of the Rancher client that GetNodeCommand uses.
type RegistrationAPI interface {
	Registration(ctx context.Context, clusterID string) (*rancher.Registration, error)
	CreateRegistration(ctx context.Context, clusterID string) (*rancher.Registration, error)
}

// A NodeCommand joins a machine to a custom cluster, which is one without node pools.
type NodeCommand struct {
	Command string
	// Token is the part of Command that must be redacted from messages.
	Token string
}

// GetNodeCommand returns a cluster's node command, or the zero value if it is not available yet.
// An old Rancher creates no registration token itself; if mayCreate is true, this creates one.
func GetNodeCommand(ctx context.Context, api RegistrationAPI, clusterID string, history History, mayCreate bool) (NodeCommand, error) {
	registration, err := api.Registration(ctx, clusterID)
	if err == nil && registration == nil && mayCreate {
		registration, err = api.CreateRegistration(ctx, clusterID)
	}
	if rancher.IsForbidden(err) && history.RecentlyCreated() {
		return NodeCommand{}, nil
	}
	// A command with the placeholder has yet to get its token.
	if registration == nil || registration.NodeCommand == "" || strings.Contains(registration.NodeCommand, "{token}") {
		return NodeCommand{}, err
	}
	return NodeCommand{Command: registration.NodeCommand, Token: registration.Token}, nil
}
