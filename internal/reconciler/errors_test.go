package reconciler

import (
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func TestAShortenedErrorKeepsItsMeaningAndNotItsCause(t *testing.T) {
	long := "The cause" + strings.Repeat("x", 1<<20)
	for name, err := range map[string]error{
		"Plain":      errors.New(long),
		"Waiting":    condition.Waitf(v1alpha1.ReasonWaitingForInput, "%s", long),
		"Limit":      answer.Limitf("%s", long),
		"Connecting": errors.Wrap(remote.ErrConnecting, long),
	} {
		short := ShortenError(err)
		wantSeverity, wantReason := condition.SeverityAndReason(Classify(err))
		if severity, reason := condition.SeverityAndReason(short); severity != wantSeverity || reason != wantReason {
			t.Errorf("%s: got %v and %s, want %v and %s", name, severity, reason, wantSeverity, wantReason)
		}
		if text := short.Error(); !strings.HasPrefix(text, "The cause") || len(text) > 20<<10 || errors.Is(short, err) {
			t.Errorf("%s: got %d bytes that start with %.20q; it holds the original: %t", name, len(text), text, errors.Is(short, err))
		}
	}
	if err := ShortenError(nil); err != nil {
		t.Errorf("got %v for nil", err)
	}
}
