package manifestbundle

import (
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A problem is why one object is not as it should be.
type problem struct {
	reason  xpv2.ConditionReason
	message string
	// fight says that the object is being fought over.
	fight bool
}

func newProblem(reason xpv2.ConditionReason, format string, args ...any) *problem {
	return &problem{reason: reason, message: fmt.Sprintf(format, args...)}
}

func waiting(format string, args ...any) *problem {
	return newProblem(v1alpha1.ReasonApplying, format, args...)
}

func conflict(format string, args ...any) *problem {
	return newProblem(v1alpha1.ReasonConflict, format, args...)
}

func heldByPolicy(lacking xpv2.ManagementAction) *problem {
	return newProblem(v1alpha1.ReasonHeldByPolicy, "managementPolicies lacks %s", lacking)
}

func lacksNamespace(namespace string) *problem {
	return waiting("waiting for its namespace %s, which does not exist or is being deleted", namespace)
}

func (p *problem) isConflict() bool {
	return p != nil && p.reason == v1alpha1.ReasonConflict && !p.fight
}

// problemOf words the failure of a request about an object. One that someone must act on gets the reason failed.
func (b *bundle) problemOf(id inventory.ID, err error, failed xpv2.ConditionReason) *problem {
	passing := v1alpha1.ReasonApplying
	if failed == v1alpha1.ReasonPruneFailed {
		passing = v1alpha1.ReasonPruning
	}
	var clash apply.ClashError
	switch {
	case errors.Is(err, remote.ErrConnecting):
		return newProblem(v1alpha1.ReasonConnecting, "waiting for the first list of its kind")
	case errors.As(err, &clash):
		return conflict("%v", clash)
	case apply.LacksNamespace(err):
		return lacksNamespace(id.Namespace)
	case errors.Is(err, remote.ErrNotServed), errors.Is(err, apply.ErrMoved), errors.Is(err, apply.ErrChanged), errors.Is(err, context.Canceled):
		return newProblem(passing, "%v", err)
	case remote.IsUnreachable(err):
		failed = passing
	case remote.IsRefused(err):
		failed = v1alpha1.ReasonCredentialRefused
	}
	b.name(id)
	return newProblem(failed, "%s", b.scope.Hidden().Text(apply.Explain(err, b.discreet(id))))
}

// breaksOff reports whether further requests in this pass would fail as this one did.
func breaksOff(err error) bool {
	var answered apierrors.APIStatus
	return remote.IsRefused(err) || remote.IsUnreachable(err) && !errors.As(err, &answered)
}
