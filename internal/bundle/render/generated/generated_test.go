package generated

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// render runs a template that prints the data of a Secret until the values settle. live, unless it is nil, is recovered from.
func render(t *testing.T, stored State, text string, live map[string]any) (map[string]any, State) {
	t.Helper()
	g := New(stored, State{})
	functions := g.Functions(time.Unix(0, 0))
	for _, name := range []string{"lower", "sha256sum", "b64enc"} {
		original, _ := sprig.TxtFuncMap()[name].(func(string) string)
		functions[name] = func(from string) string {
			g.NoteResult([]any{from}, original(from))
			return original(from)
		}
	}
	parsed := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Funcs(functions).Parse(text))
	for range 8 {
		g.Begin()
		g.Enter("file", digestOf(text))
		var (
			out  strings.Builder
			data map[string]any
		)
		if err := parsed.Execute(&out, nil); g.Void() {
			continue
		} else if err != nil || yaml.Unmarshal([]byte(out.String()), &data) != nil {
			t.Fatalf("got the error %v and the output %q", err, &out)
		}
		objects := []*Object{{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: "db", Fields: map[string]any{"data": data}}}
		liveFunc := func(*Object) map[string]any { return map[string]any{"data": live} }
		if !g.Realign(objects) && (live == nil || !g.Recover(objects, liveFunc, false)) {
			encoded, _ := g.State().Encode()
			state, err := Decode(encoded)
			if err != nil {
				t.Fatal(err)
			}
			return data, state
		}
	}
	t.Fatal("The values do not settle")
	return nil, State{}
}

// uses are ways in which a template writes random values to a field.
var uses = []string{
	`{{ randAlphaNum 16 | quote }}`,
	`{{ randAlphaNum 16 | b64enc }}`,
	`{{ randAscii 24 | b64enc | b64enc }}`,
	`"redis://:{{ randAlphaNum 16 }}@cache/{{ randNumeric 12 }}"`,
	`{{ printf "a=%s\nb=%s%s\n" (randAlphaNum 16) (randAlpha 10) (uuidv4) | b64enc }}`,
	`{{ randBytes 18 | quote }}`,
	`{{ genPrivateKey "ed25519" | b64enc }}`,
}

func templateOf(fields []int) string {
	var text strings.Builder
	for _, field := range fields {
		fmt.Fprintf(&text, "field%d: %s\n", field, uses[field%len(uses)])
	}
	return text.String()
}

func TestAFieldKeepsItsValueThroughAnyEdit(t *testing.T) {
	for seed := range uint64(40) {
		random, known, state := rand.New(rand.NewPCG(seed, 0)), map[string]any{}, State{}
		for range 6 {
			var data map[string]any
			data, state = render(t, state, templateOf(random.Perm(14)[:1+random.IntN(14)]), nil)
			distinct := map[any]bool{}
			for field, value := range data {
				// A field that was left out may have passed its value on to a new one.
				if before, had := known[field]; had && before != value || distinct[value] {
					t.Fatalf("seed %d: %s has changed, or has another field's value", seed, field)
				}
				distinct[value] = true
			}
			known = data
		}
	}
}

func TestAValueThatIsOnlyPrintedInAnotherFormStays(t *testing.T) {
	for _, use := range []string{
		`"{{ randAlphaNum 20 | lower }}"`, `{{ randAlphaNum 20 | sha256sum | b64enc }}`, `key={{ randAlphaNum 20 | b64enc }}`,
		`"{{ print (randAlphaNum 20) (randAlphaNum 20) | sha256sum }}"`, `{{ print "key=" (randAlphaNum 20 | lower) | b64enc }}`,
	} {
		before, state := render(t, State{}, "password: "+use, nil)
		after, _ := render(t, state, "metrics: "+use+"\npassword: "+use, nil)
		if after["password"] != before["password"] || after["metrics"] == before["password"] {
			t.Errorf("%s: %v has become %v", use, before, after)
		}
	}
}

func TestEachEntryOfATextKeepsItsValue(t *testing.T) {
	for name, layout := range map[string]struct{ start, entry, separator string }{
		"List":              {`users:\n`, `- name: USER\n  password: VALUE\n`, ""},
		"NameLast":          {`users:\n`, `  - password: VALUE\n    role: x\n    username: USER\n`, ""},
		"NestedList":        {"", `- name: USER\n  auth:\n    password: VALUE\n`, ""},
		"Map":               {"", `USER:\n  auth:\n    password: VALUE\n`, ""},
		"INI":               {"", `[USER]\npassword=VALUE\n`, `\n`},
		"Settings":          {"", `user=USER\npassword=VALUE\n`, ""},
		"JSON":              {`{'users':[`, `{'name':'USER','password':'VALUE'}`, ","},
		"JSONNameLast":      {`[`, `{'password':'VALUE','user':'USER'}`, ","},
		"IndentedJSON":      {`[\n`, `  {\n    'password': 'VALUE',\n    'user': 'USER'\n  }`, `,\n`},
		"XML":               {`<users>\n`, `  <user>\n    <name>USER</name>\n    <password>VALUE</password>\n  </user>\n`, ""},
		"XMLAttributes":     {"", `<user password='VALUE' username='USER'/>\n`, ""},
		"JSONWithRoles":     {`[`, `{'role':'ROLE','username':'USER','password':'VALUE'}`, ","},
		"XMLWithRoles":      {"", `<user roles='ROLE' username='USER' password='VALUE'/>\n`, ""},
		"NumberedLines":     {"", `USER:INDEX:VALUE\n`, ""},
		"NumberedVariables": {"", `ACCOUNT_INDEX_NAME=USER\nACCOUNT_INDEX_PASSWORD=VALUE\n`, ""},
		"NumberedSections":  {"", `[accountINDEX]\nname = USER\npassword = VALUE\n`, ""},
		"Commas":            {"", `USER:VALUE`, ","},
	} {
		random, state, known := rand.New(rand.NewPCG(1, 0)), State{}, map[int]string{}
		for range 20 {
			// One is always there, as a text whose entries all change looks like one that was renamed.
			users := slices.Concat(random.Perm(5)[:random.IntN(6)], []int{5})
			random.Shuffle(len(users), func(i, j int) { users[i], users[j] = users[j], users[i] })
			var entries []string
			for i, user := range users {
				fill := strings.NewReplacer("USER", fmt.Sprint("u", user), "INDEX", fmt.Sprint(i), "ROLE", []string{"reader", "admin"}[random.IntN(2)], "VALUE", "{{ randNumeric 20 }}")
				entries = append(entries, fill.Replace(layout.entry))
			}
			text := `a: "` + layout.start + strings.Join(entries, layout.separator) + `"`
			for i := range state.Values {
				state.Values[i].Version = digestOf(text) // In a chart only the values would have changed.
			}
			var data map[string]any
			data, state = render(t, state, text, nil)
			for i, value := range regexp.MustCompile(`\d{20}`).FindAllString(fmt.Sprint(data["a"]), -1) {
				if before := known[users[i]]; before != value && (before != "" || slices.Contains(slices.Collect(maps.Values(known)), value)) {
					t.Fatalf("%s: u%d has lost its value, or has another's", name, users[i])
				}
				known[users[i]] = value
			}
		}
	}
}

func TestAValueFollowsAFieldThatANewChartRenames(t *testing.T) {
	const text = `a: "[%s]\npassword={{ randNumeric 20 }}\n[cache]\npassword={{ randNumeric 20 }}"`
	before, state := render(t, State{}, fmt.Sprintf(text, "db"), nil)
	if after, _ := render(t, state, fmt.Sprintf(text, "database"), nil); strings.Replace(fmt.Sprint(after), "database", "db", 1) != fmt.Sprint(before) {
		t.Errorf("%v has become %v", before, after)
	}
}

func FuzzPositionsIn(f *testing.F) {
	f.Add("- name: a\n  b: VALUE\n[c]\nd={VALUE, user: e}")
	f.Fuzz(func(t *testing.T, text string) {
		matches := matchesIn(text, []needle{{text: "VALUE"}})
		if got := positionsIn(text, matches); len(got) != len(matches) {
			t.Errorf("got %d positions for %d values", len(got), len(matches))
		}
	})
}

func TestValuesAreReadBackFromAnyUse(t *testing.T) {
	for seed := range uint64(40) {
		text := templateOf(rand.New(rand.NewPCG(seed, 0)).Perm(14))
		live, _ := render(t, State{}, text, nil)
		recovered, state := render(t, State{}, text, live)
		again, next := render(t, state, text, nil)
		if diff := cmp.Diff(live, recovered) + cmp.Diff(live, again) + cmp.Diff(state, next); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

func TestAValueThatNoLongerFitsIsNotReadBack(t *testing.T) {
	for name, tc := range map[string]struct{ before, after string }{
		"Hash":      {`{{ htpasswd "a" "old" }}`, `{{ htpasswd "a" "new" }}`},
		"Encrypted": {`{{ encryptAES "key" "old" }}`, `{{ encryptAES "key" "new" }}`},
		"Shuffled":  {`{{ shuffle "abcdefgh" }}`, `{{ shuffle "stuvwxyz" }}`},
		"Certificate": {
			`{{ (genSelfSignedCertWithKey "a" nil (list "old") 1 (genPrivateKey "ecdsa")).Cert | b64enc }}`,
			`{{ (genSelfSignedCertWithKey "a" nil (list "new") 1 (genPrivateKey "ecdsa")).Cert | b64enc }}`,
		},
		"OtherText": {`mysql://{{ randAlpha 9 }}`, `postgres://{{ randAlpha 9 }}`},
	} {
		live, _ := render(t, State{}, "a: "+tc.before, nil)
		if same, _ := render(t, State{}, "a: "+tc.before, live); same["a"] != live["a"] {
			t.Errorf("%s: it is not read back although it fits", name)
		}
		if got, _ := render(t, State{}, "a: "+tc.after, live); got["a"] == live["a"] {
			t.Errorf("%s: it is read back", name)
		}
	}
}

func TestTheSerialGrowsOnlyWithTheValues(t *testing.T) {
	_, none := render(t, State{}, "a: b", nil)
	_, first := render(t, none, templateOf([]int{0, 1}), nil)
	_, unused := render(t, first, templateOf([]int{0}), nil)
	rotated := first
	rotated.Values = slices.Clone(first.Values[1:])
	_, second := render(t, rotated, templateOf([]int{0, 1}), nil)
	if diff := cmp.Diff([]int{0, 1, 1, 2}, []int{none.Serial, first.Serial, unused.Serial, second.Serial}); diff != "" {
		t.Error(diff)
	}
}

func TestTheLimitsKeepAStateWithinASecret(t *testing.T) {
	g := New(State{}, State{})
	g.Begin()
	var err error
	for i := 0; err == nil; i++ {
		_, err = g.Password(fmt.Sprint(strings.Repeat("n", 190), i), 100)
	}
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	state := g.State()
	state.Recordings = []Recording{{Release: "a", Lookups: map[string]json.RawMessage{"a": json.RawMessage(`"` + base64.StdEncoding.EncodeToString(noise) + `"`)}}}
	data, complete := state.Encode()
	size := 0
	for key, value := range data {
		size += len(key) + len(value)
	}
	if !strings.Contains(err.Error(), "exceed the limit") || complete || size > 1<<20 {
		t.Errorf("got the error %v, and %d bytes that are complete: %t", err, size, complete)
	}
}

func TestOverwrites(t *testing.T) {
	const rendered, perturbed = "{fixed: a, env: [{name: x, value: one}]}", "{fixed: a, env: [{name: x, value: two}]}"
	for live, want := range map[string]bool{
		"{fixed: b}": false,
		"{env: [{name: w, value: other}, {name: x, value: one}]}": false,
		"{env: [{name: w}, {name: x, value: other}]}":             true,
	} {
		var trees [3]any
		for i, text := range []string{rendered, perturbed, live} {
			if err := yaml.Unmarshal([]byte(text), &trees[i]); err != nil {
				t.Fatal(err)
			}
		}
		if got := Overwrites(trees[0], trees[1], trees[2]); got != want {
			t.Errorf("%s: got %t", live, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	data, _ := exampleState().Encode()
	f.Add(data[indexKey], data[recordingsKey], "live")
	f.Fuzz(func(t *testing.T, index, recorded []byte, live string) {
		secret := maps.Clone(data)
		secret[indexKey], secret[recordingsKey] = index, recorded
		if state, err := Decode(secret); err == nil {
			render(t, state, templateOf([]int{0, 3, 4}), map[string]any{"field3": "redis://:" + strings.Map(letterOrNothing, live)})
		}
	})
}

func letterOrNothing(r rune) rune {
	if r < '/' || r > 'Z' {
		return -1
	}
	return r
}
