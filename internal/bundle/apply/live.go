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

// Live is the little that is kept of an object on the cluster.
type Live struct {
	State

	// Labels are the keys of the bundles' labels that were made for this very object.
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
	// Owner and TakenFrom are the annotations of those names.
	Owner, TakenFrom string
	Wave             int
	// Released says that a bundle has applied it and let it go, and Dependent that another object controls it.
	Keep, Terminating, Released, Dependent bool
	// Ailment says why it is not healthy. It may quote anything that is on the cluster.
	Ailment string
}

// A Manager is a bundle's field manager, with a digest of the set of fields that it holds.
type Manager struct {
	Name   string
	Fields uint32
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
	if !hasNoStatus(gvk.GroupKind()) {
		live.Ailment = ailmentOf(gvk, data)
	}
	return live, nil
}

func liveOf(kind schema.GroupKind, metadata *metav1.ObjectMeta) *Live {
	annotations := metadata.Annotations
	live := &Live{Version: metadata.ResourceVersion, State: State{
		ID:  inventory.ID{Group: kind.Group, Kind: kind.Kind, Namespace: intern(metadata.Namespace), Name: metadata.Name},
		UID: string(metadata.UID), Owner: intern(annotations[ownership.AnnotationOwner]), TakenFrom: annotations[AnnotationTakenFrom],
		Keep: saysKeep(annotations), Terminating: metadata.DeletionTimestamp != nil, Dependent: metav1.GetControllerOfNoCopy(metadata) != nil,
	}}
	live.Wave, _ = strconv.Atoi(annotations[render.AnnotationWave])
	for key, value := range metadata.Labels {
		if strings.HasPrefix(key, labelPrefix) && value == labelValue(live.ID) {
			live.Labels = append(live.Labels, intern(key))
		}
	}
	slices.Sort(live.Labels)
	for _, entry := range metadata.ManagedFields {
		live.Released = live.Released || entry.Manager == releasedManager
		if isBundle(entry.Manager) && isApply(entry) {
			live.Managers = append(live.Managers, Manager{intern(entry.Manager), checksum(rawFields(entry))})
		}
	}
	slices.SortFunc(live.Managers, func(a, b Manager) int { return strings.Compare(a.Name, b.Name) })
	return live
}

// saysKeep takes a value that someone has mistyped on the cluster for a yes.
func saysKeep(annotations map[string]string) bool {
	value, set := annotations[render.AnnotationKeep]
	return set && !strings.EqualFold(value, "false")
}

// intern stores once the texts that thousands of objects have in common.
func intern(text string) string { return unique.Make(text).Value() }

// checksum is never zero, which stands for none.
func checksum(data []byte) uint32 { return max(crc32.ChecksumIEEE(data), 1) }

// Instance returns a digest of the UID.
func (l *Live) Instance() uint32 { return checksum([]byte(l.UID)) }

// Fields returns a digest of the set of fields that a bundle manages, or zero if it manages none.
func (l *Live) Fields(holder Holder) uint32 {
	for _, manager := range l.Managers {
		if manager.Name == holder.Manager {
			return manager.Fields
		}
	}
	return 0
}

// Labelled reports whether the object has a bundle's label.
func (l *Live) Labelled(holder Holder) bool { return slices.Contains(l.Labels, holder.Label) }

// inherited reports whether the object's annotations are only a controller's copy, as a ReplicaSet's are of its Deployment's.
func (l *Live) inherited() bool {
	return l.Dependent && len(l.Labels) == 0 && len(l.Managers) == 0 && !l.Released
}

// LostBy reports whether the object was taken from a bundle.
func (l *Live) LostBy(holder Holder) bool {
	return slices.Contains(strings.Split(l.TakenFrom, ","), holder.Mark)
}

// sharedWithOthers reports whether any other bundle applies the object.
func (l *Live) sharedWithOthers(holder Holder) bool {
	return slices.ContainsFunc(l.Managers, func(m Manager) bool { return m.Name != holder.Manager })
}

func (l *Live) precondition() precondition { return precondition{l.UID, l.Version} }

func sameLive(a, b *Live) bool {
	return a.State == b.State && slices.Equal(a.Labels, b.Labels) && slices.Equal(a.Managers, b.Managers)
}

// topicsOf names those whom a change to the object concerns: the bundles that hold it, and any that wait for it.
func topicsOf(l *Live) []string {
	topics := []string{l.Owner, l.ID.String()}
	for _, manager := range l.Managers {
		topics = append(topics, manager.Name)
	}
	return topics
}
