package mask

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

func parse(t *testing.T, text string) jsontree.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	object, err := jsontree.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func knowing(secrets ...string) *Masker {
	m := &Masker{Secrets: &redact.Set{}}
	m.Secrets.Add(secrets...)
	return m
}

func TestOnlyTheIdentityOfAnObjectIsPublic(t *testing.T) {
	for rendered, want := range map[string]string{
		"{s3cret: a, metadata: {s3cret: b}}":                            "{'[redacted]': a, metadata: {'[redacted]': b}}",
		"{apiVersion: s3cret}":                                          "{apiVersion: '[redacted]'}",
		"{apiVersion: v1beta1, kind: s3cret, metadata: {name: s3cret}}": "{apiVersion: v1beta1, kind: s3cret, metadata: {name: s3cret}}",
	} {
		if diff := cmp.Diff(parse(t, want), knowing("s3cret", "v1beta1", "metadata").Rendered(parse(t, rendered))); diff != "" {
			t.Errorf("%s: %s", rendered, diff)
		}
	}
}

func TestLiveSide(t *testing.T) {
	for name, tc := range map[string]struct {
		before, render, want string
		hideUnknown          bool
	}{
		"PublicValueShows":  {before: "a: old", render: "a: new", want: "a: old"},
		"KnownSecret":       {before: "a: x s3cret", render: "b: c", want: "a: x [redacted]"},
		"RotatedSecret":     {before: "a: x former", render: "a: x s3cret", want: "a: '[redacted] (before)'"},
		"RotatedNumber":     {before: "a: 1234", render: "a: s3cret", want: "a: '[redacted] (before)'"},
		"OtherShape":        {before: "a: {b: former}", render: "a: s3cret", want: "a: {b: '[redacted]'}"},
		"RotatedKey":        {before: "a: {former: b}", render: "a: {s3cret: b}", want: "a: {'[redacted]': b}"},
		"ShiftedArgument":   {before: "a: [-v, former]", render: "a: [s3cret, -v]", want: "a: [-v, '[redacted] (before)']"},
		"NamedItems":        {before: "a: [{name: p, v: former}, {name: q, v: old}]", render: "a: [{name: q, v: new}, {name: p, v: s3cret}]", want: "a: [{name: p, v: '[redacted] (before)'}, {name: q, v: old}]"},
		"UnknownRender":     {before: "{a: former, b: c, metadata: {name: web}}", render: "b: c", hideUnknown: true, want: "{a: '[redacted]', b: c, metadata: {name: web}}"},
		"SecretData":        {before: "{apiVersion: v1, kind: Secret, data: {a: YQ==, b: Yg==}}", render: "data: {a: YQ==, b: Yw==}", want: "{apiVersion: v1, kind: Secret, data: {a: '[redacted]', b: '[redacted] (before)'}}"},
		"SecretAnnotations": {before: "{apiVersion: v1, kind: Secret, metadata: {annotations: {a: b}}}", render: "{}", want: "{apiVersion: v1, kind: Secret, metadata: {annotations: {a: '[redacted]'}}}"},
	} {
		render := parse(t, tc.render)
		got, _ := knowing("s3cret").Change(Change{Before: parse(t, tc.before), After: render, Renders: []jsontree.Object{render}, HideUnknown: tc.hideUnknown})
		if diff := cmp.Diff(parse(t, tc.want), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// randomTree gives the same shape for the same seed. With shuffle, its lists are in another order.
func randomTree(random *rand.Rand, secret string, shuffle *rand.Rand, depth int) any {
	switch kind := random.IntN(6); {
	case depth < 4 && kind < 2:
		fields := jsontree.Object{}
		for range 1 + random.IntN(3) {
			fields[[]string{"name", "a", "b"}[random.IntN(3)]] = randomTree(random, secret, shuffle, depth+1)
		}
		return fields
	case depth < 4 && kind == 2:
		items := make([]any, 1+random.IntN(3))
		for i := range items {
			items[i] = randomTree(random, secret, shuffle, depth+1)
		}
		if shuffle != nil {
			shuffle.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		}
		return items
	case kind == 3:
		return []string{secret, "--password=" + secret, "a: b\nc: " + secret + "\n"}[random.IntN(3)]
	}
	return fmt.Sprint("public-", random.IntN(3))
}

func TestARotationShowsWithoutEitherSecret(t *testing.T) {
	const former, current = "former-Zq7", "current-Xk9"
	for seed := range uint64(2000) {
		tree := func(secret string, shuffle *rand.Rand) jsontree.Object {
			return jsontree.Object{"spec": randomTree(rand.New(rand.NewPCG(seed, 1)), secret, shuffle, 0)}
		}
		live, render := tree(former, rand.New(rand.NewPCG(seed, 2))), tree(current, nil)
		before, after := knowing(current).Change(Change{Before: live, After: render, Renders: []jsontree.Object{render}})
		shown, err := json.Marshal([]any{before, after})
		if err != nil || strings.Contains(string(shown), former) || strings.Contains(string(shown), current) {
			t.Fatalf("seed %d: %s, %v", seed, shown, err)
		}
		if reflect.DeepEqual(live, render) != reflect.DeepEqual(before, after) || !reflect.DeepEqual(render, tree(current, nil)) {
			t.Fatalf("seed %d: masking hides or makes a change, or changes its argument: %s", seed, shown)
		}
	}
}
