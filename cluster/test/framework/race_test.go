package framework

import "testing"

func TestRaceSelected(t *testing.T) {
	cases := map[string]struct {
		list          string
		want, wantErr bool
	}{
		"Unset":    {},
		"Named":    {list: "vcluster shoot", want: true},
		"NotNamed": {list: "vcluster"},
		"Typo":     {list: "shoot vclusters", wantErr: true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got, err := raceSelected(tc.list, "../e2e/shoot"); got != tc.want || (err != nil) != tc.wantErr {
				t.Errorf("got %t, %v", got, err)
			}
		})
	}
}
