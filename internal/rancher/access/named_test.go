package access

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestExplainHidden(t *testing.T) {
	const forbidden, notFound = false, true
	sent := History{CreateSentAt: time.Unix(1, 0), User: "u-1"}
	seen := History{CreateSentAt: sent.CreateSentAt, User: "u-1", Seen: true}
	deleting, creating := Intent{Deleting: true}, Intent{MayCreate: true}
	for name, c := range map[string]struct {
		history      NamedHistory
		user         string
		notFound     bool
		intent       Intent
		first, later AbsenceReason
	}{
		"a free name":                       {NamedHistory{}, "u-1", forbidden, creating, NeverSeen, NeverSeen},
		"a create without an answer":        {NamedHistory{History: sent}, "u-1", forbidden, creating, NeverSeen, NeverSeen},
		"its deletion":                      {NamedHistory{History: sent}, "u-1", forbidden, deleting, CreatePending, NeverSeen},
		"its deletion by another user":      {NamedHistory{History: sent}, "u-2", forbidden, deleting, CreatedByOtherUser, CreatedByOtherUser},
		"rights that never come":            {NamedHistory{History: sent, Created: true}, "u-1", forbidden, deleting, AccessPending, Forbidden},
		"lost rights":                       {NamedHistory{History: seen}, "u-1", forbidden, creating, Forbidden, Forbidden},
		"lost rights before the deletion":   {NamedHistory{History: seen}, "u-1", forbidden, deleting, Forbidden, Forbidden},
		"the end of a deletion":             {NamedHistory{History: seen, Removing: true}, "u-1", forbidden, deleting, Gone, Gone},
		"another user during it":            {NamedHistory{History: seen, Removing: true}, "u-2", forbidden, deleting, ForbiddenToOtherUser, ForbiddenToOtherUser},
		"a deletion in Rancher":             {NamedHistory{History: seen, Removing: true}, "u-1", forbidden, creating, Missing, Gone},
		"a 404 before it was ever seen":     {NamedHistory{History: sent, Created: true}, "u-1", notFound, creating, Missing, Gone},
		"an imported cluster is not remade": {NamedHistory{History: History{User: "u-1", Seen: true}}, "u-1", notFound, creating, NotFound, NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var timer AbsenceTimer
				for _, want := range []AbsenceReason{c.first, c.later} {
					if got := ExplainHidden(t.Context(), &fakeRancher{user: c.user}, c.history, &timer, c.notFound, c.intent); got.Reason != want {
						t.Fatalf("Got %s, want %s", got.Reason, want)
					}
					time.Sleep(grantTimeout)
				}
			})
		})
	}
}
