package apply

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Create makes an object that is the bundle's own. If there is one already, it is left as it is.
func (k *Kind) Create(ctx context.Context, o Object) (*Live, error) {
	return k.create(ctx, o, nil)
}

func (k *Kind) create(ctx context.Context, o Object, predecessor tree) (*Live, error) {
	body, err := o.body(k.view.holder, true, predecessor, absent)
	if err != nil {
		return nil, err
	}
	answer, err := k.write(ctx, o.ID, k.brief(k.applyRequest(o.ID, body, true)))
	if err != nil {
		return nil, err
	}
	return k.record(o.ID, answer)
}

// Update applies o over live, as its owner or else as one that shares it.
func (k *Kind) Update(ctx context.Context, o Object, live *Live, own bool) (*Live, error) {
	holder := k.view.holder
	succeeds := live.Fields(holder) == 0 && live.Released
	answer, err := k.update(ctx, o, live, own)
	if err != nil {
		return nil, err
	}
	if succeeds {
		answer = k.succeed(ctx, o, answer, func(name string) bool { return name == releasedManager })
	}
	return k.record(o.ID, answer)
}

func (k *Kind) update(ctx context.Context, o Object, live *Live, own bool) ([]byte, error) {
	var current tree
	if len(o.Ignore) > 0 {
		var err error
		if current, live, err = k.readTree(ctx, live); err != nil {
			return nil, err
		}
	}
	body, err := o.body(k.view.holder, own, current, live.precondition())
	if err != nil {
		return nil, err
	}
	if !own && live.sharedWithOthers(k.view.holder) {
		if err := k.respectBundles(ctx, o, body); err != nil {
			return nil, err
		}
	}
	return k.write(ctx, o.ID, k.brief(k.applyRequest(o.ID, body, true)))
}

func (k *Kind) readTree(ctx context.Context, judged *Live) (tree, *Live, error) {
	data, live, err := k.read(ctx, judged)
	if err != nil {
		return nil, nil, err
	}
	current, err := decodeTree(data)
	return current, live, err
}

// respectBundles fails if applying body would take a field from another bundle.
func (k *Kind) respectBundles(ctx context.Context, o Object, body []byte) error {
	_, err := k.write(ctx, o.ID, dryRun(k.brief(k.applyRequest(o.ID, body, false))))
	clashes := clashesOf(err)
	if i := slices.IndexFunc(clashes, func(c Clash) bool { return isBundle(c.Manager) }); i >= 0 {
		return ClashError{clashes[i]}
	}
	if len(clashes) > 0 {
		return nil
	}
	return err
}

// succeed makes the bundle the only holder of the fields that it has in common with its predecessors, so that
// they leave the object when they leave the template. The apply stands even if this fails.
func (k *Kind) succeed(ctx context.Context, o Object, applied []byte, picks func(name string) bool) []byte {
	metadata, err := decodeMetadata(applied)
	if err != nil {
		return applied
	}
	manager := k.view.holder.Manager
	if yielded, changed := managers(metadata.ManagedFields).yield(manager, picks); changed {
		if answer, err := k.patchMetadata(ctx, o.ID, manager, metadataPatch{Version: metadata.ResourceVersion, Managers: yielded}); err == nil {
			return answer
		}
	}
	return applied
}

// TakeOver makes live the bundle's own and applies o. Fields that only bundles held, and o lacks, are removed.
// A keep annotation stays: it protects the object from the new owner too.
func (k *Kind) TakeOver(ctx context.Context, o Object, live *Live) (*Live, error) {
	if live.Owner != "" || live.Released || live.sharedWithOthers(k.view.holder) {
		var err error
		if live, err = k.inherit(ctx, live); err != nil {
			return nil, err
		}
	}
	answer, err := k.update(ctx, o, live, true)
	if err != nil {
		return nil, err
	}
	return k.record(o.ID, k.succeed(ctx, o, answer, isPredecessor))
}

// inherit changes the owner and takes the other bundles' fields in one write, so that the loser sees both at once.
// The bundles' labels go: until an apply has put its own on, the new owner has no proof that lets it delete the object.
func (k *Kind) inherit(ctx context.Context, judged *Live) (*Live, error) {
	data, live, err := k.read(ctx, judged)
	if err != nil {
		return nil, err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return nil, err
	}
	holder := k.view.holder
	patch := metadataPatch{Version: live.Version, Labels: map[string]*string{}, Annotations: map[string]*string{ownership.AnnotationOwner: &holder.Mark}}
	spared := fieldpath.NewSet(metadataField("annotations", render.AnnotationKeep))
	for _, key := range live.Labels {
		patch.Labels[key] = nil
		spared.Insert(metadataField("labels", key))
	}
	if live.Owner != "" {
		patch.Annotations[AnnotationTakenFrom] = new(strings.TrimPrefix(live.TakenFrom+","+live.Owner, ","))
	}
	gives := func(name string) bool { return isBundle(name) || name == releasedManager }
	patch.Managers = managers(metadata.ManagedFields).merge(holder.Manager, gives, spared).stored()
	answer, err := k.patchMetadata(ctx, live.ID, holder.Manager, patch)
	if err != nil {
		return nil, err
	}
	return decodeLive(k.gvk(), answer)
}

// Replace deletes live and creates o in its place, once the server has found o valid. Ignored fields keep their value.
// A StatefulSet that takes its claims along needs allowDataLoss.
func (k *Kind) Replace(ctx context.Context, o Object, judged *Live, allowDataLoss bool) (*Live, error) {
	current, live, err := k.readTree(ctx, judged)
	if err != nil {
		return nil, err
	}
	claims, _ := lookUp(current, []string{"spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"})
	if kindOf(o.ID) == statefulSetKind && claims == "Delete" && !allowDataLoss {
		return nil, ErrHoldsClaims
	}
	body, err := o.body(k.view.holder, true, current, precondition{})
	if err != nil {
		return nil, err
	}
	// The name is the last thing that a create checks.
	_, err = remote.Do(ctx, dryRun(k.view.cluster.Request(http.MethodPost, k.GroupVersionResource, o.ID.Namespace)).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Param("fieldValidation", metav1.FieldValidationStrict).Body(body))
	if err == nil {
		return nil, ErrChanged
	}
	if !apierrors.IsAlreadyExists(err) {
		return nil, errors.Wrap(err, "its replacement is refused")
	}
	if lingering, err := k.Delete(ctx, live); err != nil || lingering != nil {
		return lingering, err
	}
	return k.create(ctx, o, current)
}
