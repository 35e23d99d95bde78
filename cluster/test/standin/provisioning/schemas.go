package provisioning

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// CRDsVariable names a folder with Rancher's own CRDs, in a subfolder for each version such as v2.15.0.
// They replace ours of the same name.
const CRDsVariable = "E2E_RANCHER_CRDS"

var (
	clusterResource = schema.GroupVersionResource{Group: "provisioning.cattle.io", Version: "v1", Resource: "clusters"}
	planeResource   = schema.GroupVersionResource{Group: "rke.cattle.io", Version: "v1", Resource: "rkecontrolplanes"}
	configResource  = schema.GroupVersionResource{Group: "rke-machine-config.cattle.io", Version: "v1", Resource: "amazonec2configs"}
)

//go:embed schemas.yaml
var ownSchemas string

func (r *Rancher) deploymentResource() schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta1", Resource: "machinedeployments"}
	if r.version == V215 {
		resource.Version = "v1beta2"
	}
	return resource
}

func (r *Rancher) installSchemas(ctx context.Context) error {
	texts := []string{strings.ReplaceAll(ownSchemas, "CLUSTER_API_VERSION", r.deploymentResource().Version)}
	// Rancher 2.11 builds its CRD when it starts, so that of 2.13 stands in for it.
	release := max(r.version, V213)
	if folder := os.Getenv(CRDsVariable); folder != "" {
		files, _ := filepath.Glob(filepath.Join(folder, string(release), "*.yaml"))
		if len(files) == 0 {
			return fmt.Errorf("%s names a folder with no CRD in %s", CRDsVariable, release)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			texts = append(texts, string(text))
		}
	}
	byName := map[string]*unstructured.Unstructured{}
	for _, text := range texts {
		crds, err := stack.Parse(text)
		if err != nil {
			return err
		}
		for _, crd := range crds {
			byName[crd.GetName()] = crd
		}
	}
	var crds []*unstructured.Unstructured
	for _, crd := range byName {
		if r.version == V211 {
			dropListTypes(crd.Object)
		}
		crds = append(crds, crd)
	}
	return r.Local.InstallCRDs(ctx, crds...)
}

func dropListTypes(value any) {
	switch value := value.(type) {
	case jsontree.Object:
		delete(value, "x-kubernetes-list-type")
		delete(value, "x-kubernetes-list-map-keys")
		for _, child := range value {
			dropListTypes(child)
		}
	case []any:
		for _, child := range value {
			dropListTypes(child)
		}
	}
}
