package kubeconfigmerge

import (
	"bytes"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// Typical sizes, in bytes, of a token and of certificates and keys in PEM.
const (
	rsa2048Certificate, rsa2048Key = 1150, 1680
	rsa3072Certificate, rsa3072Key = 1500, 2460
	serviceAccountToken            = 1000
)

func filler(size int) []byte { return bytes.Repeat([]byte("x"), size) }

// docs/kubeconfigmerge.md gives these numbers.
func TestHowManySourcesFit(t *testing.T) {
	for name, tc := range map[string]struct {
		parts kubeconfig.Parts
		user  string
		want  int
	}{
		"RSA-2048 certificate": {kubeconfig.Parts{CA: filler(rsa2048Certificate), ClientCert: filler(rsa2048Certificate), ClientKey: filler(rsa2048Key)}, "", 160},
		"RSA-3072 certificate": {kubeconfig.Parts{CA: filler(rsa3072Certificate), ClientCert: filler(rsa3072Certificate), ClientKey: filler(rsa3072Key)}, "", 120},
		"token":                {kubeconfig.Parts{CA: filler(rsa2048Certificate), Token: string(filler(serviceAccountToken))}, "", 320},
		"user of the base":     {kubeconfig.Parts{CA: filler(rsa2048Certificate)}, "oidc", 500},
	} {
		t.Run(name, func(t *testing.T) {
			tc.parts.Server = "https://api.cluster-0000.project.example.com"
			config := must(kubeconfig.FromParts("default", tc.parts))
			var sources []source
			for i := range tc.want + 20 {
				name := fmt.Sprintf("cluster-%04d", i)
				sources = append(sources, source{origin: origin{From: id("Shoot/" + name), User: tc.user}, name: name, config: config})
			}
			decisions := decide(sources, nil, true)
			merged, _ := mergedKubeconfig{}.apply(&kubeconfig.Cache{}, v1alpha1.KubeconfigMergeParameters{}, base{file: must(kubeconfig.Parse([]byte("users: [{name: oidc}]")))}, decisions)
			if got := len(merged.entries); got < tc.want || got == len(sources) || len(merged.data) > corev1.MaxSecretSize {
				t.Errorf("%d sources fit, in %d bytes; want a little over %d", got, len(merged.data), tc.want)
			}
		})
	}
}
