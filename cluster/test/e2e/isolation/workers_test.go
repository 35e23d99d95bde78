package isolation

import "testing"

func TestEditOfAnIdleProvider(t *testing.T) {
	other := newSerialFixture(t).newTenant()
	other.edit()
	other.wantPromptEdit()
}
