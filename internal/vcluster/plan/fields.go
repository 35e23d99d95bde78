package plan

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/vcluster/endpoint"
)

var (
	distroPath      = jsontree.Dotted("controlPlane.distro")
	serviceTypePath = jsontree.Dotted("controlPlane.service.spec.type")
	podSecurityPath = jsontree.Dotted("policies.podSecurityStandard")
	nodePortsPath   = jsontree.Path{"policies", "resourceQuota", "quota", "services.nodeports"}
	ingressSyncPath = jsontree.Dotted("sync.toHost.ingresses.enabled")
	telemetryPath   = jsontree.Dotted("telemetry.enabled")

	retentionPaths = []jsontree.Path{
		jsontree.Dotted("controlPlane.statefulSet.persistence.volumeClaim.retentionPolicy"),
		jsontree.Dotted("controlPlane.backingStore.etcd.deploy.statefulSet.persistence.volumeClaim.retentionPolicy"),
	}

	distros = []Distro{DistroK3s, DistroK0s, DistroK8s}
)

// A valuesBuilder translates the typed fields of a Request into chart values.
// Applying the same fields to its result changes nothing.
type valuesBuilder struct {
	values jsontree.Object
	// managed lists the values to remove from an imported release once the resource no longer sets them.
	managed []jsontree.Path
}

func (b *valuesBuilder) setManaged(path jsontree.Path, value any) {
	jsontree.Set(b.values, value, path...)
	b.managed = append(b.managed, path)
}

func (b *valuesBuilder) applyFields(r Request, distro Distro) {
	b.setDistro(distro)
	b.setKubernetesVersion(distro, r.KubernetesVersion)
	b.setServiceType("LoadBalancer", r.Expose)
	b.setServiceType("NodePort", r.ExposeLocal)
	b.setIsolation(r.Isolate)
	endpoint.AddToCertificate(b.values, r.Server)
	if r.DisableIngressSync != nil {
		b.setManaged(ingressSyncPath, !*r.DisableIngressSync)
	}
	for _, path := range retentionPaths {
		if r.KeepPVC && jsontree.GetAs[string](b.values, path...) == "Delete" {
			jsontree.Set(b.values, "Retain", path...)
		}
	}
	// The CLI would add this value anyway, and the release would then differ from the desired one.
	if !isSet(b.values, telemetryPath) {
		jsontree.Set(b.values, false, telemetryPath...)
	}
}

// setDistro enables one distro and removes the settings of k3s and k0s if they are not that one.
func (b *valuesBuilder) setDistro(distro Distro) {
	for _, other := range distros {
		if other != distro && other != DistroK8s {
			jsontree.Remove(b.values, distroPath.Join(string(other))...)
		}
	}
	// k8s needs no value, because every chart runs it when no distro is enabled.
	if distro != DistroK8s {
		jsontree.Set(b.values, true, distroPath.Join(string(distro), "enabled")...)
		jsontree.Set(b.values, false, distroPath.Join("k8s", "enabled")...)
	}
}

// setKubernetesVersion sets the version of k8s, or the image tag of k3s or k0s.
func (b *valuesBuilder) setKubernetesVersion(distro Distro, version string) {
	if version == "" {
		return
	}
	version = "v" + strings.TrimPrefix(version, "v")
	if distro == DistroK8s {
		b.setManaged(distroPath.Join("k8s", "version"), version)
		return
	}
	if !strings.Contains(version, "-") {
		version += map[Distro]string{DistroK3s: "-k3s1", DistroK0s: "-k0s.0"}[distro]
	}
	b.setManaged(distroPath.Join(string(distro), "image", "tag"), version)
}

// setServiceType sets the type if enabled is true. If enabled is false, it removes that type but leaves any other.
func (b *valuesBuilder) setServiceType(serviceType string, enabled *bool) {
	switch {
	case ptr.Deref(enabled, false):
		b.setManaged(serviceTypePath, serviceType)
	case enabled != nil && jsontree.GetAs[string](b.values, serviceTypePath...) == serviceType:
		jsontree.Remove(b.values, serviceTypePath...)
	}
}

// setIsolation turns the chart's policies on or off. It must run after the Service's type is set.
func (b *valuesBuilder) setIsolation(isolate *bool) {
	if isolate == nil {
		return
	}
	for _, policy := range []string{"limitRange", "networkPolicy", "resourceQuota"} {
		b.setManaged(jsontree.Path{"policies", policy, "enabled"}, *isolate)
	}
	if !*isolate {
		jsontree.Remove(b.values, podSecurityPath...)
		return
	}
	if jsontree.GetAs[string](b.values, podSecurityPath...) != "restricted" {
		b.setManaged(podSecurityPath, "baseline")
	}
	// The chart's quota allows no node ports, so the host would reject the chart's own Service.
	nodePorts := map[string]int64{"LoadBalancer": 1, "NodePort": 2}[jsontree.GetAs[string](b.values, serviceTypePath...)]
	if nodePorts > 0 && !isSet(b.values, nodePortsPath) {
		b.setManaged(nodePortsPath, nodePorts)
	}
}

// enabledDistro returns the distro that values enable, or "".
func enabledDistro(values jsontree.Object) Distro {
	for _, distro := range distros {
		if jsontree.GetAs[bool](values, distroPath.Join(string(distro), "enabled")...) {
			return distro
		}
	}
	return ""
}

// DeletesVolumeClaims reports whether values make the host delete the volume claims together with their StatefulSet.
func DeletesVolumeClaims(values jsontree.Object) bool {
	return slices.ContainsFunc(retentionPaths, func(path jsontree.Path) bool { return jsontree.GetAs[string](values, path...) == "Delete" })
}
