package rke1cluster

import (
	"encoding/json"
	"strings"
	"testing"
)

// The planner's fields have the names of the API's, so each value can be compared through JSON.
func TestPoolSpecsKeepEveryField(t *testing.T) {
	cr := goldenResource(t)
	pool := &cr.Spec.ForProvider.NodePools[0]
	pool.ID, pool.NodeTemplateID = "c-abcde:np-fghij", "cattle-global-nt:nt-abcde"
	// Each of the other roles differs from Etcd in one of the two runs.
	for _, pool.Etcd = range []*bool{new(false), new(true)} {
		want, got := jsonFields(t, pool), jsonFields(t, poolSpecs(cr)[0])
		for name, value := range want {
			if got[name] != value {
				t.Errorf("%s: got %s, want %s", name, got[name], value)
			}
		}
	}
}

// jsonFields returns the JSON of each field of a struct, by its name in lower case.
func jsonFields(t *testing.T, value any) map[string]string {
	t.Helper()
	var raw map[string]json.RawMessage
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &raw)
	}
	if err != nil {
		t.Fatal(err)
	}
	fields := map[string]string{}
	for name, field := range raw {
		fields[strings.ToLower(name)] = string(field)
	}
	return fields
}
