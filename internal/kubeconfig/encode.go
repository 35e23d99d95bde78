package kubeconfig

import (
	"encoding/json"

	yamlv2 "go.yaml.in/yaml/v2"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// encode writes YAML with sorted keys, using the library that kubectl reads it
// with so that the two agree on what needs quotes. No step can fail: the config
// is plain data, and its extensions were decoded from JSON.
func encode(config clientcmdv1.Config) []byte {
	asJSON, _ := json.Marshal(config)
	defer footprint.Admit(footprint.Estimate(asJSON))()
	tree, _ := jsontree.Decode(asJSON)
	asYAML, _ := yamlv2.Marshal(tree)
	return asYAML
}
