package helmrelease

import (
	"context"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status is the state of one revision, as Helm records it.
type Status string

// The final states of a revision. Any other state means that helm is still running or was killed.
const (
	StatusDeployed    Status = "deployed"
	StatusFailed      Status = "failed"
	StatusSuperseded  Status = "superseded"
	StatusUninstalled Status = "uninstalled"
)

// Busy reports whether helm has begun an operation and not recorded its end.
func (s Status) Busy() bool { return strings.HasPrefix(string(s), "pending-") || s == "uninstalling" }

// A Revision is one entry of a Helm release's history.
type Revision struct {
	Number        int
	Status        Status
	Chart         string
	ChartVersion  string
	Values        map[string]any // those given to helm, without the chart's defaults
	FirstDeployed time.Time
	CreatedAt     time.Time // of the revision's Secret

	// These say whether the revision's manifest has a control plane workload, a Service and a configuration Secret.
	HasWorkload, HasService, HasConfig bool

	secret secretVersion
}

// A secretVersion identifies one version of a release Secret.
type secretVersion struct{ name, uid, resourceVersion string }

func versionOf(o metav1.Object) secretVersion {
	return secretVersion{o.GetName(), string(o.GetUID()), o.GetResourceVersion()}
}

// SecretName returns the name of the Secret that the revision was read from.
func (r *Revision) SecretName() string { return r.secret.name }

// StoredIn reports whether the revision was read from exactly this version of secret.
func (r *Revision) StoredIn(secret metav1.Object) bool { return r.secret == versionOf(secret) }

// DecodeRevision reads one of Helm's release Secrets. What it unpacks is charged to the scope of ctx.
func DecodeRevision(ctx context.Context, secret *corev1.Secret) (*Revision, error) {
	stored, err := decodeRelease(ctx, secret)
	if err != nil {
		return nil, err
	}
	r := &Revision{
		Number: stored.Version, Status: stored.Info.Status, Values: stored.Config,
		Chart: stored.Chart.Metadata.Name, ChartVersion: stored.Chart.Metadata.Version,
		CreatedAt: secret.CreationTimestamp.Time, secret: versionOf(secret),
	}
	r.FirstDeployed, _ = time.Parse(time.RFC3339Nano, stored.Info.FirstDeployed) // Helm writes "" for none
	rendered, err := stored.renderedObjects(ctx)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the Helm release in Secret %s", secret.Name)
	}
	r.HasWorkload = rendered["StatefulSet/"+stored.Name] != "" || rendered["Deployment/"+stored.Name] != ""
	r.HasService = rendered["Service/"+stored.Name] != ""
	r.HasConfig = rendered["Secret/"+ConfigSecretName(stored.Name)] != ""
	return r, nil
}

// ConfigSecretName names the Secret in which the chart keeps all its values.
func ConfigSecretName(name string) string { return "vc-config-" + name }

// Succeeded reports whether the revision is deployed, or was deployed earlier.
func (r *Revision) Succeeded() bool { return r.Status != StatusFailed && !r.Status.Busy() }
