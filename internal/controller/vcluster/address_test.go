package vcluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAddressOf(t *testing.T) {
	for _, tc := range []struct {
		serviceType          corev1.ServiceType
		ingress, node        string
		server, values, wait string
		want                 address
	}{
		{serviceType: "ClusterIP", want: address{server: "https://dev.team:443"}},
		{serviceType: "LoadBalancer", wait: "no address yet"},
		{serviceType: "LoadBalancer", ingress: "[{hostname: lb.example.com}]", want: address{"https://lb.example.com:443", "dev.team"}},
		{serviceType: "LoadBalancer", ingress: "[{ip: '2001:db8::1'}]", want: address{"https://[2001:db8::1]:443", "dev.team"}},
		{serviceType: "NodePort", wait: "on no node yet"},
		{serviceType: "NodePort", node: "192.0.2.7", want: address{"https://192.0.2.7:30443", "dev.team"}},
		{serviceType: "LoadBalancer", server: "https://a.example.com/", values: "controlPlane: {proxy: {extraSANs: [a.example.com]}}", want: address{server: "https://a.example.com"}},
		{server: "https://a.example.com", want: address{"https://a.example.com", "dev.team"}},
		{values: "controlPlane: {ingress: {enabled: true, host: i.example.com}}", want: address{server: "https://i.example.com"}},
		{values: "exportKubeConfig: {server: 'https://e.example.com'}", want: address{"https://e.example.com", "dev.team"}},
		{values: "exportKubeConfig: {server: 'https://localhost:8443'}", want: address{server: "https://dev.team:443"}},
	} {
		state := running(t, "0.36.1", parse[tree](t, tc.values))
		state.NodeAddress = tc.node
		state.Service = parse[*corev1.Service](t, `{metadata: {name: dev, namespace: team}, spec: {ports: [{name: kubelet, port: 10250}, {name: https, port: 443, nodePort: 30443}]}}`)
		state.Service.Spec.Type = tc.serviceType
		state.Service.Status.LoadBalancer.Ingress = parse[[]corev1.LoadBalancerIngress](t, tc.ingress)
		got, err := addressOf(tc.server, state)
		if wantError(t, err, tc.wait); got != tc.want {
			t.Errorf("got %+v, want %+v", got, tc.want)
		}
	}
}

func TestUnverifiedKubeconfigIsNotPublished(t *testing.T) {
	_, err := readdress([]byte(`{clusters: [{name: c, cluster: {server: "https://localhost:8443", insecure-skip-tls-verify: true}}],
users: [{name: u, user: {token: t}}], contexts: [{name: x, context: {cluster: c, user: u}}]}`), "dev", address{server: "https://dev.team:443"})
	wantError(t, err, "remove exportKubeConfig.insecure")
}
