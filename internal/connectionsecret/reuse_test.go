package connectionsecret

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

func TestAKubeconfigIsBuiltAndParsedOnlyAfterAChange(t *testing.T) {
	var (
		encoded Encoded[string]
		parsed  parsedKubeconfig
		last    *kubeconfig.Config
	)
	large := strings.Repeat("x", maxReusedBytes)
	for i, step := range []struct {
		token  string
		reused bool
	}{{"one", false}, {"one", true}, {"two", false}, {large, false}, {large, false}, {"two", false}} {
		built := false
		data, err := encoded.Get(step.token, func() ([]byte, error) {
			built = true
			config, err := kubeconfig.FromParts("prod", kubeconfig.Parts{Server: "https://prod.example.org", Token: step.token})
			if err != nil {
				return nil, err
			}
			return config.Bytes(), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		config, err := parsed.load(data)
		if err != nil || config.Parts().Token != step.token || built == step.reused || config == last != step.reused {
			t.Errorf("Step %d: got %v; built: %t, parsed: %t", i, err, built, config != last)
		}
		last = config
	}
}
