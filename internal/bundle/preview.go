package bundle

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Previewer reads whole objects and dry-runs writes.
type Previewer interface {
	Content(ctx context.Context, live *apply.Live) (jsontree.Object, error)
	CheckCreate(ctx context.Context, o apply.Object) (checked bool, err error)
	PreviewUpdate(ctx context.Context, o apply.Object, live *apply.Live, own bool) (apply.Preview, error)
	CheckReplace(ctx context.Context, o apply.Object, live *apply.Live, allowDataLoss bool) error
	VisitContents(ctx context.Context, parent inventory.ID, visit func(inventory.ID)) error
}

// An Action is what a reconcile would do with an object. Each has the name that users see.
type Action string

// The actions.
const (
	ActionCreate   Action = "Create"
	ActionUpdate   Action = "Update"
	ActionTakeOver Action = "TakeOver"
	ActionRecreate Action = "Recreate"
	ActionPrune    Action = "Prune"
	// ActionKeep is for an object that leaves the bundle and stays on the cluster.
	ActionKeep    Action = "Keep"
	ActionRunHook Action = "RunHook"
)

// An ObjectPreview is what a reconcile would do with one object. Only its Message is redacted.
type ObjectPreview struct {
	ID     inventory.ID
	Action Action
	// Held means that the action would wait for a user, and Failed that it would be refused. Message says why.
	Held, Failed bool
	Message      string
	// OwnedBy is the owner mark of another bundle, if the action fails because that has the object.
	OwnedBy string
	// Unchanged means that the object has left the render and needs no write, as when pruning is off.
	Unchanged bool
	Order     Order

	// Before is nil for a new object, and After for one that is pruned. Both are nil if there is no content to show.
	Before, After jsontree.Object
	// Rendered is the object as the render has it, or nil. FromChart means that a chart gives it.
	Rendered  jsontree.Object
	FromChart bool
	// Ignored holds the paths of ignoreFields that apply to it.
	Ignored []string
	// Written means that a bundle has applied the live object, and WrittenByOthers that it was not this one alone.
	Written, WrittenByOthers bool
	// renderDigest is that of the render which this bundle last applied.
	renderDigest uint64
}

func (v *ObjectPreview) noteWriters(live *apply.Live, owner apply.Owner) {
	if live != nil {
		v.WrittenByOthers = live.Released || slices.ContainsFunc(live.Managers, func(m apply.Manager) bool { return m.Name != owner.Manager })
		v.Written = v.WrittenByOthers || live.OwnerMark != "" || len(live.Managers) > 0
	}
}

const notChecked = "the cluster has not checked it, as "

// errNotSettled is for a diff that has to be repeated with a new Engine.
var errNotSettled = Error{ReasonConnecting, errors.New("waiting for the cluster to list the bundle's objects")}

// Preview returns what Diff and Sync would do, had they the time for every wave. It sends only reads and dry runs,
// whatever Spec.Allow says. After an Error with ReasonConnecting, try again with a new Engine and the same Cache.
func Preview(ctx context.Context, c Config, desired *Desired, optional source.Optional) ([]ObjectPreview, error) {
	e, err := diffReadOnly(ctx, c, desired, optional)
	if err != nil {
		return nil, err
	}
	p := &previewer{Engine: e, allow: c.Spec.Allow, changing: map[inventory.ID]action{}}
	pruned, err := p.previewPrune(ctx)
	if err != nil {
		return nil, err
	}
	changed := slices.DeleteFunc(slices.Clone(e.objects), func(o *object) bool { return o.action == inSync && o.problem == nil })
	for _, o := range changed {
		p.changing[o.ID] = o.action
	}
	previews := p.previewNamespace(ctx)
	written := make(map[*object]*ObjectPreview, len(changed))
	for _, o := range changed {
		written[o] = &ObjectPreview{}
	}
	forEachObject(ctx, changed, func(context.Context) bool { return true }, func(o *object) { *written[o] = p.previewObject(ctx, o) })
	p.previewMakeWay(ctx, written, pruned)
	for _, o := range changed {
		if v := written[o]; v.Action != ActionUpdate || v.Failed || v.Before == nil || !reflect.DeepEqual(v.Before, v.After) {
			previews = append(previews, *v)
		}
	}
	records, err := p.previewRetirements(ctx)
	return slices.Concat(previews, p.previewHooks(ctx), records, pruned), err
}

// diffReadOnly runs Diff with no permission and no time slice.
func diffReadOnly(ctx context.Context, c Config, desired *Desired, optional source.Optional) (*Engine, error) {
	e := newReadOnly(c)
	if err := e.Diff(ctx, desired, optional); err != nil {
		return nil, err
	}
	if e.orphans.problem() != nil || slices.ContainsFunc(e.objects, func(o *object) bool { return o.problem.isConnecting() }) {
		return nil, errNotSettled
	}
	return e, nil
}

func newReadOnly(c Config) *Engine {
	const noLimit = 24 * time.Hour
	c.Spec.Allow, c.Spec.Hold, c.Store = Permissions{}, nil, nil
	e := New(c)
	e.budget.diffDeadline = e.config.Now().Add(noLimit)
	return e
}

func (p *problem) isConnecting() bool { return p != nil && p.reason == ReasonConnecting }

// A previewer describes the decisions of a read-only Engine.
type previewer struct {
	*Engine

	// allow is what the bundle itself may do.
	allow Permissions
	// changing holds the objects that would be written, some of which others need.
	changing map[inventory.ID]action
}

// previewNamespace returns the namespace that CreateNamespace would create, if any.
func (p *previewer) previewNamespace(ctx context.Context) []ObjectPreview {
	id := namespaceID(cmp.Or(p.config.Spec.Namespace, defaultNamespace))
	if !p.config.Spec.CreateNamespace || !p.allow.Create || slices.ContainsFunc(p.objects, func(o *object) bool { return o.ID == id }) {
		return nil
	}
	kind := p.config.Target.Cluster.Kind(ctx, corev1.SchemeGroupVersion.WithKind(id.Kind), false)
	if kind.Err != nil {
		return nil
	}
	if live, err := kind.Reader.Get(ctx, id); live != nil || err != nil {
		return nil
	}
	p.changing[id] = create
	return []ObjectPreview{{ID: id, Action: ActionCreate, Message: "createNamespace asks for it"}}
}

func namespaceID(name string) inventory.ID { return inventory.ID{Kind: "Namespace", Name: name} }

func (p *previewer) previewObject(ctx context.Context, o *object) ObjectPreview {
	actions := map[action]Action{inSync: ActionUpdate, create: ActionCreate, update: ActionUpdate, takeOver: ActionTakeOver}
	v := ObjectPreview{
		ID: o.ID, Action: actions[o.action], FromChart: o.manifest.Release != 0 && !apply.IsCRD(o.ID),
		Ignored: o.Ignore, Order: p.orderOf(o), renderDigest: o.entry.RenderDigest,
	}
	v.noteWriters(o.live, p.config.Owner)
	defer o.unload()
	err := o.load()
	if err == nil {
		v.Rendered, err = o.Rendered()
	}
	switch {
	case err != nil:
	case errors.Is(o.kind.Err, remote.ErrNotServed):
		v.After = v.Rendered
		v.Message, v.Order.LacksPrerequisite = p.whyUnchecked(o, o.kind.Err)
	case o.live != nil && o.live.Terminating:
		v.After, v.Message = v.Rendered, o.problem.message
	case o.problem != nil && o.problem.reason != ReasonHeldByPolicy:
		if v.Failed, v.Message = true, o.problem.message; o.problem.isOwnerConflict() && o.live != nil {
			v.OwnedBy = o.live.OwnerMark
		}
	case o.action == create:
		err = p.previewCreate(ctx, o, &v)
	default:
		err = p.previewUpdate(ctx, o, &v)
	}
	if err != nil {
		if v.Message, v.Order.LacksPrerequisite = p.whyUnchecked(o, err); v.Message == "" {
			refused := p.messages.applyProblem(o, err)
			if v.Failed, v.Message = true, refused.message; refused.reason == ReasonApplyFailed {
				o.refusal = err
			}
		}
	}
	if lacking := o.missingPermission(p.allow); lacking != nil && !v.Failed {
		v.Held, v.Message = true, lacking.message
	}
	p.messages.name(o.ID)
	v.Message = p.messages.shorten(v.Message, 2*maxDetailBytes)
	return v
}

const mayNotDryRun = notChecked + "the credential may not send a dry run"

func (p *previewer) previewCreate(ctx context.Context, o *object, v *ObjectPreview) error {
	checked, err := o.kind.Previewer.CheckCreate(ctx, o.Object)
	if v.After = v.Rendered; !checked {
		v.Message = mayNotDryRun
	}
	return err
}

func (p *previewer) previewUpdate(ctx context.Context, o *object, v *ObjectPreview) error {
	preview, err := o.kind.Previewer.PreviewUpdate(ctx, o.Object, o.live, o.own)
	for attempt := 1; errors.Is(err, apply.ErrChanged) && attempt < maxAttempts; attempt++ {
		if readErr := p.differ.read(ctx, o); readErr != nil || o.live == nil || o.problem != nil {
			break
		}
		preview, err = o.kind.Previewer.PreviewUpdate(ctx, o.Object, o.live, o.own)
	}
	switch v.Before, v.After = preview.Before, preview.After; {
	case apply.IsImmutable(err):
		return p.previewReplacement(ctx, o, v, p.messages.applyProblem(o, err).message)
	case preview.Estimated:
		v.Message = mayNotDryRun
	case o.action == takeOver:
		o.problem = nil
		v.Message = o.describeTakeOver()
	case !o.own:
		v.Message = "it is shared: the bundle sets its fields, and never deletes it"
	}
	return err
}

// previewReplacement is for an update that changes an immutable field, as why says.
func (p *previewer) previewReplacement(ctx context.Context, o *object, v *ObjectPreview, why string) (err error) {
	refusal := o.whyNotReplace(p.config.Owner, p.allow)
	if refusal == "" && apply.IsCascading(o.ID) {
		refusal = p.applier.whyNotReplaceContents(ctx, o)
	}
	if refusal == "" {
		if err = o.kind.Previewer.CheckReplace(ctx, o.Object, o.live, o.allowsDataLoss()); errors.Is(err, apply.ErrDeletesClaims) {
			refusal = needsAllowDataLoss
		}
	}
	if refusal != "" {
		v.Failed, v.Message = true, why+"; "+refusal
		return nil
	}
	if v.Action, v.Message = ActionRecreate, why; apply.IsCascading(o.ID) {
		v.Message += "; " + p.describeContents(ctx, o.kind, o.ID)
	}
	return err
}

// whyUnchecked explains a dry run that has failed only for want of another object. It is empty for any other failure.
func (p *previewer) whyUnchecked(o *object, err error) (why string, lacksPrerequisite bool) {
	crd, namespace := p.desired.crds[o.manifest.gvk], namespaceID(o.ID.Namespace)
	switch {
	case isConnectionFailure(err):
		return "", false
	case p.changing[crd] != inSync:
		return notChecked + p.messages.name(crd) + " is applied first", false
	case errors.Is(err, remote.ErrNotServed):
		return o.problem.message, true
	case apply.LacksNamespace(err) && p.changing[namespace] == create:
		return notChecked + p.messages.name(namespace) + " is created first", false
	case apply.LacksNamespace(err):
		return missingNamespace(o.ID.Namespace).message, true
	}
	// Admission looks up a Pod's ServiceAccount, for example, or the Role of a RoleBinding.
	for _, other := range p.objects {
		if other != o && p.changing[other.ID] == create && saysIsMissing(err.Error(), other.ID) {
			return notChecked + p.messages.name(other.ID) + " is created first", false
		}
	}
	return "", false
}

func saysIsMissing(message string, id inventory.ID) bool {
	names := strings.Contains(message, `"`+id.Name+`" not found`) || strings.Contains(message, "with name "+id.Name+" was found")
	return names && strings.Contains(strings.ToLower(message), strings.ToLower(id.Kind))
}

// A Baseline is a render that the live objects may have been made from.
type Baseline struct {
	spec    Spec
	content *content
	byID    map[inventory.ID]*manifest
}

// NewBaseline indexes the render of a spec.
func NewBaseline(desired *Desired, spec Spec) *Baseline {
	b := &Baseline{spec: spec, content: &desired.content, byID: map[inventory.ID]*manifest{}}
	for _, m := range desired.manifests {
		b.byID[m.id()], b.byID[m.clusterScopedID()] = m, m
	}
	return b
}

// Ignored returns the paths of the spec's ignoreFields that apply to an object.
func (b *Baseline) Ignored(id inventory.ID) []string { return b.spec.ignoredPaths(id) }

// Find returns a previewed object as the render has it, or nil. applied means that this is what the bundle last applied.
func (b *Baseline) Find(v ObjectPreview) (rendered jsontree.Object, fromChart, applied bool) {
	m := b.byID[v.ID]
	if m == nil {
		return nil, false, false
	}
	o := object{Object: apply.Object{ID: v.ID, ContentDigest: m.contentDigest, Keep: m.Keep, Ignore: b.spec.ignoredPaths(v.ID)}, manifest: m, content: b.content}
	if o.load() != nil {
		return nil, false, false
	}
	rendered, err := o.Rendered()
	return rendered, m.Release != 0 && !apply.IsCRD(v.ID), err == nil && o.Digest() == v.renderDigest
}
