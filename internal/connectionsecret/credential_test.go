package connectionsecret

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
)

func TestTheFirstOfTwoReplicasToPublishWins(t *testing.T) {
	kubeconfig, err := os.ReadFile("testdata/kubeconfig-token.yaml")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		controlPlane := inputstest.NewControlPlane()
		fast := Request{Issue: func(context.Context) (Issued, error) { return Issued{ID: "fast", Kubeconfig: kubeconfig}, nil }}
		slow := Request{Issue: func(context.Context) (Issued, error) {
			keep(t, controlPlane, fast)
			time.Sleep(time.Second)
			return Issued{ID: "slow", Kubeconfig: kubeconfig}, nil
		}}
		publisher := NewPublisher(controlPlane, controlPlane.NewStore(t).NewReader("team-a", func() {}))
		publisher.Begin(shootScope{})
		if _, err := publisher.EnsureCredential(t.Context(), slow); err == nil {
			t.Error("The slower replica has written over the other's credential")
		}
		if got, err := publisher.EnsureCredential(t.Context(), slow); got.Record.ID != "fast" || err != nil {
			t.Errorf("The next reconcile has published %q, %v", got.Record.ID, err)
		}
	})
}
