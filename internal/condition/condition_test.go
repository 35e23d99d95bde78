package condition

import (
	"io"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
)

func TestOf(t *testing.T) {
	waiting := Waitf("Inner", "no Secret: %w", io.EOF)
	cases := map[string]struct {
		err      error
		severity Severity
		reason   xpv2.ConditionReason
		keeps    bool
	}{
		"Plain":         {io.EOF, Failed, xpv2.ReasonReconcileError, true},
		"Wrapped":       {errors.Wrap(waiting, "cannot read"), Waiting, "Inner", true},
		"OutermostWins": {Failf("Outer", "%w", waiting), Failed, "Outer", true},
		"Pending":       {Pendingf("Soon", "%w", waiting), Pending, "Soon", true},
		"ControlPlane":  {ControlPlanef(waiting, "cannot read"), Failed, xpv2.ReasonReconcileError, false},
	}
	for name, tc := range cases {
		if severity, reason := SeverityAndReason(tc.err); severity != tc.severity || reason != tc.reason || IsFailure(tc.err) != (tc.severity == Failed) {
			t.Errorf("%s: got severity %d and reason %s", name, severity, reason)
		}
		if errors.Is(tc.err, io.EOF) != tc.keeps {
			t.Errorf("%s: whether the cause is kept should be %v", name, tc.keeps)
		}
	}
	if IsFailure(nil) {
		t.Error("No error counts as a failure")
	}
}
