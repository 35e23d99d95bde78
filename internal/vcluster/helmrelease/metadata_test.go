package helmrelease

import "testing"

func TestUnreadableMetadataIsAnError(t *testing.T) {
	for _, stored := range []string{`{"v":2}`, `{}`, `null`, `{"v":1,"imported":"yes"}`, `{"v":1`} {
		t.Run(stored, func(t *testing.T) {
			_, err := ParseMetadata(stored)
			wantError(t, err, "if a newer provider wrote it")
		})
	}
}
