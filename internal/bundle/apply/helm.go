package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// annotationHookRun names the release and the run that have made a hook's object.
	annotationHookRun = "clusters.m.crossplane.io/hook"

	helmReleaseName      = render.AnnotationHelmRelease
	helmReleaseNamespace = "meta.helm.sh/release-namespace"
)

// HookRun returns the Object.HookRun of a release's run. Objects carry it, so it must not change.
func HookRun(releaseKey, run string) string { return "v1:" + releaseKey + " " + run }

// HookOf returns the key of the release whose hook the object is, if it is one.
func (l *Live) HookOf() string {
	key, _, _ := strings.Cut(strings.TrimPrefix(l.HookRun, "v1:"), " ")
	return key
}

// isRunning reads the status of a Job or a Pod.
func isRunning(data []byte) bool {
	var object struct {
		Status struct {
			Ready int    `json:"ready"`
			Phase string `json:"phase"`
		} `json:"status"`
	}
	_ = json.Unmarshal(data, &object) // Other kinds may have other types there.
	return object.Status.Ready > 0 || object.Status.Phase == "Running"
}

func helmReleaseOf(annotations map[string]string) string {
	if annotations[helmReleaseName] == "" {
		return ""
	}
	return intern(annotations[helmReleaseNamespace] + "/" + annotations[helmReleaseName])
}

// HelmRevisions lists the Secrets in which Helm keeps a release, oldest first.
func (c *Client) HelmRevisions(ctx context.Context, namespace, name string) ([]target.HelmRevision, error) {
	return target.ListHelmRevisions(ctx, c.cluster, namespace, name)
}

// DeleteHelmRelease deletes the Secrets in which Helm keeps a release, and reports whether there were any.
// The latest goes last, so Helm never finds an earlier revision to be the current one.
func (c *Client) DeleteHelmRelease(ctx context.Context, namespace, name string) (deleted bool, err error) {
	revisions, err := c.HelmRevisions(ctx, namespace, name)
	if err != nil {
		return false, err
	}
	for _, revision := range revisions {
		options, err := json.Marshal(metav1.DeleteOptions{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Preconditions: &metav1.Preconditions{UID: &revision.UID},
		})
		if err != nil {
			return false, errors.Wrap(err, "cannot encode the options")
		}
		request := c.cluster.Request(http.MethodDelete, target.Secrets, namespace).Name(revision.SecretName)
		if _, err := remote.Do(ctx, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options)); err != nil && !remote.IsMissing(err, revision.SecretName) {
			return false, err
		}
	}
	return len(revisions) > 0, nil
}
