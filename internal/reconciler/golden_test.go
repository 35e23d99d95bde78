package reconciler

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// If this annotation changed, an upgrade would restart the abandonAfter timer of every waiting deletion.
func TestGoldenUnreachableSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(123456789 * time.Nanosecond)
		deletedAt, hour := metav1.Now(), &metav1.Duration{Duration: time.Hour}
		first := scopeAt(1)
		first.object.SetDeletionTimestamp(&deletedAt)
		_ = first.WaitOrAbandon(t.Context(), errDown, hour, "everything")
		stored := goldentest.Check(t, "unreachable-since.v1.txt", inputs.AnnotationUnreachableSince+": "+first.object.GetAnnotations()[inputs.AnnotationUnreachableSince])

		time.Sleep(45 * time.Minute)
		name, value, _ := strings.Cut(stored, ": ")
		restarted := scopeAt(1)
		restarted.object.SetDeletionTimestamp(&deletedAt)
		restarted.Annotate(name, value)
		_ = restarted.WaitOrAbandon(t.Context(), errDown, hour, "everything")
		if left := time.Until(restarted.requeueBy); left != 15*time.Minute {
			t.Errorf("After 45 minutes of one hour, the deletion waits for another %s", left)
		}
	})
}
