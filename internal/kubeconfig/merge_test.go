package kubeconfig

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Few names, so that they collide often; some need quotes in YAML.
var names = []string{"default", "prod", "prod-base", "prod-base-2", "a-b", "no", "1e3", "admin@prod"}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) extensions() string {
	return g.pick("", `, extensions: [{name: x, extension: {big: 9007199254740993, "on": "yes", list: [1, null]}}]`)
}

func (g generator) cluster() string {
	return fmt.Sprintf("{server: 'https://s%d.example'%s%s%s}", g.Uint32(),
		g.pick("", ", insecure-skip-tls-verify: true", ", certificate-authority-data: "+base64Of(fmt.Sprint("ca", g.Uint32()))),
		g.pick("", ", tls-server-name: api, proxy-url: 'socks5://proxy:1080', disable-compression: true"), g.extensions())
}

func (g generator) user() string {
	secret := fmt.Sprint("secret", g.Uint64())
	return fmt.Sprintf("{%s%s%s}", g.pick(
		"token: "+secret,
		"username: me, password: "+secret,
		"client-certificate-data: eA==, client-key-data: "+base64Of(secret),
		"exec: {apiVersion: client.authentication.k8s.io/v1, command: login, args: ["+secret+"], interactiveMode: Never}",
	), g.pick("", ", as: bob, as-uid: '7', as-groups: [a, b], as-user-extra: {k: [v]}"), g.extensions())
}

// file returns a kubeconfig in which every context resolves.
func (g generator) file() []byte {
	var clusters, users, contexts []string
	var used []string
	for _, i := range g.Perm(len(names))[:1+g.IntN(5)] {
		used = append(used, "'"+names[i]+"'")
	}
	for _, name := range used {
		clusters = append(clusters, fmt.Sprintf("{name: %s, cluster: %s}", name, g.cluster()))
		users = append(users, fmt.Sprintf("{name: %s, user: %s}", name, g.user()))
		contexts = append(contexts, fmt.Sprintf("{name: %s, context: {cluster: %s, user: %s%s%s}}",
			name, g.pick(used...), g.pick(used...), g.pick("", ", namespace: apps"), g.extensions()))
	}
	return fmt.Appendf(nil, "{apiVersion: v1, kind: Config, current-context: %s, clusters: [%s], users: [%s], contexts: [%s], preferences: {colors: true}%s}",
		g.pick(used...), strings.Join(clusters, ","), strings.Join(users, ","), strings.Join(contexts, ","), g.extensions())
}

// scenario is a random merge, with its inputs as client-go's own loader reads them.
type scenario struct {
	base       *File
	entries    []Entry
	baseRead   *api.Config
	sourceRead map[string]*api.Config
	merged     *File
	mergedRead *api.Config
}

func forRandomMerges(t *testing.T, check func(*testing.T, generator, scenario)) {
	t.Helper()
	for seed := range uint64(60) {
		g := generator{rand.New(rand.NewPCG(seed, 4))} //nolint:gosec // Seeded, so that failures repeat.
		data := g.file()
		s := scenario{base: must(Parse(data)), baseRead: must(clientcmd.Load(data)), sourceRead: map[string]*api.Config{}}
		for _, i := range g.Perm(len(names))[:g.IntN(6)] {
			data := g.file()
			s.sourceRead[names[i]] = must(clientcmd.Load(data))
			s.entries = append(s.entries, Entry{
				Name: names[i], Config: must(Load(data, Options{AllowExec: true})),
				Namespace: g.pick("", "chosen"), BaseUser: g.pick("", "", g.pick(sortedKeys(s.base.users)...)),
			})
		}
		s.merged = must(Merge(s.base, s.entries))
		s.mergedRead = must(clientcmd.Load(s.merged.Bytes()))
		if check(t, g, s); t.Failed() {
			t.Fatalf("seed %d gave:\n%s", seed, s.merged.Bytes())
		}
	}
}

// resolved is what kubectl would use for a context, without the names.
type resolved struct {
	Context api.Context
	Cluster *api.Cluster
	User    *api.AuthInfo
}

func resolve(config *api.Config, name string) resolved {
	context := *config.Contexts[name]
	r := resolved{Cluster: config.Clusters[context.Cluster], User: config.AuthInfos[context.AuthInfo]}
	context.Cluster, context.AuthInfo = "", ""
	r.Context = context
	return r
}

var sameEntries = cmp.Options{cmpopts.EquateEmpty()}

func TestEachSourceArrivesWholeUnderItsName(t *testing.T) {
	forRandomMerges(t, func(t *testing.T, _ generator, s scenario) {
		for _, e := range s.entries {
			source := s.sourceRead[e.Name]
			want := resolve(source, source.CurrentContext)
			if e.Namespace != "" {
				want.Context.Namespace = e.Namespace
			}
			if e.BaseUser != "" {
				want.User = s.baseRead.AuthInfos[e.BaseUser]
			}
			if diff := cmp.Diff(want, resolve(s.mergedRead, e.Name), sameEntries); diff != "" {
				t.Errorf("source %s (-want +got):\n%s", e.Name, diff)
			}
			if c := s.mergedRead.Contexts[e.Name]; c.Cluster != e.Name || (e.BaseUser == "" && c.AuthInfo != e.Name) {
				t.Errorf("source %s has cluster %s and user %s", e.Name, c.Cluster, c.AuthInfo)
			}
		}
	})
}

func TestACredentialIsNotCopiedWhenTheBaseHasTheUser(t *testing.T) {
	forRandomMerges(t, func(t *testing.T, _ generator, s scenario) {
		for _, e := range s.entries {
			for name, user := range s.merged.users {
				if e.BaseUser != "" && cmp.Equal(user, e.Config.user) {
					t.Errorf("the credential of %s is in user %s", e.Name, name)
				}
			}
		}
	})
}

func TestTheBaseIsNeitherRedirectedNorBroken(t *testing.T) {
	forRandomMerges(t, func(t *testing.T, _ generator, s scenario) {
		for name := range s.baseRead.Contexts {
			if s.sourceRead[name] != nil {
				continue
			}
			want := []any{resolve(s.baseRead, name), s.baseRead.Clusters[name], s.baseRead.AuthInfos[name]}
			got := []any{resolve(s.mergedRead, name), s.mergedRead.Clusters[name], s.mergedRead.AuthInfos[name]}
			if diff := cmp.Diff(want, got, sameEntries); diff != "" {
				t.Errorf("the base's %s (-want +got):\n%s", name, diff)
			}
		}
		if diff := cmp.Diff(s.baseRead, s.mergedRead, sameEntries, cmpopts.IgnoreFields(api.Config{}, "Clusters", "AuthInfos", "Contexts")); diff != "" {
			t.Errorf("the rest of the base (-want +got):\n%s", diff)
		}
	})
}

func TestABaseContextWithoutItsUserSendsNoSourcesCredentialElsewhere(t *testing.T) {
	base := must(Parse([]byte(`
clusters: [{name: lab, cluster: {server: "https://lab.example"}}, {name: old, cluster: {server: "https://old.example"}}]
users: [{name: prod-base, user: {token: other}}]
contexts:
- {name: elsewhere, context: {cluster: lab, user: prod}}
- {name: crossed, context: {cluster: prod, user: old}}
- {name: moved, context: {cluster: old, user: old}}
- {name: alias, context: {cluster: prod, user: prod, namespace: apps}}`)))
	entries := []Entry{*sized("prod", 5), *sized("old", 6)}
	merged := must(Merge(base, entries)).Bytes()
	read := must(clientcmd.Load(merged))
	for context, want := range map[string]*api.AuthInfo{"elsewhere": nil, "crossed": nil, "moved": nil, "alias": read.AuthInfos["prod"]} {
		if got := resolve(read, context).User; got != want {
			t.Errorf("context %s has the user %s", context, read.Contexts[context].AuthInfo)
		}
	}
	published, _ := must(Parse(merged)).Split(map[string]string{"prod": "", "old": ""})
	if diff := cmp.Diff(string(merged), string(must(Merge(published, entries)).Bytes())); diff != "" {
		t.Errorf("(-published +merged again):\n%s", diff)
	}
}

func TestEqualInputGivesEqualBytesInAnyOrder(t *testing.T) {
	forRandomMerges(t, func(t *testing.T, g generator, s scenario) {
		g.Shuffle(len(s.entries), func(i, j int) { s.entries[i], s.entries[j] = s.entries[j], s.entries[i] })
		if !bytes.Equal(s.merged.Bytes(), must(Merge(s.base, s.entries)).Bytes()) {
			t.Error("another order gave other bytes")
		}
	})
}

func TestAPublishedResultCanBeMergedAgainWithoutItsInputs(t *testing.T) {
	forRandomMerges(t, func(t *testing.T, _ generator, s scenario) {
		baseUsers := map[string]string{}
		for _, e := range s.entries {
			baseUsers[e.Name] = e.BaseUser
		}
		base, byName := must(Parse(s.merged.Bytes())).Split(baseUsers)
		var entries []Entry
		for _, e := range s.entries {
			entries = append(entries, byName[e.Name])
		}
		if diff := cmp.Diff(string(s.merged.Bytes()), string(must(Merge(base, entries)).Bytes())); diff != "" {
			t.Errorf("(-published +merged again):\n%s", diff)
		}
	})
}

func TestACacheChangesNoResult(t *testing.T) {
	var cache Cache
	forRandomMerges(t, func(t *testing.T, _ generator, s scenario) {
		for _, f := range []*File{s.merged, s.merged, s.merged.WithCurrentContext(), s.base} {
			want := f.Bytes()
			if !bytes.Equal(must(cache.Parse(want)).Bytes(), want) || !bytes.Equal(cache.Bytes(f), want) {
				t.Error("the cache gave another file")
			}
		}
	})
}

func TestTwoEntriesOfOneNameAreAnError(t *testing.T) {
	if _, err := Merge(&File{}, []Entry{*sized("a", 1), *sized("a", 2)}); err == nil {
		t.Error("one entry silently replaced the other")
	}
}

// sized returns an entry whose token has the given length.
func sized(name string, tokenLength int) *Entry {
	return &Entry{Name: name, Config: must(Load([]byte(edited(canary, strings.Repeat("x", tokenLength))), Options{}))}
}

func withBaseUser(name, user string) *Entry {
	e := sized(name, 1)
	e.BaseUser = user
	return e
}

func TestFitRejectsOnlyWhatCannotBeMerged(t *testing.T) {
	baseWith := func(user string, tokenLength int) *File {
		return must(Parse(fmt.Appendf(nil, "users: [{name: %s, user: {token: %s}}]", user, strings.Repeat("b", tokenLength))))
	}
	type outcome struct {
		Tokens   map[string]int
		Rejected []string
		BaseKept bool
	}
	cases := map[string]struct {
		base  *File
		slots []Slot
		want  outcome
	}{
		"a new entry that overflows, between a rotation and a small one": {
			slots: []Slot{{Desired: sized("big", 5000)}, {sized("a", 3000), sized("a", 3500)}, {Desired: sized("small", 1)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "a": 3500, "small": 1}, Rejected: []string{"big"}},
		},
		"a rotation may use the room that new entries may not": {
			slots: []Slot{{sized("a", 7000), sized("a", 9000)}, {Desired: sized("b", 1)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "a": 9000}, Rejected: []string{"b"}},
		},
		"a rotation that overflows": {
			slots: []Slot{{sized("a", 1), sized("a", 20000)}, {sized("b", 1), sized("b", 2)}, {Published: sized("c", 3)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "a": 1, "b": 2, "c": 3}, Rejected: []string{"a"}},
		},
		"a base that overflows": {
			base:  baseWith("oidc", 20000),
			slots: []Slot{{sized("a", 1), sized("a", 2)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "a": 2}, BaseKept: true},
		},
		"a base that drops a user in use": {
			base:  baseWith("sso", 2),
			slots: []Slot{{withBaseUser("a", "oidc"), withBaseUser("a", "oidc")}, {sized("b", 1), sized("b", 2)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "b": 2}, BaseKept: true},
		},
		"a user renamed in base and source at once": {
			base:  baseWith("sso", 2),
			slots: []Slot{{withBaseUser("a", "oidc"), withBaseUser("a", "sso")}},
			want:  outcome{Tokens: map[string]int{"sso": 2}},
		},
		"a new entry with an unknown user": {
			slots: []Slot{{Desired: withBaseUser("a", "nope")}, {Desired: sized("b", 1)}},
			want:  outcome{Tokens: map[string]int{"oidc": 1, "b": 1}, Rejected: []string{"a"}},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if tc.base == nil {
				tc.base = baseWith("oidc", 1)
			}
			fitted := must(new(Cache).Fit(baseWith("oidc", 1), tc.base, tc.slots, Limits{NewEntries: 8000, Total: 10000}))
			got := outcome{Tokens: map[string]int{}, Rejected: sortedKeys(fitted.Rejected), BaseKept: fitted.BaseError != nil}
			for name, user := range fitted.File.users {
				got.Tokens[name] = len(user.Token)
			}
			if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestFitNeverOverflowsOrDropsAPublishedEntry(t *testing.T) {
	g, limits := rand.New(rand.NewPCG(1, 4)), Limits{NewEntries: 8000, Total: 10000} //nolint:gosec // Seeded, so that failures repeat.
	published := map[string]*Entry{}
	for step := range 100 {
		var slots []Slot
		removed := names[g.IntN(len(names))]
		for _, name := range slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == removed }) {
			slots = append(slots, Slot{Published: published[name], Desired: sized(name, 1+g.IntN(4000))})
		}
		fitted := must(new(Cache).Fit(&File{}, &File{}, slots, limits))
		if size := len(fitted.File.Bytes()); size > limits.Total {
			t.Fatalf("step %d: %d bytes", step, size)
		}
		for name := range published {
			if fitted.File.HasContext(name) == (name == removed) {
				t.Fatalf("step %d: %s should have left and no other, but %s is wrong", step, removed, name)
			}
		}
		clear(published)
		for _, e := range fitted.Entries {
			published[e.Name] = &e
		}
	}
}
