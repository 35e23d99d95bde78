package vcluster

import (
	"net/url"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

var (
	distroPath      = dotted("controlPlane.distro")
	serviceTypePath = dotted("controlPlane.service.spec.type")
	extraSANsPath   = dotted("controlPlane.proxy.extraSANs")
	podSecurityPath = dotted("policies.podSecurityStandard")
	nodePortsPath   = path{"policies", "resourceQuota", "quota", "services.nodeports"}
	ingressSyncPath = dotted("sync.toHost.ingresses.enabled")
	telemetryPath   = dotted("telemetry.enabled")

	retentionPaths = []path{
		dotted("controlPlane.statefulSet.persistence.volumeClaim.retentionPolicy"),
		dotted("controlPlane.backingStore.etcd.deploy.statefulSet.persistence.volumeClaim.retentionPolicy"),
	}

	distros = []v1alpha1.VClusterDistro{v1alpha1.VClusterDistroK3s, v1alpha1.VClusterDistroK0s, v1alpha1.VClusterDistroK8s}
)

// options turns the typed fields into chart values. Doing so twice changes nothing more.
type options struct {
	values tree
	// managed are the values that go away again with their field.
	managed []path
}

func (o *options) manage(p path, value any) {
	o.values.set(p, value)
	o.managed = append(o.managed, p)
}

func (o *options) apply(p v1alpha1.VClusterParameters, distro v1alpha1.VClusterDistro) {
	o.setDistro(distro)
	o.setKubernetesVersion(distro, p.KubernetesVersion)
	o.setServiceType("LoadBalancer", p.Expose)
	o.setServiceType("NodePort", p.ExposeLocal)
	o.setIsolation(p.Isolate)
	o.addSAN(p.Server)
	if p.DisableIngressSync != nil {
		o.manage(ingressSyncPath, !*p.DisableIngressSync)
	}
	for _, retention := range retentionPaths {
		if p.OnDelete != nil && p.OnDelete.KeepPVC && o.values.text(retention) == "Delete" {
			o.values.set(retention, "Retain")
		}
	}
	// The CLI would add this anyway, and the release would differ from what was sent.
	if o.values.get(telemetryPath) == nil {
		o.values.set(telemetryPath, false)
	}
}

func (o *options) setDistro(distro v1alpha1.VClusterDistro) {
	for _, other := range distros {
		if other != distro && other != v1alpha1.VClusterDistroK8s {
			o.values.remove(distroPath.to(string(other)))
		}
	}
	// k8s is what every chart runs when none is enabled.
	if distro != v1alpha1.VClusterDistroK8s {
		o.values.set(distroPath.to(string(distro), "enabled"), true)
		o.values.set(distroPath.to("k8s", "enabled"), false)
	}
}

func (o *options) setKubernetesVersion(distro v1alpha1.VClusterDistro, version string) {
	if version == "" {
		return
	}
	version = "v" + strings.TrimPrefix(version, "v")
	if distro == v1alpha1.VClusterDistroK8s {
		o.manage(distroPath.to("k8s", "version"), version)
		return
	}
	if !strings.Contains(version, "-") {
		version += map[v1alpha1.VClusterDistro]string{v1alpha1.VClusterDistroK3s: "-k3s1", v1alpha1.VClusterDistroK0s: "-k0s.0"}[distro]
	}
	o.manage(distroPath.to(string(distro), "image", "tag"), version)
}

func (o *options) setServiceType(serviceType string, wanted *bool) {
	switch {
	case ptr.Deref(wanted, false):
		o.manage(serviceTypePath, serviceType)
	case wanted != nil && o.values.text(serviceTypePath) == serviceType:
		o.values.remove(serviceTypePath)
	}
}

func (o *options) setIsolation(isolate *bool) {
	if isolate == nil {
		return
	}
	for _, policy := range []string{"limitRange", "networkPolicy", "resourceQuota"} {
		o.manage(path{"policies", policy, "enabled"}, *isolate)
	}
	if !*isolate {
		o.values.remove(podSecurityPath)
		return
	}
	if o.values.text(podSecurityPath) != "restricted" {
		o.manage(podSecurityPath, "baseline")
	}
	// The chart's quota allows no node ports, and so would refuse its own Service.
	needed := map[string]int64{"LoadBalancer": 1, "NodePort": 2}[o.values.text(serviceTypePath)]
	if needed > 0 && o.values.get(nodePortsPath) == nil {
		o.manage(nodePortsPath, needed)
	}
}

func (o *options) addSAN(server string) {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" {
		return
	}
	if names, _ := o.values.get(extraSANsPath).([]any); !slices.Contains(names, any(u.Hostname())) {
		o.values.set(extraSANsPath, append(slices.Clone(names), u.Hostname()))
	}
}

// enabledDistro returns the distro that values turn on, if any.
func enabledDistro(values tree) v1alpha1.VClusterDistro {
	for _, distro := range distros {
		if values.isTrue(distroPath.to(string(distro), "enabled")) {
			return distro
		}
	}
	return ""
}

// dropsClaims reports whether the host deletes the volume claims together with their StatefulSet.
func dropsClaims(values tree) bool {
	return slices.ContainsFunc(retentionPaths, func(p path) bool { return values.text(p) == "Delete" })
}
