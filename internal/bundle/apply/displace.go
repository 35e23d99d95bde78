package apply

import (
	"context"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// successorWait is how long a webhook or a quota gets to notice that an object is gone.
	successorWait = 10 * time.Second
	successorPoll = 250 * time.Millisecond
)

var nameInText = regexp.MustCompile(`[a-z0-9]([-a-z0-9.]*[a-z0-9])?`)

// Mentions reports whether an error has the name of an object as a whole word.
func Mentions(err error, id inventory.ID) bool {
	return slices.Contains(nameInText.FindAllString(err.Error(), -1), id.Name)
}

// IsAdmissionRule reports whether the object is a webhook configuration, a policy or a limit, which can refuse other objects.
func IsAdmissionRule(id inventory.ID) bool {
	return id.Group == admissionGroup || id.Group == "" && (id.Kind == "LimitRange" || id.Kind == "ResourceQuota")
}

// MayHaveRefused reports whether err points to rule as its source. rule may be nil, or any object.
func MayHaveRefused(rule *Live, err error) bool {
	switch {
	case rule == nil || !IsAdmissionRule(rule.ID):
		return false
	case isWebhookConfiguration(kindOf(rule.ID)):
		return slices.ContainsFunc(strings.Fields(rule.Webhooks), func(name string) bool { return strings.Contains(err.Error(), `webhook "`+name+`"`) })
	case rule.ID.Kind == "LimitRange":
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " per ")
	}
	return Mentions(err, rule.ID)
}

// IsBlockedBy reports whether dry runs show that the cluster refuses o only because old, an object of the same kind, exists.
// The main test is that it accepts o's content under old's name.
func (k *Kind) IsBlockedBy(ctx context.Context, o Object, refusal error, old *Live) bool {
	ctx, end := answer.WithScope(ctx)
	defer end()
	var response apierrors.APIStatus
	if !errors.As(refusal, &response) || response.Status().Code >= http.StatusInternalServerError || remote.IsUnreachable(refusal) {
		return false
	}
	named := Mentions(refusal, old.ID)
	if StageOf(o.ID) == Custom && !named {
		// A custom resource may stand for a database, so nothing less than the server's word will do.
		return false
	}
	if IsAllocated(refusal) {
		// The server validates the rest of a Service only after it has allocated ports and addresses.
		current, _, err := k.readTree(ctx, old)
		return err == nil && passesAdmission(k.tryCreate(ctx, o, current))
	}
	if named || o.ID.Namespace == old.ID.Namespace && k.freesQuota(ctx, old, refusal) {
		err := k.tryAsUpdate(ctx, o, old)
		return err == nil || IsImmutable(err) && len(causesOf(err)) == 1 && !apierrors.IsInvalid(refusal)
	}
	// The refusal names no one. It must not be about o's name, so a name like old's must be refused in the same words.
	renamed, similar := o, o
	renamed.ID, similar.ID.Name = old.ID, old.ID.Name+"0"
	if o.ID.Namespace != old.ID.Namespace || !passesAdmission(k.tryCreate(ctx, renamed, nil)) {
		return false
	}
	err := k.tryCreate(ctx, similar, nil)
	return err != nil && withoutName(err, similar.ID.Name) == withoutName(refusal, o.ID.Name)
}

func withoutName(err error, name string) string {
	return nameInText.ReplaceAllStringFunc(err.Error(), func(word string) string {
		if word == name {
			return ""
		}
		return word
	})
}

// IsAllocated reports whether a Service asks for a port or an address that another has.
func IsAllocated(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "already allocated")
}

// HasAllocationOf reports whether the Service old has a node port or an address that o asks for.
func (k *Kind) HasAllocationOf(ctx context.Context, o Object, old *Live) bool {
	ctx, end := answer.WithScope(ctx)
	defer end()
	desired, err := o.desired(k.client.owner, true, nil)
	if err != nil {
		return false
	}
	current, _, err := k.readTree(ctx, old)
	return err == nil && !reflect.DeepEqual(desired, withoutClaims(o.ID, desired, current))
}

func (k *Kind) freesQuota(ctx context.Context, old *Live, refusal error) bool {
	if !exceededQuota.MatchString(refusal.Error()) {
		return false
	}
	current, _, err := k.readTree(ctx, old)
	return err == nil && fitsQuotaWithout(old.ID, current, refusal)
}

// tryAsUpdate dry-runs the apply of o's content to old.
func (k *Kind) tryAsUpdate(ctx context.Context, o Object, old *Live) error {
	o.ID = old.ID
	desired, err := o.desired(k.client.owner, true, nil)
	if err == nil {
		_, err = k.apply(ctx, o.ID, desired, precondition{uid: old.UID}, dryRun)
	}
	return err
}

// tryCreate dry-runs the creation of o, without the unique values that holder has. holder may be nil.
func (k *Kind) tryCreate(ctx context.Context, o Object, holder jsontree.Object) error {
	desired, err := o.desired(k.client.owner, true, nil)
	if err != nil {
		return err
	}
	body, err := encode(withoutClaims(o.ID, desired, holder), precondition{})
	if err == nil {
		_, err = k.client.do(ctx, dryRun(k.postRequest(o.ID, body)))
	}
	return err
}

// passesAdmission judges the result of tryCreate. The server checks for an existing object last.
func passesAdmission(err error) bool { return err == nil || apierrors.IsAlreadyExists(err) }

// A Displacement says what has become of an object that was to make way.
type Displacement int

// The outcomes of Displace.
const (
	NotDeleted Displacement = iota
	Deleted
	// Terminating means that it is deleted and waits for its finalizers, so its successor was not written.
	Terminating
	// Restored means that it was deleted in vain, and has been created again.
	Restored
)

// Displace deletes old, and calls write until the cluster accepts the successor. If it never does, old is created again as it was.
func (k *Kind) Displace(ctx context.Context, old *Live, write func() error) (Displacement, error) {
	// There is no scope, because write has one of its own and might have to wait for it.
	saved, old, err := k.read(ctx, old)
	if err == nil {
		err = answer.HoldLarge(ctx, answer.Cost(saved))
	}
	if err != nil {
		return NotDeleted, err
	}
	terminating, err := k.Delete(ctx, old)
	if err != nil {
		return NotDeleted, err
	}
	if terminating != nil {
		return Terminating, nil
	}
	_ = wait.PollUntilContextTimeout(ctx, successorPoll, successorWait, true, func(context.Context) (bool, error) {
		err = write()
		return err == nil, nil
	})
	if err == nil {
		return Deleted, nil
	}
	if k.restore(context.WithoutCancel(ctx), old.ID, saved) != nil {
		return Deleted, err
	}
	return Restored, err
}

// restore creates an object as it was read, with the same field managers.
func (k *Kind) restore(ctx context.Context, id inventory.ID, saved []byte) error {
	object, entries, err := decodeManaged(saved)
	if err != nil {
		return err
	}
	delete(object, "status")
	for _, key := range []string{"uid", "resourceVersion", "creationTimestamp", "generation"} {
		delete(jsontree.Ensure(object, "metadata"), key)
	}
	response, err := k.createByPost(ctx, id, object, k.minimalResponse)
	if err != nil {
		return err
	}
	// The object is back even if this fails, and the next apply manages its fields again.
	if created, err := decodeMetadata(response); err == nil {
		_, _ = k.patchMetadata(ctx, id, k.client.owner.Manager, metadataPatch{Version: created.ResourceVersion, Managers: entries})
	}
	return nil
}
