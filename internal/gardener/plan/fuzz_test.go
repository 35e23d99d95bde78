package plan

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// FuzzPlan covers the input that no schema checks: extraSpec, the raw provider configs, and an edited record.
func FuzzPlan(f *testing.F) {
	const aws = `{"networking":{"nodes":"10.0.0.0/16"},"provider":{"type":"aws","workers":[{"name":"a","zones":["a"],"machine":{"image":{"name":"i","version":"1"}}}]}}`
	f.Add(aws, aws, `{"v":1,"spec":`+aws+`}`)
	f.Add(`{"provider":{"type":"gcp","workers":[null,1,{"zones":[{}]}],"infrastructureConfig":[]}}`, aws, `{"v":1,"retiring":["a","b"],"verbatim":["x"]}`)
	f.Add(`{"kubernetes":{"version":1.3,"kubeAPIServer":{"admissionPlugins":[{"config":null}]}},"maintenance":"x","hibernation":{"enabled":true}}`, `{}`, `[`)
	f.Fuzz(func(t *testing.T, desiredJSON, live, record string) {
		var desired Desired
		var spec Object
		if kjson.Unmarshal([]byte(desiredJSON), &desired.Spec) != nil || kjson.Unmarshal([]byte(live), &spec) != nil {
			return
		}
		shoot := &unstructured.Unstructured{Object: Object{"spec": spec}}
		shoot.SetAnnotations(map[string]string{RecordAnnotation: record})
		before := string(toJSON([]any{desired, shoot.Object}))
		if w, err := Create("a", desired, OwnerMark{}); err == nil && !json.Valid(w.Body) {
			t.Errorf("the creation is %q", w.Body)
		}
		if w, _ := (Planner{Desired: desired, Live: shoot}).Next(); w != nil && !json.Valid(w.Body) {
			t.Errorf("the write is %q", w.Body)
		}
		if after := string(toJSON([]any{desired, shoot.Object})); after != before {
			t.Errorf("planning changed its input from %s to %s", before, after)
		}
	})
}
