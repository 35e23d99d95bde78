package manifestbundle

import (
	"fmt"
	"strings"
)

// The manifest builders in this file return YAML documents that can be joined with +.

// object returns a document. Its fields, and those of its metadata, are YAML in flow style.
func object(apiVersion, kind, metadata, fields string) string {
	return fmt.Sprintf("---\n{ apiVersion: %s, kind: %s, metadata: { %s }, %s }\n", apiVersion, kind, metadata, fields)
}

// configMap returns a ConfigMap. name may be followed by more metadata, as in "a, namespace: b".
func configMap(name, data string) string {
	return object("v1", "ConfigMap", "name: "+name, "data: { "+data+" }")
}

func configMaps(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		b.WriteString(configMap(name, "key: value"))
	}
	return b.String()
}

func namespace(name string) string { return object("v1", "Namespace", "name: "+name, "") }

// annotated returns a name followed by one of the provider's annotations, to pass as the name of a manifest.
func annotated(name, annotation, value string) string {
	return fmt.Sprintf("%s, annotations: {%s%s: %q}", name, prefix, annotation, value)
}

func kept(name string) string        { return annotated(name, "keep", "true") }
func recreated(name string) string   { return annotated(name, "recreate", "true") }
func wave(name string, n int) string { return annotated(name, "wave", fmt.Sprint(n)) }

func deployment(name string, replicas int, container string) string {
	return object("apps/v1", "Deployment", "name: "+name, fmt.Sprintf(`spec: {replicas: %d, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, %s}]}}}`, replicas, container))
}

func job(name, image, spec string) string {
	return object("batch/v1", "Job", "name: "+name, fmt.Sprintf(
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: %s}]}}, %s}", image, spec))
}

func volumeClaim(name, size string) string {
	return object("v1", "PersistentVolumeClaim", "name: "+name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
}

// group returns an API group that is unique to this test.
func (f *fixture) group() string      { return f.Namespace + ".example.org" }
func (f *fixture) widgetKind() string { return "Widget." + f.group() }
func (f *fixture) crdName() string    { return "widgets." + f.group() }

// crd gives each Widget a default status, so that a bundle does not wait for a controller to write one.
func (f *fixture) crd() string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: "+f.crdName(), `spec: {group: `+f.group()+`,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true,
  properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {phase: Idle} } } } } }]}`)
}

func (f *fixture) widget(name string) string {
	return object(f.group()+"/v1", "Widget", "name: "+name, "spec: {size: 1}")
}
