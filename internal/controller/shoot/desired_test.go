package shoot

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
)

func TestDesiredOf(t *testing.T) {
	cases := map[string]struct{ forProvider, want, wantErr string }{
		"empty objects and strings are not sent": {
			forProvider: `{seedName: "", networking: {pods: ""}, hibernation: {}, provider: {infrastructureConfig: {}}, extraSpec: {}, kubeconfig: {ttl: 1h}}`,
			want:        `{}`,
		},
		"a leading v": {forProvider: `kubernetes: {version: v1.34.1}`, want: `kubernetes: {version: 1.34.1}`},
		"zero and false are sent": {
			forProvider: `{hibernation: {enabled: false}, provider: {workers: [{name: a, minimum: 0, maximum: 0, maxSurge: 0, machine: {type: m}}]}}`,
			want:        `{hibernation: {enabled: false}, provider: {workers: [{name: a, minimum: 0, maximum: 0, maxSurge: 0, machine: {type: m}}]}}`,
		},
		"extraSpec comes last": {
			forProvider: `{purpose: testing, provider: {workers: [{name: a, machine: {type: m}}]},
				extraSpec: {purpose: production, provider: {workers: [{name: a, priority: 2}]}}}`,
			want: `{purpose: production, provider: {workers: [{name: a, minimum: 0, maximum: 0, priority: 2, machine: {type: m}}]}}`,
		},
		"our own annotation":        {forProvider: `annotations: {clusters.m.crossplane.io/owner: x}`, wantErr: "the provider's own"},
		"Gardener's label":          {forProvider: `labels: {provider.extensions.gardener.cloud/aws: "true"}`, wantErr: "Gardener sets"},
		"Gardener's tasks":          {forProvider: `annotations: {shoot.gardener.cloud/tasks: x}`, wantErr: "Gardener sets"},
		"an extension's annotation": {forProvider: `annotations: {aws.provider.extensions.gardener.cloud/use-flow: "true"}`, want: `{}`},
		"a forced deletion":         {forProvider: `annotations: {confirmation.gardener.cloud/force-deletion: "true"}`, wantErr: "never forces"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			cr := &v1alpha1.Shoot{}
			var want plan.Object
			if err := yaml.UnmarshalStrict([]byte(tc.forProvider), &cr.Spec.ForProvider); err != nil {
				t.Fatal(err)
			}
			if err := yaml.Unmarshal([]byte(tc.want), &want); err != nil {
				t.Fatal(err)
			}
			desired, err := desiredOf(cr, "prod")
			if (err == nil) != (tc.wantErr == "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Fatalf("error is %v, want %q", err, tc.wantErr)
			}
			if diff := cmp.Diff(want, desired.Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}
