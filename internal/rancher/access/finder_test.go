package access

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

var (
	sentAt = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)

	justCreated = History{CreateSentAt: sentAt, User: "alice"}
	created     = History{CreateSentAt: sentAt, User: "alice", Seen: true}
	imported    = History{User: "alice", Seen: true}
)

func cluster(id, name, mark string) rancher.Object {
	return rancher.Object{ID: id, Name: name, Annotations: map[string]string{ownership.AnnotationOwner: mark}}
}

func newFinder(api *fakeRancher, history History) Finder {
	if api.user == "" {
		api.user = "alice"
	}
	return Finder{API: api, Owner: owner, History: history, Timer: &AbsenceTimer{}}
}

func TestSearch(t *testing.T) {
	ours, sameName := cluster("c-1", "renamed", owner), cluster("c-2", "prod", "v1:other/Kind/team/prod")
	removing := cluster("c-3", "prod", owner)
	removing.State = "removing"
	for name, tc := range map[string]struct {
		api     fakeRancher
		history History
		// waited is the time between a first search and the one that is checked.
		waited  time.Duration
		want    SearchResult
		wantErr error
	}{
		"no cluster":                      {},
		"the mark wins over the name":     {api: fakeRancher{clusters: []rancher.Object{sameName, ours}}, want: SearchResult{ID: "c-1"}},
		"another owner has the name":      {api: fakeRancher{clusters: []rancher.Object{sameName}}, want: SearchResult{SameNameID: "c-2"}},
		"a cluster that is being removed": {api: fakeRancher{clusters: []rancher.Object{removing}}},
		"two clusters have the mark": {
			api: fakeRancher{clusters: []rancher.Object{ours, cluster("c-4", "copy", owner)}}, wantErr: &AmbiguousError{IDs: []string{"c-1", "c-4"}},
		},
		"the list fails": {api: fakeRancher{clusterErr: errOutage}, history: justCreated, waited: time.Hour, wantErr: errOutage},

		"a create with a lost response is found": {api: fakeRancher{clusters: []rancher.Object{ours}}, history: justCreated, want: SearchResult{ID: "c-1"}},
		"a create may still appear":              {history: justCreated, wantErr: &AbsentError{Reason: CreatePending, RetryAfter: 2 * time.Second}},
		"the last retry is at the timeout": {
			history: justCreated, waited: 29 * time.Second, wantErr: &AbsentError{Reason: CreatePending, RetryAfter: time.Second},
		},
		"a create never appeared": {history: justCreated, waited: 30 * time.Second, want: SearchResult{CreateFailed: true}},
		"a create failed and the name is taken": {
			api: fakeRancher{clusters: []rancher.Object{sameName}}, history: justCreated, waited: 30 * time.Second,
			want: SearchResult{CreateFailed: true, SameNameID: "c-2"},
		},
		"another user cannot tell that a create failed": {
			api: fakeRancher{user: "bob"}, history: justCreated, waited: time.Hour, wantErr: &AbsentError{Reason: CreatedByOtherUser, User: "bob"},
		},
		"the user is unknown": {api: fakeRancher{userErr: errOutage}, history: justCreated, waited: time.Hour, wantErr: errOutage},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				finder := newFinder(&tc.api, tc.history)
				_, _ = finder.Search(t.Context(), "prod")
				time.Sleep(tc.waited)
				got, err := finder.Search(t.Context(), "prod")
				if diff := cmp.Diff([]any{tc.want, tc.wantErr}, []any{got, err}); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestGetExplainsAnAbsence(t *testing.T) {
	deleting, mayCreate := Intent{Deleting: true}, Intent{MayCreate: true}
	notFound, forbidden := fakeRancher{clusterErr: errNotFound}, fakeRancher{clusterErr: errForbidden}
	for name, tc := range map[string]struct {
		api     fakeRancher
		history History
		intent  Intent
		// waited is the time between a first read and the one that is checked.
		waited time.Duration
		want   error
	}{
		"visible":      {fakeRancher{}, created, mayCreate, 0, nil},
		"other errors": {fakeRancher{clusterErr: errOutage}, created, deleting, time.Hour, errOutage},

		"new, 403":                    {forbidden, justCreated, mayCreate, 119 * time.Second, &AbsentError{Reason: AccessPending, RetryAfter: 2 * time.Second}},
		"new, 404 while deleting":     {notFound, justCreated, deleting, 0, &AbsentError{Reason: AccessPending, RetryAfter: 2 * time.Second}},
		"never granted":               {forbidden, justCreated, mayCreate, 2 * time.Minute, &AbsentError{Reason: Forbidden}},
		"never seen, so not replaced": {notFound, justCreated, mayCreate, time.Hour, &AbsentError{Reason: NotFound}},

		"a brief 404":                     {notFound, created, mayCreate, 4 * time.Second, &AbsentError{Reason: Missing, RetryAfter: 6 * time.Second}},
		"a lasting 404":                   {notFound, created, mayCreate, 10 * time.Second, &AbsentError{Reason: Gone}},
		"404 without the right to create": {notFound, created, Intent{}, time.Hour, &AbsentError{Reason: NotFound}},
		"404 for an imported cluster":     {notFound, imported, mayCreate, time.Hour, &AbsentError{Reason: NotFound}},
		"403 never allows a create":       {forbidden, created, mayCreate, time.Hour, &AbsentError{Reason: Forbidden}},

		"deleting, 404":                  {notFound, imported, deleting, 0, &AbsentError{Reason: Gone}},
		"deleting, 403 to the same user": {forbidden, created, deleting, 0, &AbsentError{Reason: Gone}},
		"deleting, 403 to another user": {
			fakeRancher{clusterErr: errForbidden, user: "bob"}, created, deleting, time.Hour, &AbsentError{Reason: ForbiddenToOtherUser, User: "bob"},
		},
		"deleting, 403 to an unknown user": {
			fakeRancher{clusterErr: errForbidden, userErr: errOutage}, created, deleting, 0, &AbsentError{Reason: Undetermined, Err: errOutage},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				finder := newFinder(&tc.api, tc.history)
				_, _ = finder.Get(t.Context(), "c-1", tc.intent)
				time.Sleep(tc.waited)
				got, err := finder.Get(t.Context(), "c-1", tc.intent)
				if diff := cmp.Diff(tc.want, err); diff != "" || (got != nil) != (err == nil) {
					t.Errorf("got cluster %v (-want +got):\n%s", got, diff)
				}
			})
		})
	}
}

func TestAnOutageRestartsEveryTimeout(t *testing.T) {
	search := func(t *testing.T, f Finder) error { _, err := f.Search(t.Context(), "prod"); return err }
	get := func(t *testing.T, f Finder) error {
		_, err := f.Get(t.Context(), "c-1", Intent{MayCreate: true})
		return err
	}
	for want, tc := range map[AbsenceReason]struct {
		history    History
		clusterErr error
		find       func(*testing.T, Finder) error
	}{
		CreatePending: {justCreated, nil, search},
		AccessPending: {justCreated, errForbidden, get},
		Missing:       {created, errNotFound, get},
	} {
		t.Run(string(want), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := &fakeRancher{}
				finder := newFinder(api, tc.history)
				var err error
				for _, api.clusterErr = range []error{tc.clusterErr, errOutage, tc.clusterErr} {
					err = tc.find(t, finder)
					time.Sleep(time.Hour)
				}
				if absent, ok := errors.AsType[*AbsentError](err); !ok || absent.Reason != want {
					t.Errorf("after the outage got %v, want %s", err, want)
				}
			})
		})
	}
}
