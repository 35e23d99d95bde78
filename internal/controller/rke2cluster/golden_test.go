package rke2cluster

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
)

func TestStoredFormats(t *testing.T) {
	client, err := rancher.New(rancher.Config{URL: "https://rancher.example.com/v3", Token: "token-abcde:secret"})
	if err != nil {
		t.Fatal(err)
	}
	e := &external{client: client, cr: &v1alpha1.RKE2Cluster{ObjectMeta: metav1.ObjectMeta{Name: "prod"}}}
	goldentest.Check(t, "bound-to.v1.json", e.binding().String())

	at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	want := state{
		Cluster:      e.address(),
		NamedHistory: access.NamedHistory{History: access.History{CreateSentAt: at, User: "u-abcde", Seen: true}, Created: true, Removing: true},
		Configs:      []ownedConfig{{rancher.MachineConfigRef{Kind: "Amazonec2Config", Name: "nc-prod-all"}, true}},
		Replacements: map[string]rke2plan.Replacement{
			"all": {Template: "prod-all-0123abcd", Values: "c2d5469f8644a3ed", Fields: []string{"zone"}, Stored: true, TakenUpAt: at},
		},
	}
	e.cr.Annotations = map[string]string{annotationState: goldentest.Check(t, "state.v1.json", stateFormat.Encode(want))}
	if err := e.loadState(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, e.state); diff != "" {
		t.Error(diff)
	}
}
