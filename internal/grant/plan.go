package grant

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// A Grant binds a ClusterRole in some namespaces or, without any, in the whole cluster.
type Grant struct {
	ClusterRole      string
	Namespaces       []string
	CreateNamespaces bool
}

// A Policy says which verbs a plan may use.
type Policy struct{ Create, Update, Delete bool }

// Input is what is wanted, and what the cluster has.
type Input struct {
	Owner     ownership.Mark
	Grants    []Grant
	ShareWith []string
	// EndTokens replaces the account whatever its record says.
	EndTokens bool
	Policy    Policy

	// Objects are those that concern the owner's account.
	Objects []Object
	// Namespaces maps those that exist to whether they are being deleted.
	Namespaces map[string]bool
	Roles      sets.Set[string]
}

// A Verb is a kind of write.
type Verb string

// The verbs have the names of the management policies.
const (
	Create Verb = "Create"
	Update Verb = "Update"
	Delete Verb = "Delete"
)

// A Step is one write.
type Step struct {
	Verb   Verb
	Object Object
}

// The phases, in order.
const (
	phaseAccountNamespace = iota
	phaseAccount
	phaseRevoke
	phaseNamespaces
	phaseGrant
)

// Phase orders the steps. Those of one phase do not depend on each other.
func (s Step) Phase() int {
	switch {
	case s.Object.Kind == Namespace && s.Object.Name == AccountNamespace:
		return phaseAccountNamespace
	case s.Object.Kind == ServiceAccount:
		return phaseAccount
	case s.Verb == Delete || s.Verb == Update && len(s.Object.Subjects) == 0:
		return phaseRevoke
	case s.Object.Kind == Namespace:
		return phaseNamespaces
	}
	return phaseGrant
}

func (s Step) String() string { return strings.ToLower(string(s.Verb)) + " " + s.Object.String() }

// A Plan is what can be done now. Plan again once its steps are taken, as some must wait for others.
type Plan struct {
	Steps []Step
	// Account is the owner's account, or nil if there is none that will stay.
	Account *Object

	// Forbidden are the steps that the policy does not allow.
	Forbidden []Step
	// Foreign objects have a name that the owner needs, and Terminating ones must be gone before they can be created again.
	Foreign, Terminating            []ID
	MissingNamespaces, MissingRoles []string
	// OtherBindings are those of others that give the account a role.
	OtherBindings []ID
}

type planner struct {
	Plan

	in    Input
	live  map[ID]Object
	added sets.Set[stepKey]
}

type stepKey struct {
	verb Verb
	id   ID
}

// Next plans the writes that make the cluster match. It fails only for an account that a later release has written.
func Next(in Input) (Plan, error) {
	p := newPlanner(in)
	bindings := in.bindings()
	for _, object := range p.owned() {
		if wanted, ok := bindings[object.ID]; object.Kind != ServiceAccount && (!ok || wanted.Role != object.Role) {
			p.removeBinding(object)
		}
	}
	if err := p.planAccount(); err != nil {
		return Plan{}, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(bindings), compareIDs) {
		p.planBinding(bindings[id])
	}
	p.MissingNamespaces, p.MissingRoles = sets.List(sets.New(p.MissingNamespaces...)), sets.List(sets.New(p.MissingRoles...))
	for id, object := range p.live {
		if id.Kind != ServiceAccount && !object.ownedBy(in.Owner) && slices.Contains(object.Accounts(), AccountOf(in.Owner).Name) {
			p.OtherBindings = append(p.OtherBindings, id)
		}
	}
	slices.SortFunc(p.OtherBindings, compareIDs)
	slices.SortStableFunc(p.Steps, func(a, b Step) int { return a.Phase() - b.Phase() })
	return p.Plan, nil
}

// Removal plans a deletion. The account goes first, which ends its tokens.
func Removal(in Input) Plan {
	p := newPlanner(in)
	if account, ok := p.live[AccountOf(in.Owner)]; ok && account.ownedBy(in.Owner) && !account.Deleting {
		p.add(Delete, account)
	}
	for _, object := range p.owned() {
		if object.Kind != ServiceAccount {
			p.removeBinding(object)
		}
	}
	return p.Plan
}

func newPlanner(in Input) *planner {
	p := &planner{in: in, live: map[ID]Object{}, added: sets.New[stepKey]()}
	for _, object := range in.Objects {
		p.live[object.ID] = object
	}
	return p
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (p *planner) owned() []Object {
	objects := slices.SortedFunc(maps.Values(p.live), func(a, b Object) int { return compareIDs(a.ID, b.ID) })
	return slices.DeleteFunc(objects, func(object Object) bool { return !object.ownedBy(p.in.Owner) })
}

// add reports whether the policy allows the step.
func (p *planner) add(verb Verb, object Object) bool {
	allowed := map[Verb]bool{Create: p.in.Policy.Create, Update: p.in.Policy.Update, Delete: p.in.Policy.Delete}[verb]
	list := &p.Forbidden
	if allowed {
		list = &p.Steps
	}
	if key := (stepKey{verb, object.ID}); !p.added.Has(key) {
		p.added.Insert(key)
		*list = append(*list, Step{verb, object})
	}
	return allowed
}

func (in Input) newObject(id ID) Object {
	return Object{ID: id, Mark: in.Owner.String(), MarkID: in.Owner.ID()}
}

func (in Input) bindings() map[ID]Object {
	account, bindings := AccountOf(in.Owner), map[ID]Object{}
	for _, grant := range in.Grants {
		kind, namespaces := RoleBinding, grant.Namespaces
		if len(namespaces) == 0 {
			kind, namespaces = ClusterRoleBinding, []string{""}
		}
		for _, namespace := range namespaces {
			binding := in.newObject(ID{kind, namespace, bindingName(account, grant.ClusterRole)})
			binding.Role = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: grant.ClusterRole}
			binding.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
			bindings[binding.ID] = binding
		}
	}
	return bindings
}

// removeBinding first empties a binding that a delete would not remove at once. It grants its role until it is gone,
// and whoever administers its namespace can give it a finalizer.
func (p *planner) removeBinding(binding Object) {
	outlastsDelete := binding.HasFinalizers || !p.in.Policy.Delete
	if outlastsDelete && len(binding.Subjects) > 0 {
		emptied := binding
		emptied.Mark, emptied.MarkID, emptied.Subjects = p.in.Owner.String(), p.in.Owner.ID(), nil
		if p.add(Update, emptied) {
			return
		}
	}
	// Without the Delete policy, an empty binding is left where it is.
	if !binding.Deleting && (p.in.Policy.Delete || len(binding.Subjects) > 0) {
		p.add(Delete, binding)
	}
}

func (p *planner) planAccount() error {
	wanted, shared := p.in.newObject(AccountOf(p.in.Owner)), sets.New(p.in.ShareWith...).Delete(p.in.Owner.Namespace)
	wanted.Sharing = sharingFormat.Encode(sharing{sets.List(shared)})
	live, exists := p.live[wanted.ID]
	record, err := sharingFormat.Decode(live.Sharing)
	if version, newer := versioned.IsNewer(err); newer {
		return errors.Errorf("cannot read version %d of the annotation %s on %s; upgrade the provider", version, AnnotationSharing, live)
	}
	switch {
	case !exists:
		if p.ensureNamespace(AccountNamespace, true) {
			p.add(Create, wanted)
		}
	case !live.ownedBy(p.in.Owner):
		p.Foreign = append(p.Foreign, live.ID)
	case live.Deleting:
		p.Terminating = append(p.Terminating, live.ID)
	case p.in.EndTokens || err != nil || !shared.HasAll(record.Namespaces...):
		// Only a new account ends the tokens that a namespace may have copied. A damaged record could have hidden one.
		if !p.add(Delete, live) {
			p.Account = &live
		}
	default:
		p.Account = &live
		p.update(live, wanted)
	}
	return nil
}

func (p *planner) planBinding(wanted Object) {
	live, exists := p.live[wanted.ID]
	hasRole := p.in.Roles.Has(wanted.Role.Name)
	if !hasRole {
		p.MissingRoles = append(p.MissingRoles, wanted.Role.Name)
	}
	switch {
	case !exists:
		// Without an account of our own, the binding would give its role to whoever has that name.
		if (wanted.Namespace == "" || p.ensureNamespace(wanted.Namespace, p.mayCreate(wanted.Namespace))) && hasRole && p.Account != nil {
			p.add(Create, wanted)
		}
	case !live.ownedBy(p.in.Owner):
		p.Foreign = append(p.Foreign, live.ID)
	case slices.Contains(p.Foreign, AccountOf(p.in.Owner)):
		p.removeBinding(live)
	case live.Role != wanted.Role:
		p.Terminating = append(p.Terminating, live.ID)
	case slices.Contains(p.Terminating, AccountOf(p.in.Owner)):
		// The API server accepts the tokens of an account with a finalizer for another minute.
		wanted.Subjects = nil
		p.update(live, wanted)
	default:
		p.update(live, wanted)
	}
}

func (p *planner) update(live, wanted Object) {
	if live.Mark != wanted.Mark || live.MarkID != wanted.MarkID || live.Kind == ServiceAccount && live.Sharing != wanted.Sharing || !slices.Equal(live.Subjects, wanted.Subjects) {
		wanted.UID, wanted.ResourceVersion = live.UID, live.ResourceVersion
		p.add(Update, wanted)
	}
}

func (p *planner) mayCreate(namespace string) bool {
	return slices.ContainsFunc(p.in.Grants, func(g Grant) bool { return g.CreateNamespaces && slices.Contains(g.Namespaces, namespace) })
}

// ensureNamespace reports whether objects can be created in a namespace once the steps so far are taken.
func (p *planner) ensureNamespace(name string, create bool) bool {
	switch terminating, exists := p.in.Namespaces[name]; {
	case exists && !terminating:
		return true
	case !exists && create:
		return p.add(Create, Object{ID: ID{Kind: Namespace, Name: name}})
	}
	p.MissingNamespaces = append(p.MissingNamespaces, name)
	return false
}
