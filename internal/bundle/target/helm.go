package target

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Secrets is the resource in which Helm keeps its releases.
var Secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// A HelmRevision names the Secret of one revision of a release.
type HelmRevision struct {
	SecretName string
	UID        types.UID
	Number     int
	Deployed   bool
}

// ListHelmRevisions returns the revisions of a release, oldest first. A Secret counts only if it has both Helm's labels and its name.
func ListHelmRevisions(ctx context.Context, cluster *remote.Cluster, namespace, name string) (revisions []HelmRevision, err error) {
	holding := answer.Hold(ctx)
	defer holding.Release()
	selector := remote.Selector{Resource: Secrets, Namespace: namespace, LabelSelector: labels.Set{"owner": "helm", "name": name}.String(), MetadataOnly: true}
	_, err = cluster.List(ctx, selector, func(data []byte) error {
		var secret metav1.PartialObjectMetadata
		if err := json.Unmarshal(data, &secret); err != nil {
			return errors.Wrap(err, "cannot decode a Secret")
		}
		number, _ := strconv.Atoi(secret.Labels["version"]) // No revision has the number 0.
		if secret.Name != render.HelmSecretName(name, number) {
			return nil
		}
		revisions = append(revisions, HelmRevision{secret.Name, secret.UID, number, secret.Labels["status"] == "deployed"})
		return holding.Keep(revisions[len(revisions)-1])
	})
	slices.SortFunc(revisions, func(a, b HelmRevision) int { return a.Number - b.Number })
	return revisions, err
}

// HelmRevisions implements render.Cluster.
func (r Reader) HelmRevisions(ctx context.Context, namespace, name string) (stored [][]byte, err error) {
	revisions, err := ListHelmRevisions(ctx, r.Connection, namespace, name)
	for i := len(revisions) - 1; i >= 0 && err == nil; i-- {
		// Each failed upgrade may have left objects. Helm itself keeps ten revisions, unless it is told otherwise.
		const maxFailed = 10
		if len(stored) >= maxFailed && !revisions[i].Deployed {
			continue
		}
		var data []byte
		if data, err = r.readRevision(ctx, namespace, revisions[i].SecretName); err != nil {
			break
		}
		if stored = append(stored, data); revisions[i].Deployed {
			break
		}
	}
	return stored, errors.Wrapf(err, "cannot read the Helm release %s", name)
}

func (r Reader) readRevision(ctx context.Context, namespace, secretName string) ([]byte, error) {
	found, err := r.get(ctx, Secrets, namespace, secretName)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if json.Unmarshal(found, &secret) != nil {
		return nil, errors.New("it has just changed")
	}
	return secret.Data["release"], answer.Hold(ctx).Add(len(secret.Data["release"]))
}
