package apply

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// Live is what is cached of an object on the cluster. It holds none of the object's content.
type Live struct {
	State

	// Labels are the keys of the bundle labels whose value matches this object.
	Labels []string
	// Managers are the bundles that apply it.
	Managers []Manager
	// Version is the resource version.
	Version string
}

// State is the part of Live that can be compared as a whole.
type State struct {
	ID  inventory.ID
	UID string
	// OwnerMark and TakenFrom are the values of the owner and taken-from annotations.
	OwnerMark, TakenFrom string
	Wave                 int
	// Released means that a bundle applied it and then released it. Dependent means that it has a controller reference.
	Keep, Terminating, Released, Dependent bool
	// Finalizers lists those of an object that is being deleted.
	Finalizers string
	// Coowned means that kubectl or another tool manages a field together with a bundle.
	Coowned bool
	// AllowDataLoss means that it has the annotation AnnotationAllowDataLoss.
	AllowDataLoss bool
	// Aggregating means that it is a ClusterRole whose rules a controller collects from other roles.
	Aggregating bool
	// Webhooks lists the names in a webhook configuration, separated by spaces.
	Webhooks string
	// HookRun is that of the Object, for a hook that a bundle has made. HelmHook means that it has Helm's annotation of a hook.
	HookRun  string
	HelmHook bool
	// Running means that it is a hook's Job or Pod, and has a container at work.
	Running bool
	// HelmRelease is the namespace/name of the release whose marks Helm has put on it.
	HelmRelease string
	// ContentDigest changes with everything in the object but its status. It is zero only if the object was never decoded in full.
	ContentDigest uint64
	// Health is what the object itself shows. Kind.CheckHealth adds what takes other objects to know.
	Health
}

// A Manager is a bundle's field manager, with a digest of the set of fields that it manages.
type Manager struct {
	Name         string
	FieldsDigest uint32
}

func decodeMetadata(data []byte) (metav1.ObjectMeta, error) {
	var object struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	err := json.Unmarshal(data, &object)
	return object.Metadata, errors.Wrap(err, "cannot decode the object")
}

func decodeLive(gvk schema.GroupVersionKind, data []byte) (*Live, error) {
	metadata, err := decodeMetadata(data)
	if err != nil {
		return nil, err
	}
	live := liveOf(gvk.GroupKind(), &metadata)
	if hasNoStatus(gvk.GroupKind()) {
		live.ContentDigest = versionDigest(&metadata)
		return live, nil
	}
	live.Health = healthOf(gvk, data)
	live.Running = live.HookRun != "" && !live.Completed && !live.Failed && isRunning(data)
	live.ContentDigest, err = contentDigest(&metadata, data)
	return live, err
}

func liveOf(kind schema.GroupKind, metadata *metav1.ObjectMeta) *Live {
	annotations := metadata.Annotations
	live := &Live{Version: metadata.ResourceVersion, State: State{
		ID:  inventory.ID{Group: kind.Group, Kind: kind.Kind, Namespace: intern(metadata.Namespace), Name: metadata.Name},
		UID: string(metadata.UID), OwnerMark: intern(annotations[ownership.AnnotationOwner]), TakenFrom: annotations[AnnotationTakenFrom],
		Keep:        hasKeepAnnotation(annotations) || render.HasForeignKeepMark(metadata.Labels, annotations),
		Terminating: metadata.DeletionTimestamp != nil, Dependent: metav1.GetControllerOfNoCopy(metadata) != nil,
		AllowDataLoss: annotations[AnnotationAllowDataLoss] == "true",
		HookRun:       annotations[annotationHookRun], HelmHook: annotations[render.AnnotationHelmHook] != "", HelmRelease: helmReleaseOf(annotations),
	}}
	if live.Terminating {
		live.Finalizers = strings.Join(metadata.Finalizers, ", ")
	}
	live.Wave, _ = strconv.Atoi(annotations[render.AnnotationWave])
	for key, value := range metadata.Labels {
		if strings.HasPrefix(key, labelPrefix) && value == labelValue(live.ID) {
			live.Labels = append(live.Labels, intern(key))
		}
	}
	slices.Sort(live.Labels)
	for _, entry := range metadata.ManagedFields {
		live.Released = live.Released || entry.Manager == releasedManager
		if isBundleManager(entry.Manager) && isApply(entry) {
			live.Managers = append(live.Managers, Manager{intern(entry.Manager), checksum(rawFields(entry))})
		}
	}
	live.Coowned = managers(metadata.ManagedFields).areCoowned()
	live.Aggregating = kind == clusterRoleKind && managers(metadata.ManagedFields).manageTopLevel("aggregationRule")
	if isWebhookConfiguration(kind) {
		live.Webhooks = strings.Join(managers(metadata.ManagedFields).itemNames("webhooks"), " ")
	}
	slices.SortFunc(live.Managers, func(a, b Manager) int { return strings.Compare(a.Name, b.Name) })
	return live
}

// hasKeepAnnotation treats any value but "false" as true, so that a typo protects the object.
func hasKeepAnnotation(annotations map[string]string) bool {
	value, set := annotations[render.AnnotationKeep]
	return set && !strings.EqualFold(value, "false")
}

// intern saves memory on strings that thousands of objects have in common.
func intern(text string) string { return unique.Make(text).Value() }

// checksum never returns zero, because zero means that there is no digest.
func checksum(data []byte) uint32 { return max(crc32.ChecksumIEEE(data), 1) }

// UIDDigest returns a digest of the UID, or zero if l is nil.
func (l *Live) UIDDigest() uint32 {
	if l == nil {
		return 0
	}
	return checksum([]byte(l.UID))
}

// FieldsDigest returns a digest of the set of fields that a bundle manages, or zero if it manages none.
func (l *Live) FieldsDigest(owner Owner) uint32 {
	for _, manager := range l.Managers {
		if manager.Name == owner.Manager {
			return manager.FieldsDigest
		}
	}
	return 0
}

// Labelled reports whether the object has a bundle's label.
func (l *Live) Labelled(owner Owner) bool { return slices.Contains(l.Labels, owner.Label) }

// isMarked reports whether any bundle applies or has released the object, or it is marked keep.
func (l *Live) isMarked() bool {
	return (l.Keep || l.Released || l.OwnerMark != "" || len(l.Labels) > 0 || len(l.Managers) > 0) && !l.hasCopiedAnnotations()
}

// hasCopiedAnnotations reports whether any marks on the object can only have been copied by its controller,
// as a Deployment's annotations are copied to its ReplicaSets.
func (l *Live) hasCopiedAnnotations() bool {
	return l.Dependent && len(l.Labels) == 0 && len(l.Managers) == 0 && !l.Released
}

// WasTakenFrom reports whether another bundle took the object over from owner.
func (l *Live) WasTakenFrom(owner Owner) bool {
	return slices.Contains(strings.Split(l.TakenFrom, ","), owner.Mark)
}

// sharedWithOthers reports whether any other bundle applies the object.
func (l *Live) sharedWithOthers(owner Owner) bool {
	return slices.ContainsFunc(l.Managers, func(m Manager) bool { return m.Name != owner.Manager })
}

func (l *Live) precondition() precondition { return precondition{l.UID, l.Version} }

func sameLive(a, b *Live) bool {
	return a.State == b.State && slices.Equal(a.Labels, b.Labels) && slices.Equal(a.Managers, b.Managers)
}

// watchTopics returns the topics on which a change to the object is published: its owner, its field managers, and its ID.
func watchTopics(l *Live) []string {
	topics := []string{l.OwnerMark, l.ID.String()}
	for _, manager := range l.Managers {
		topics = append(topics, manager.Name)
	}
	return topics
}
