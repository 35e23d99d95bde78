package access

import (
	"context"
	"errors"
	"testing"
	"time"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

type fakeRegistrations struct {
	existing *rancher.Registration
	err      error
}

func (f fakeRegistrations) Registration(context.Context, string) (*rancher.Registration, error) {
	return f.existing, f.err
}

func (fakeRegistrations) CreateRegistration(context.Context, string) (*rancher.Registration, error) {
	return &rancher.Registration{NodeCommand: "join new", Token: "new"}, nil
}

func TestGetNodeCommand(t *testing.T) {
	recent := History{CreateSentAt: time.Now()}
	for name, tc := range map[string]struct {
		api       fakeRegistrations
		history   History
		mayCreate bool
		want      NodeCommand
		wantErr   error
	}{
		"Rancher's own": {
			api: fakeRegistrations{existing: &rancher.Registration{NodeCommand: "join old", Token: "old"}}, mayCreate: true, want: NodeCommand{"join old", "old"},
		},
		"not filled in yet":      {api: fakeRegistrations{existing: &rancher.Registration{Token: "old"}}, mayCreate: true},
		"none, so one is made":   {mayCreate: true, want: NodeCommand{"join new", "new"}},
		"none may be made":       {},
		"403 for a new cluster":  {api: fakeRegistrations{err: errForbidden}, history: recent, mayCreate: true},
		"403 for an old cluster": {api: fakeRegistrations{err: errForbidden}, history: created, mayCreate: true, wantErr: errForbidden},
		"an outage":              {api: fakeRegistrations{err: errOutage}, history: recent, mayCreate: true, wantErr: errOutage},
	} {
		if got, err := GetNodeCommand(t.Context(), tc.api, "c-abcde", tc.history, tc.mayCreate); got != tc.want || !errors.Is(err, tc.wantErr) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
