package plan

import (
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// isImported reports whether the release is being imported now, or was imported earlier.
// It fails if the control plane of such a release still runs but the release itself is gone.
func isImported(r Request, state *host.State) (bool, error) {
	metadata, err := state.Metadata()
	if err != nil {
		return false, err
	}
	imported, hasRelease := r.Adopting || metadata.Imported, state.Installed() != nil
	if imported && !hasRelease && state.Workload != nil {
		return false, errors.New("the control plane has no Helm release, so its values are unknown and an upgrade would reset them; restore the release's Secret, or set managementPolicies to [Observe]")
	}
	return imported && hasRelease, nil
}

// mergeOverImported merges the resource's layers over the values of an imported release. It first removes
// the values that the resource set in that revision, so that a value disappears when the resource drops it.
func mergeOverImported(installed *helmrelease.Revision, layers []values.Layer) (jsontree.Object, error) {
	base := jsontree.Clone(installed.Values)
	metadata, err := helmrelease.ParseMetadata(helmrelease.StoredMetadata(base))
	if err != nil {
		return nil, err
	}
	for _, path := range metadata.Managed {
		if len(path) > 0 {
			jsontree.Remove(base, path...)
		}
	}
	data, err := json.Marshal(base)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the values of the imported release")
	}
	merged, err := values.Merge(append([]values.Layer{{Name: "the imported release", Data: data, Secret: true}}, layers...), values.Replace)
	if err != nil {
		return nil, err
	}
	restoreNulls(merged, base)
	return merged, nil
}

// restoreNulls copies the nulls of base to merged, where no layer has replaced them. values.Merge
// drops nulls, but in a Helm release a null turns off one of the chart's defaults.
func restoreNulls(merged, base jsontree.Object) {
	for _, path := range valuePaths(base) {
		_, hasParent := jsontree.Get(merged, path[:len(path)-1]...).(jsontree.Object)
		if hasParent && !isSet(base, path) && !isSet(merged, path) {
			jsontree.Set(merged, nil, path...)
		}
	}
}
