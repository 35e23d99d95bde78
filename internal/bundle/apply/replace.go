package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// Admission learns of a deletion from caches and controllers, so a replacement is sent again for a short while.
const (
	replacementAttempts = 8
	replacementDelay    = 250 * time.Millisecond
)

// Replace deletes live and creates o, after a dry run has shown that o is valid. Ignored fields keep their value.
// A StatefulSet whose claims would be deleted with it needs allowDataLoss.
func (k *Kind) Replace(ctx context.Context, o Object, expected *Live, allowDataLoss bool) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	current, live, err := k.prepareReplacement(ctx, o, expected, allowDataLoss)
	if err != nil {
		return nil, err
	}
	if terminating, err := k.Delete(ctx, live); err != nil || terminating != nil {
		return terminating, err
	}
	for attempt := 1; ; attempt++ {
		created, err := k.create(ctx, o, current)
		if attempt == replacementAttempts || !apierrors.IsForbidden(err) || !fitsQuotaWithout(o.ID, current, err) && current["globalDefault"] != true {
			return created, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(replacementDelay):
		}
	}
}

// prepareReplacement reads the object, and fails if it cannot be replaced. It writes nothing.
func (k *Kind) prepareReplacement(ctx context.Context, o Object, expected *Live, allowDataLoss bool) (jsontree.Object, *Live, error) {
	current, live, err := k.readTree(ctx, expected)
	if err != nil {
		return nil, nil, err
	}
	claims, _ := jsontree.Lookup(current, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	if kindOf(o.ID) == statefulSetKind && claims == "Delete" && !allowDataLoss {
		return nil, nil, ErrDeletesClaims
	}
	return current, live, k.checkReplacement(ctx, o, current)
}

// checkReplacement fails if the server would refuse o once current has gone.
func (k *Kind) checkReplacement(ctx context.Context, o Object, current jsontree.Object) error {
	desired, err := o.desired(k.client.owner, true, current)
	if err != nil {
		return err
	}
	body, err := encode(withoutClaims(o.ID, desired, current), precondition{})
	if err != nil {
		return err
	}
	// A create checks the quota after all else, and then whether the object exists.
	switch _, err = k.client.do(ctx, dryRun(k.postRequest(o.ID, body))); {
	case err == nil:
		return ErrChanged
	case apierrors.IsAlreadyExists(err), fitsQuotaWithout(o.ID, current, err):
		return nil
	}
	return errors.Wrap(err, "its replacement is refused")
}

// withoutClaims returns a copy of desired without the values that only one object in a cluster may have, and that current has.
// A value stays where it is invalid, so that the server still refuses it.
func withoutClaims(id inventory.ID, desired, current jsontree.Object) jsontree.Object {
	object := jsontree.Clone(desired)
	switch kindOf(id).String() {
	case "PriorityClass.scheduling.k8s.io":
		if object["globalDefault"] == true && current["globalDefault"] == true {
			delete(object, "globalDefault")
		}
	case "Service":
		spec, held := jsontree.GetAs[jsontree.Object](object, "spec"), jsontree.GetAs[jsontree.Object](current, "spec")
		dropHeldAddresses(spec, held)
		dropHeldNodePorts(spec, held)
	}
	return object
}

func dropHeldAddresses(spec, held jsontree.Object) {
	addresses := jsontree.GetAs[[]any](spec, "clusterIPs")
	if address := jsontree.GetAs[string](spec, "clusterIP"); len(addresses) == 0 {
		addresses = []any{address}
	} else if addresses[0] != address {
		return
	}
	isNew := func(address any) bool {
		return address == corev1.ClusterIPNone || !slices.Contains(jsontree.GetAs[[]any](held, "clusterIPs"), address)
	}
	if spec["type"] != string(corev1.ServiceTypeExternalName) && !slices.ContainsFunc(addresses, isNew) {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
}

func dropHeldNodePorts(spec, held jsontree.Object) {
	isLoadBalancer := spec["type"] == string(corev1.ServiceTypeLoadBalancer)
	if !isLoadBalancer && spec["type"] != string(corev1.ServiceTypeNodePort) {
		return
	}
	isHeld := map[string]bool{fmt.Sprint(held["healthCheckNodePort"]): true}
	for _, port := range mapsIn(held["ports"]) {
		isHeld[fmt.Sprint(port["nodePort"])] = true
	}
	// A number may serve one port in each protocol.
	users := map[string][]jsontree.Object{}
	for _, port := range mapsIn(spec["ports"]) {
		number := fmt.Sprint(port["nodePort"])
		clashes := func(other jsontree.Object) bool { return protocolOf(other) == protocolOf(port) }
		if isHeld[number] && !slices.ContainsFunc(users[number], clashes) {
			users[number] = append(users[number], port)
			delete(port, "nodePort")
		}
	}
	number := fmt.Sprint(spec["healthCheckNodePort"])
	if isLoadBalancer && spec["externalTrafficPolicy"] == string(corev1.ServiceExternalTrafficPolicyLocal) && isHeld[number] && users[number] == nil {
		delete(spec, "healthCheckNodePort")
	}
}

func protocolOf(port jsontree.Object) string {
	if protocol := jsontree.GetAs[string](port, "protocol"); protocol != "" {
		return protocol
	}
	return string(corev1.ProtocolTCP)
}
