package plan

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// FuzzPlan stands for extraSpec and the raw configs, which no schema checks, and for a record that was edited.
func FuzzPlan(f *testing.F) {
	const aws = `{"networking":{"nodes":"10.0.0.0/16"},"provider":{"type":"aws","workers":[{"name":"a","zones":["a"],"machine":{"image":{"name":"i","version":"1"}}}]}}`
	f.Add(aws, aws, `{"v":1,"spec":`+aws+`}`)
	f.Add(`{"provider":{"type":"gcp","workers":[null,1,{"zones":[{}]}],"infrastructureConfig":[]}}`, aws, `{"v":1,"retiring":["a","b"],"verbatim":["x"]}`)
	f.Add(`{"kubernetes":{"version":1.3,"kubeAPIServer":{"admissionPlugins":[{"config":null}]}},"maintenance":"x","hibernation":{"enabled":true}}`, `{}`, `[`)
	f.Fuzz(func(t *testing.T, wished, live, record string) {
		var wish Wish
		var spec Object
		if kjson.Unmarshal([]byte(wished), &wish.Spec) != nil || kjson.Unmarshal([]byte(live), &spec) != nil {
			return
		}
		shoot := &unstructured.Unstructured{Object: Object{"spec": spec}}
		shoot.SetAnnotations(map[string]string{RecordAnnotation: record})
		before := string(encode([]any{wish, shoot.Object}))
		if w, err := Create("a", wish, Mark{}); err == nil && !json.Valid(w.Body) {
			t.Errorf("the creation is %q", w.Body)
		}
		if w, _ := (Plan{Wish: wish, Live: shoot}).Next(); w != nil && !json.Valid(w.Body) {
			t.Errorf("the write is %q", w.Body)
		}
		if after := string(encode([]any{wish, shoot.Object})); after != before {
			t.Errorf("planning changed its input from %s to %s", before, after)
		}
	})
}
