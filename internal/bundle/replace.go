package bundle

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// AnnotationAllowDataLoss on a rendered object allows a replacement that deletes volumes or other objects with it.
const AnnotationAllowDataLoss = apply.AnnotationAllowDataLoss

const needsAllowDataLoss = "replacing it destroys what it holds, so that also needs the annotation " + AnnotationAllowDataLoss + `: "true"`

// replace deletes and recreates an object whose update changes an immutable field. If that is not allowed, it says why.
// If it has to wait, it sets the object's problem.
func (a *applier) replace(ctx context.Context, o *object) (live *apply.Live, refusal string, err error) {
	if refusal = o.whyNotReplace(a.owner, a.spec.Allow); refusal == "" && apply.IsCascading(o.ID) {
		refusal = a.whyNotReplaceContents(ctx, o)
	}
	if refusal != "" {
		return nil, refusal, nil
	}
	if o.problem = a.gate.check(ctx, ReasonApplying); o.problem != nil {
		return nil, "", nil
	}
	live, err = o.kind.Writer.Replace(ctx, o.Object, o.live, o.allowsDataLoss())
	if errors.Is(err, apply.ErrDeletesClaims) {
		return nil, needsAllowDataLoss, nil
	}
	return live, "", err
}

// whyNotReplace says why the object may not be deleted and created again. It is empty if it may.
func (o *object) whyNotReplace(owner apply.Owner, allow Permissions) string {
	switch {
	case o.live.OwnerMark != owner.Mark:
		return "it is not replaced, as it is not this bundle's own yet; render it as it is first, or delete it on the cluster"
	case !o.manifest.Recreate:
		return "to have it deleted and made anew, annotate it " + render.AnnotationRecreate + `: "true"`
	case o.kept():
		return "it is not replaced, as it is marked keep"
	case !allow.Create || !allow.Delete:
		return "it is not replaced, as that needs both Create and Delete in managementPolicies"
	case (apply.IsStorage(o.ID) || apply.IsCascading(o.ID)) && !o.allowsDataLoss():
		return needsAllowDataLoss
	}
	return ""
}

// allowsDataLoss needs the object to be loaded.
func (o *object) allowsDataLoss() bool {
	var decoded struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	return json.Unmarshal(o.JSON, &decoded) == nil && decoded.Metadata.Annotations[AnnotationAllowDataLoss] == "true"
}

// whyNotReplaceContents refuses to replace a Namespace or CRD that holds a kept object or one of another bundle.
func (a *applier) whyNotReplaceContents(ctx context.Context, o *object) string {
	contents, err := o.kind.Reader.Contents(ctx, o.ID)
	if err != nil {
		return "it is not replaced, as it cannot be searched: " + apply.DescribeError(err, true)
	}
	if i := slices.IndexFunc(contents, func(live *apply.Live) bool { return live.Keep || live.OwnerMark != a.owner.Mark }); i >= 0 {
		return "it is not replaced, as it holds " + a.messages.name(contents[i].ID)
	}
	return ""
}
