package apply

import (
	"context"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// Create creates an object with the bundle's owner mark. If the object exists, it fails with ErrChanged and changes nothing.
func (k *Kind) Create(ctx context.Context, o Object) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	return k.create(ctx, o, nil)
}

func (k *Kind) create(ctx context.Context, o Object, replaced jsontree.Object) (*Live, error) {
	desired, err := o.desired(k.client.owner, true, replaced)
	if err != nil {
		return nil, err
	}
	var response []byte
	if len(repeatedPorts(o.ID, desired)) == 0 {
		response, err = k.apply(ctx, o.ID, desired, mustNotExist, k.minimalResponse)
	} else if response, err = k.createByPost(ctx, o.ID, desired, k.minimalResponse); err == nil {
		response, err = k.reapply(ctx, o.ID, desired, response)
	}
	if err != nil {
		return nil, err
	}
	return k.cacheResponse(o.ID, response)
}

// Update makes live what a new object made from o would be, apart from allocated values and the fields that others added.
// own sets the owner mark; without it the bundle only shares the object.
func (k *Kind) Update(ctx context.Context, o Object, live *Live, own bool) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	s := k.successionOf(o, live, own)
	if derivesNothing(o.ID) && len(o.Ignore) == 0 && !s.wasReleased && (!own || live.Labelled(k.client.owner) && !live.Coowned) {
		var (
			done bool
			err  error
		)
		if live, done, err = k.applyUnread(ctx, o, live, s); done || err != nil {
			return live, err
		}
	}
	return k.converge(ctx, o, live, s)
}

// derivesNothing reports whether an object's kind has no field that the server fills in from another that can change.
func derivesNothing(id inventory.ID) bool {
	return id.Group == rbacGroup || id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret" || id.Kind == "ServiceAccount")
}

// applyUnread applies o in one request. It is not done if other managers' fields may be in the way, or must go.
func (k *Kind) applyUnread(ctx context.Context, o Object, live *Live, s succession) (latest *Live, done bool, err error) {
	desired, err := o.desired(k.client.owner, s.own, nil)
	if err != nil {
		return nil, false, err
	}
	if err := k.checkSharedFields(ctx, desired, live, s.own); err != nil {
		return nil, false, err
	}
	response, err := k.apply(ctx, o.ID, desired, live.precondition(), k.minimalResponse)
	if mayBeBlocked(err) {
		return live, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	metadata, err := decodeMetadata(response)
	if err != nil {
		return nil, false, err
	}
	latest, err = k.cacheResponse(o.ID, response)
	return latest, !s.handOver(metadata.ManagedFields, desired).due, err
}

// converge reads the object, finds by dry runs how to make it as rendered, and does that.
func (k *Kind) converge(ctx context.Context, o Object, live *Live, s succession) (*Live, error) {
	u, err := k.startUpdate(ctx, o, live, s)
	if err != nil {
		return nil, err
	}
	if err := k.checkSharedFields(ctx, u.desired, u.live, s.own); err != nil {
		return nil, err
	}
	if err := u.plan(ctx); err != nil {
		return nil, err
	}
	response, err := u.write(ctx)
	if err != nil {
		return nil, err
	}
	return k.cacheResponse(o.ID, response)
}

// apply sends a forced apply. If the server refuses nulls in it, they are removed from desired and it is sent again.
func (k *Kind) apply(ctx context.Context, id inventory.ID, desired jsontree.Object, on precondition, option func(*rest.Request) *rest.Request) ([]byte, error) {
	for {
		body, err := encode(applicable(id, desired), on)
		if err != nil {
			return nil, err
		}
		response, err := k.write(ctx, id, option(k.applyRequest(id, body, true)))
		if err == nil || !dropRefusedNulls(desired, err) {
			return response, err
		}
	}
}

// createByPost sends a create that is not an apply. If the object exists, it fails with ErrChanged.
func (k *Kind) createByPost(ctx context.Context, id inventory.ID, object jsontree.Object, option func(*rest.Request) *rest.Request) ([]byte, error) {
	body, err := encode(object, precondition{})
	if err != nil {
		return nil, err
	}
	return k.write(ctx, id, option(k.postRequest(id, body)))
}

func (k *Kind) postRequest(id inventory.ID, body []byte) *rest.Request {
	return k.client.cluster.Request(http.MethodPost, k.GroupVersionResource, id.Namespace).SetHeader("Content-Type", runtime.ContentTypeJSON).
		Param("fieldManager", k.client.owner.Manager).Param("fieldValidation", metav1.FieldValidationStrict).Body(body)
}

func (k *Kind) readTree(ctx context.Context, expected *Live) (jsontree.Object, *Live, error) {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return nil, nil, err
	}
	current, err := decodeObject(data)
	return current, live, err
}

// tryWithoutForce dry-runs an apply that fails if it would take a field from another manager.
func (k *Kind) tryWithoutForce(ctx context.Context, id inventory.ID, desired jsontree.Object, on precondition) error {
	body, err := encode(applicable(id, desired), on)
	if err == nil {
		_, err = k.write(ctx, id, dryRun(k.minimalResponse(k.applyRequest(id, body, false))))
	}
	return err
}

// checkSharedFields fails if applying desired to a shared object would take a field from another bundle.
func (k *Kind) checkSharedFields(ctx context.Context, desired jsontree.Object, live *Live, own bool) error {
	if own || !live.sharedWithOthers(k.client.owner) {
		return nil
	}
	err := k.tryWithoutForce(ctx, live.ID, desired, live.precondition())
	conflicts := fieldConflicts(err)
	if i := slices.IndexFunc(conflicts, func(c FieldConflict) bool { return isBundleManager(c.Manager) }); i >= 0 {
		return FieldConflictError{conflicts[i]}
	}
	// Conflicts are found before the object is validated.
	if len(conflicts) > 0 || failsValidation(err) {
		return nil
	}
	return err
}

// TakeOver makes the bundle the owner of live and applies o. Fields that o lacks are removed if only bundles and the tools that
// installed the object managed them. A keep mark stays, and protects the object from the new owner too.
func (k *Kind) TakeOver(ctx context.Context, o Object, live *Live) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	if live.OwnerMark != "" || live.Released || live.sharedWithOthers(k.client.owner) {
		var err error
		if live, err = k.transferOwnership(ctx, live); err != nil {
			return nil, err
		}
	}
	s := k.successionOf(o, live, true)
	s.takeOver = true
	return k.converge(ctx, o, live, s)
}

// transferOwnership sets the owner mark and takes over the other bundles' fields in one write, so the former owner sees both at once.
// It removes all bundle labels. The new owner may delete the object only once its own apply has succeeded and set its label.
func (k *Kind) transferOwnership(ctx context.Context, expected *Live) (*Live, error) {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return nil, err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return nil, err
	}
	owner := k.client.owner
	patch := metadataPatch{Version: live.Version, Labels: map[string]*string{}, Annotations: map[string]*string{ownership.AnnotationOwner: &owner.Mark}}
	unowned := fieldpath.NewSet(metadataField("annotations", render.AnnotationKeep))
	for section, keys := range map[string]map[string]string{"labels": metadata.Labels, "annotations": metadata.Annotations} {
		for key := range keys {
			if render.IsForeignKeepKey(key) {
				unowned.Insert(metadataField(section, key))
			}
		}
	}
	for _, key := range live.Labels {
		patch.Labels[key] = nil
		unowned.Insert(metadataField("labels", key))
	}
	if live.OwnerMark != "" {
		patch.Annotations[AnnotationTakenFrom] = new(strings.TrimPrefix(live.TakenFrom+","+live.OwnerMark, ","))
	}
	selected := func(name string) bool { return isBundleManager(name) || name == releasedManager }
	patch.Managers = managers(metadata.ManagedFields).transferFields(owner.Manager, selected, unowned).forPatch()
	response, err := k.patchMetadata(ctx, live.ID, owner.Manager, patch)
	if err != nil {
		return nil, err
	}
	return k.decodeResponse(response)
}
