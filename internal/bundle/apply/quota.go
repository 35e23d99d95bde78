package apply

import (
	"encoding/json"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// The server gives the figures of an exceeded quota only in its message.
var exceededQuota = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$`)

// fitsQuotaWithout reports whether a create was refused for a quota that has room for it once the object old has gone.
func fitsQuotaWithout(id inventory.ID, old jsontree.Object, refusal error) bool {
	if !apierrors.IsForbidden(refusal) {
		return false
	}
	figures := exceededQuota.FindStringSubmatch(refusal.Error())
	if figures == nil {
		return false
	}
	requested, used, limited := parseAmounts(figures[1]), parseAmounts(figures[2]), parseAmounts(figures[3])
	for name, total := range requested {
		total.Add(used[name])
		if total.Sub(usageOf(id, old, name)); total.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return requested != nil && used != nil && limited != nil
}

// parseAmounts reads a list such as pods=1,requests.cpu=500m. It returns nil if that is malformed.
func parseAmounts(list string) map[string]resource.Quantity {
	amounts := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		// The message is a remote server's, and arithmetic on 1e999999999 would not end.
		if !plainAmount.MatchString(text) {
			return nil
		}
		amounts[name], _ = resource.ParseQuantity(text)
	}
	return amounts
}

var plainAmount = regexp.MustCompile(`^[0-9]{1,20}(\.[0-9]{1,9})?([numkMGTPE]|[KMGTPE]i|e[0-9]{1,2})?$`)

// usageOf returns how much of a quota's resource an object uses, at least.
func usageOf(id inventory.ID, object jsontree.Object, name string) resource.Quantity {
	count := func(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }
	spec := jsontree.GetAs[jsontree.Object](object, "spec")
	if class, rest, found := strings.Cut(name, ".storageclass.storage.k8s.io/"); found {
		if name = rest; spec["storageClassName"] != class {
			return count(0)
		}
	}
	switch {
	case strings.HasPrefix(name, "count/"):
	case kindOf(id) == podKind:
		return podUsage(object, name)
	case name == string(corev1.ResourceRequestsStorage):
		amount, _ := parseQuantity(jsontree.GetAs[string](spec, "resources", "requests", "storage"))
		return amount
	case name == string(corev1.ResourceServicesLoadBalancers) && spec["type"] != string(corev1.ServiceTypeLoadBalancer):
		return count(0)
	case name == string(corev1.ResourceServicesNodePorts):
		n := 0
		for _, port := range mapsIn(spec["ports"]) {
			if port["nodePort"] != nil {
				n++
			}
		}
		return count(n)
	}
	return count(1)
}

func podUsage(object jsontree.Object, name string) (total resource.Quantity) {
	var pod corev1.Pod
	data, err := json.Marshal(object)
	if err != nil || costlyPodQuantity.Match(data) || json.Unmarshal(data, &pod) != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return total
	}
	if name == string(corev1.ResourcePods) {
		return resource.MustParse("1")
	}
	for _, container := range pod.Spec.Containers {
		if limit, isLimit := strings.CutPrefix(name, "limits."); isLimit {
			total.Add(container.Resources.Limits[corev1.ResourceName(limit)])
		} else {
			total.Add(container.Resources.Requests[corev1.ResourceName(strings.TrimPrefix(name, "requests."))])
		}
	}
	return total
}
