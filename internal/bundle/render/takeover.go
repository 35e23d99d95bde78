package render

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// AnnotationHelmRelease names the release of an object that Helm has made.
const AnnotationHelmRelease = "meta.helm.sh/release-name"

// renderedRevision returns the revision at which Helm rendered what it has deployed. A rollback only copies an earlier one.
func (j *job) renderedRevision(r *release) (HelmRevision, error) {
	revision := r.helm[0]
	for revision.RollbackTo > 0 && revision.RollbackTo < revision.Number {
		secret, _ := jsontree.Decode(j.query(askLookup, Ref{"v1", "Secret", r.Namespace, HelmSecretName(r.Name, revision.RollbackTo)}).Data[0])
		stored, _ := base64.StdEncoding.DecodeString(jsontree.GetAs[string](secret, "data", "release"))
		if len(stored) == 0 { // Helm keeps only some revisions.
			return HelmRevision{Number: revision.RollbackTo, Time: revision.Time}, nil
		}
		earlier, err := engines.DecodeHelmRevision(stored)
		if err != nil {
			return revision, errors.Wrapf(err, "cannot take over the Helm release %s", r.Name)
		}
		earlier.Number = revision.RollbackTo
		revision = earlier
	}
	return revision, nil
}

// HelmSecretName returns the name of the Secret in which Helm keeps a revision of a release.
func HelmSecretName(release string, number int) string {
	return "sh.helm.release.v1." + release + ".v" + strconv.Itoa(number)
}

func (h HelmRevision) isDeployedWith(version string, values map[string]any) bool {
	return h.Status == "deployed" && h.ChartVersion == version && (len(h.Values)+len(values) == 0 || reflect.DeepEqual(h.Values, values))
}

// findHelmRelease reads the release that Helm has made under the same name, until that has been retired.
func (j *job) findHelmRelease(r *release) error {
	if r.TakeOver == inventory.Retiring && !j.in.History.TakeOver {
		r.TakeOver = ""
	}
	if !j.in.History.TakeOver || r.TakeOver != "" && r.TakeOver != inventory.Retiring {
		return nil
	}
	for _, stored := range j.query(askHelmRevisions, Ref{Namespace: r.Namespace, Name: r.Name}).Data {
		revision, err := engines.DecodeHelmRevision(stored)
		if err != nil {
			return errors.Wrapf(err, "cannot take over the Helm release %s", r.Name)
		}
		r.helm = append(r.helm, revision)
	}
	switch {
	case r.helm == nil || r.helm[0].Status == "uninstalled":
		r.helm, r.TakeOver = nil, cmp.Or(r.TakeOver, inventory.NoHelmRelease)
	case r.helm[0].Chart != r.Chart:
		j.otherReleases = append(j.otherReleases, fmt.Sprintf("%s, which is of the chart %.100s and not of %s", r.Name, r.helm[0].Chart, r.Chart))
		r.helm, r.TakeOver = nil, inventory.NoHelmRelease
	case strings.HasPrefix(r.helm[0].Status, "pending") || r.helm[0].Status == "uninstalling":
		return errors.Errorf("cannot take over the Helm release %s while it is %.30s; wait for Helm, or roll the release back", r.Name, r.helm[0].Status)
	default:
		r.TakeOver = inventory.Retiring
	}
	return nil
}
