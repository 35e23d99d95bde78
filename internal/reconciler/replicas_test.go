package reconciler

import "testing"

func TestSavesThatFailDoNotMakeTheStoredStatusAnothersWork(t *testing.T) {
	var state replicaState
	for attempt := range byte(3 * rememberedStatuses) {
		if state.rememberStatus([]byte("stored")) {
			t.Fatalf("the stored status is unknown after %d saves", attempt)
		}
		state.rememberStatus([]byte{attempt})
	}
	if !state.rememberStatus([]byte("another replica's")) {
		t.Error("a status that was never seen is known")
	}
}
