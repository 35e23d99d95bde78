package grant

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var owner = ownership.Mark{ControlPlane: "default", Kind: "ClusterAccess", Namespace: "platform", Name: "shop"}

// A model is a cluster that takes a plan's steps.
type model struct {
	t       *testing.T
	in      Input
	objects map[ID]Object
	uids    int
}

func newModel(t *testing.T) *model {
	return &model{t: t, objects: map[ID]Object{}, in: Input{
		Owner: owner, Policy: Policy{true, true, true}, Namespaces: map[string]bool{}, Roles: sets.New("admin", "edit", "view"),
	}}
}

func (m *model) take(step Step) {
	object := step.Object
	live, exists := m.objects[object.ID]
	switch {
	case object.Kind == Namespace && step.Verb == Create:
		m.in.Namespaces[object.Name] = false
	case exists == (step.Verb == Create) || exists && (!live.ownedBy(owner) || live.UID != object.UID) || step.Verb == Update && live.Role != object.Role:
		m.t.Fatalf("The plan wants to %s, and the cluster has %+v", step, live)
	case step.Verb == Create:
		m.uids++
		object.UID = fmt.Sprint(m.uids)
		m.objects[object.ID] = object
	case step.Verb == Update:
		object.Deleting, object.HasFinalizers = live.Deleting, live.HasFinalizers
		m.objects[object.ID] = object
	case live.HasFinalizers:
		live.Deleting = true
		m.objects[object.ID] = live
	default:
		delete(m.objects, object.ID)
	}
}

func (m *model) converge(next func(Input) (Plan, error)) Plan {
	for range 5 {
		m.in.Objects = slices.Collect(maps.Values(m.objects))
		plan, err := next(m.in)
		if err != nil {
			m.t.Fatal(err)
		}
		if len(plan.Steps) == 0 {
			return plan
		}
		for _, step := range plan.Steps {
			m.take(step)
		}
	}
	m.t.Fatalf("There is no end of steps for %+v", m.in)
	return Plan{}
}

// rights returns <namespace>/<role> for each of the owner's bindings that has a subject.
func (m *model) rights() sets.Set[string] {
	rights := sets.New[string]()
	for _, object := range m.objects {
		if object.ownedBy(owner) && len(object.Subjects) > 0 {
			rights.Insert(object.Namespace + "/" + object.Role.Name)
		}
	}
	return rights
}

func (m *model) tamper(random *rand.Rand) {
	for _, id := range slices.SortedFunc(maps.Keys(m.objects), compareIDs) {
		object := m.objects[id]
		switch choice := random.IntN(16); {
		case choice == 0:
			delete(m.objects, id)
			continue
		case choice == 1:
			object.Mark = ""
		case id.Kind == ServiceAccount:
		case choice == 2:
			object.Mark, object.MarkID = "v1:another", ""
		case choice == 3:
			object.HasFinalizers = true
		case choice == 4:
			object.Role.Name = "cluster-admin"
		case choice == 5:
			object.Subjects = []rbacv1.Subject{{Kind: "Group", Name: "everyone"}}
		}
		m.objects[id] = object
	}
}

func TestNoRightOutlastsItsGrantAndNoTokenItsSharing(t *testing.T) {
	for seed := range uint64(300) {
		random, m := rand.New(rand.NewPCG(seed, 1)), newModel(t)
		some := func(items ...string) []string {
			return slices.DeleteFunc(items, func(string) bool { return random.IntN(2) == 0 })
		}
		// holders are the namespaces that have been able to read a token of each account.
		holders := map[string]sets.Set[string]{}
		for range 8 {
			m.in.Grants, m.in.ShareWith, m.in.Policy.Delete = nil, some("a", "b"), random.IntN(4) > 0
			wanted := sets.New[string]()
			for _, role := range some("admin", "edit", "view", "view") {
				grant := Grant{ClusterRole: role, Namespaces: some("x", "y"), CreateNamespaces: true}
				m.in.Grants = append(m.in.Grants, grant)
				for _, namespace := range grant.Namespaces {
					wanted.Insert(namespace + "/" + role)
				}
				if len(grant.Namespaces) == 0 {
					wanted.Insert("/" + role)
				}
			}
			m.tamper(random)
			plan := m.converge(Next)
			blocked := len(plan.Foreign)+len(plan.Terminating)+len(plan.Forbidden) > 0
			if rights := m.rights(); !wanted.IsSuperset(rights) || !blocked && !rights.Equal(wanted) {
				t.Fatalf("Seed %d: the account has %v, want %v", seed, sets.List(rights), sets.List(wanted))
			}
			uid := plan.Account.UID
			holders[uid] = holders[uid].Union(sets.New(plan.Account.SharedWith()...))
			if left := holders[uid].Difference(sets.New(m.in.ShareWith...)); len(left) > 0 && len(plan.Forbidden) == 0 {
				t.Fatalf("Seed %d: the tokens of %v still work", seed, sets.List(left))
			}
		}
		m.in.Policy.Delete = true
		m.converge(func(in Input) (Plan, error) { return Removal(in), nil })
		if _, left := m.objects[AccountOf(owner)]; left || len(m.rights()) > 0 {
			t.Fatalf("Seed %d: a deletion has left %+v", seed, m.objects)
		}
	}
}

func TestAnAccountThatIsNotOursGetsNoRights(t *testing.T) {
	m := newModel(t)
	m.in.Grants = []Grant{{ClusterRole: "view"}}
	m.converge(Next)
	m.objects[AccountOf(owner)] = Object{ID: AccountOf(owner), UID: "theirs"}
	if plan := m.converge(Next); len(m.rights()) > 0 || plan.Account != nil || !slices.Equal(plan.Foreign, []ID{AccountOf(owner)}) {
		t.Errorf("Got %+v, with the rights %v", plan, m.rights())
	}
}

func TestARecordOfSharingThatCannotBeRead(t *testing.T) {
	for record, want := range map[string]string{"": "delete ServiceAccount", "{": "delete ServiceAccount", `{"v":2}`: "upgrade the provider"} {
		account := Input{Owner: owner}.newObject(AccountOf(owner))
		account.Sharing = record
		plan, err := Next(Input{Owner: owner, Policy: Policy{true, true, true}, Objects: []Object{account}})
		if got := fmt.Sprint(plan.Steps, err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s", record, got)
		}
	}
}

func TestEveryOwnerHasAValidAccountOfItsOwn(t *testing.T) {
	seen := sets.New[ID]()
	for _, name := range [][2]string{{"a-b", "c"}, {"a", "b-c"}, {"a", "b.c"}, {strings.Repeat("n", 39), "x"}, {strings.Repeat("n", 63), strings.Repeat("m", 253)}} {
		account := AccountOf(ownership.Mark{Namespace: name[0], Name: name[1]})
		if problems := validation.IsDNS1123Label(account.Name); len(problems) > 0 || seen.Has(account) {
			t.Errorf("%s is taken, or: %v", account, problems)
		}
		seen.Insert(account)
	}
}

// A changed name or record would replace the account of every ClusterAccess, and end its tokens.
func TestGoldenObjects(t *testing.T) {
	m := newModel(t)
	m.in.Grants, m.in.ShareWith = []Grant{{ClusterRole: "admin", Namespaces: []string{"shop"}, CreateNamespaces: true}, {ClusterRole: "view"}}, []string{"team-b", "team-a"}
	m.converge(Next)
	var written strings.Builder
	for _, id := range slices.SortedFunc(maps.Keys(m.objects), compareIDs) {
		object := m.objects[id]
		object.UID = ""
		fmt.Fprintf(&written, "%s\n", object.Manifest())
		decoded, err := Decode(id.Kind, object.Manifest())
		decoded.Namespace = id.Namespace
		if diff := cmp.Diff(object, decoded); diff != "" || err != nil {
			t.Errorf("%v (-written +decoded):\n%s", err, diff)
		}
	}
	goldentest.Check(t, "objects.v1.jsonl", written.String())
}

func TestTokensEndBeforeAnythingElseIsWritten(t *testing.T) {
	m := newModel(t)
	m.in.Grants, m.in.ShareWith = []Grant{{ClusterRole: "admin"}, {ClusterRole: "view"}}, []string{"team"}
	account := *m.converge(Next).Account
	account.HasFinalizers = true
	m.objects[account.ID] = account
	m.in.Grants, m.in.ShareWith = m.in.Grants[1:], nil
	if plan, err := Next(m.in); err != nil || len(plan.Steps) != 2 || plan.Steps[0].String() != "delete "+account.String() {
		t.Errorf("Got %v, %v", plan.Steps, err)
	}
	if m.converge(Next); len(m.rights()) > 0 {
		t.Errorf("An account that a finalizer keeps has %v", m.rights())
	}
}

func TestWhichRulesMintTokens(t *testing.T) {
	for rule, want := range map[[3]string]bool{
		{"create", "", "serviceaccounts/token"}: true, {"create", "apps", "deployments"}: true, {"*", "*", "*"}: true,
		{"get", "", "secrets"}: false, {"create", "", "configmaps"}: false, {"create", "example.org", "*"}: false,
	} {
		if MintsTokens([]rbacv1.PolicyRule{{Verbs: rule[:1], APIGroups: rule[1:2], Resources: rule[2:]}}) != want {
			t.Errorf("%q: want %v", rule, want)
		}
	}
}
