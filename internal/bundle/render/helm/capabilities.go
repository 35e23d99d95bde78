package helm

import (
	"slices"

	"github.com/pkg/errors"
	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// unknownKinds follows an API version whose kinds could not be discovered.
const unknownKinds = "/?"

// capabilities has the fields of common.Capabilities, in their order, as charts may print it.
type capabilities struct {
	KubeVersion common.KubeVersion
	APIVersions apiVersions
	HelmVersion any
}

type apiVersions []string

// Has fails if the answer is unknown. A false one would drop objects from the render, and so have them pruned.
func (v apiVersions) Has(name string) (bool, error) {
	if slices.Contains(v, name) {
		return true, nil
	}
	for end := range name {
		if name[end] == '/' && slices.Contains(v, name[:end]+unknownKinds) {
			return false, errors.Errorf("the cluster cannot say which kinds %s has; repair the server behind that APIService, or delete the APIService", name[:end])
		}
	}
	return false, nil
}

func newCapabilities(version common.KubeVersion, apis render.APIs, crds []render.ChartFile) *capabilities {
	served := slices.Clone(apis.Served)
	for _, failed := range apis.Failed {
		served = append(served, failed+unknownKinds)
	}
	for _, file := range crds {
		for _, document := range file.Documents {
			crd, _ := document.(jsontree.Object)
			for _, entry := range jsontree.GetAs[[]any](crd, "spec", "versions") {
				if entry, _ := entry.(jsontree.Object); entry["served"] == true {
					apiVersion := jsontree.GetAs[string](crd, "spec", "group") + "/" + jsontree.GetAs[string](entry, "name")
					served = append(served, apiVersion, apiVersion+"/"+jsontree.GetAs[string](crd, "spec", "names", "kind"))
				}
			}
		}
	}
	slices.Sort(served)
	return &capabilities{version, slices.Compact(served), common.DefaultCapabilities.HelmVersion}
}
