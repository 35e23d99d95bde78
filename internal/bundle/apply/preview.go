package apply

import (
	"context"
	"maps"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A Preview is an object before and after a write, without its status, its marks and what the server maintains. Both may hold secrets.
type Preview struct {
	Before, After jsontree.Object
	// Estimated means that the credential may not send a dry run, so the server has neither checked nor completed After.
	Estimated bool
}

// Rendered returns o as Create would send it, in the form of a Preview.
func (o Object) Rendered() (jsontree.Object, error) {
	desired, err := o.desired(Owner{Label: labelPrefix}, false, nil)
	return forPreview(desired), err
}

// Content reads an object, in the form of a Preview.
func (k *Kind) Content(ctx context.Context, live *Live) (jsontree.Object, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	current, _, err := k.readTree(ctx, live)
	return forPreview(current), err
}

// CheckCreate returns the error that Create would, by a dry run. checked is false if the credential may not send one.
func (k *Kind) CheckCreate(ctx context.Context, o Object) (checked bool, err error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	desired, err := o.desired(k.client.owner, true, nil)
	if err != nil {
		return false, err
	}
	if _, err = k.apply(ctx, o.ID, desired, mustNotExist, dryRun); forbidsDryRun(err) {
		return false, nil
	}
	return true, err
}

// PreviewUpdate shows what Update or TakeOver would do, by dry runs. If the server refuses the write,
// the error comes with the live object and with the render merged into that.
func (k *Kind) PreviewUpdate(ctx context.Context, o Object, expected *Live, own bool) (Preview, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	u, err := k.startComparison(ctx, o, expected, own)
	if IsImmutable(err) {
		before, _ := k.Content(ctx, expected)
		after, _ := o.Rendered()
		return Preview{Before: before, After: after}, err
	}
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Before: forPreview(u.current), After: forPreview(u.merged.object), Estimated: forbidsDryRun(u.refusal)}
	if preview.Estimated {
		return preview, nil
	}
	if err := k.checkSharedFields(ctx, u.desired, u.live, own); err != nil {
		return preview, err
	}
	if err := u.plan(ctx); err != nil {
		return preview, err
	}
	preview.After = forPreview(u.result)
	return preview, nil
}

// CheckReplace returns the error that Replace would before it deletes the object.
func (k *Kind) CheckReplace(ctx context.Context, o Object, expected *Live, allowDataLoss bool) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	_, _, err := k.prepareReplacement(ctx, o, expected, allowDataLoss)
	return err
}

func forPreview(object jsontree.Object) jsontree.Object {
	if object == nil {
		return nil
	}
	object = jsontree.Clone(stripServerFields(object))
	maps.DeleteFunc(jsontree.Ensure(object, "metadata"), func(key string, value any) bool {
		entries, isMap := value.(jsontree.Object)
		return key == "uid" || key == "creationTimestamp" || isMap && len(entries) == 0
	})
	return object
}
