package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An objectTemplate describes one of the workload's five kinds. NAME and VALUE in its text are placeholders.
type objectTemplate struct{ kind, path, text string }

const (
	corePath = "/api/v1/namespaces/%s/"
	rbacPath = "/apis/rbac.authorization.k8s.io/v1/namespaces/%s/"
	metadata = "metadata:\n  name: NAME\n  labels:\n    app.kubernetes.io/name: NAME\n    app.kubernetes.io/part-of: benchmark\n"
	filler   = "0123456789abcdefghijklmnopqrstuvwxyz0123456789abcdefghijklmnopqrstuvwxyz"
)

// ConfigMap comes last, so that the edited object ends the file and timing the edit covers kubectl's whole run.
var objectTemplates = []objectTemplate{
	{"ServiceAccount", corePath + "serviceaccounts", "apiVersion: v1\nkind: ServiceAccount\n" + metadata + "automountServiceAccountToken: false\n"},
	{"Role", rbacPath + "roles", "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n" + metadata +
		"rules:\n- apiGroups: [\"\"]\n  resources: [configmaps]\n  resourceNames: [NAME]\n  verbs: [get, watch]\n"},
	{"RoleBinding", rbacPath + "rolebindings", "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n" + metadata +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}\nsubjects:\n- {kind: ServiceAccount, name: NAME}\n"},
	{"Secret", corePath + "secrets", "apiVersion: v1\nkind: Secret\n" + metadata + "stringData:\n  token: " + filler + "\n"},
	{"ConfigMap", corePath + "configmaps", "apiVersion: v1\nkind: ConfigMap\n" + metadata + "data:\n  setting: VALUE\n  filler: " + filler + "\n"},
}

// A workload is a number of objects in one namespace. The last ConfigMap holds the value that is edited.
type workload struct {
	namespace string
	objects   int
	value     string
}

func (w workload) objectsPerKind() int { return w.objects / len(objectTemplates) }

func (w workload) editedName() string { return "o" + strconv.Itoa(w.objectsPerKind()-1) }

// object returns the path and the text of one of the objects.
func (w workload) object(i int) (path, text string) {
	s, name, value := objectTemplates[i%len(objectTemplates)], "o"+strconv.Itoa(i/len(objectTemplates)), "steady"
	if name == w.editedName() {
		value = w.value
	}
	return fmt.Sprintf(s.path, w.namespace) + "/" + name, strings.NewReplacer("NAME", name, "VALUE", value).Replace(s.text)
}

func (w workload) file() string {
	var file strings.Builder
	for i := range w.objects {
		_, text := w.object(i)
		file.WriteString("---\n" + text)
	}
	return file.String()
}

// template renders the same objects from the value "setting".
func (w workload) template() string {
	text := fmt.Sprintf("{{ range $i := until %d }}\n", w.objectsPerKind())
	fill := strings.NewReplacer("NAME", "o{{ $i }} ", "VALUE", fmt.Sprintf(`{{ eq $i %d | ternary $.setting "steady" }}`, w.objectsPerKind()-1))
	for _, s := range objectTemplates {
		text += "---\n" + fill.Replace(s.text)
	}
	return text + "{{ end }}"
}

// templateIn is template with a namespace in each object.
func (w workload) templateIn(namespace string) string {
	return strings.ReplaceAll(w.template(), "\nmetadata:\n", "\nmetadata:\n  namespace: "+namespace+"\n")
}

func newRESTClient(config *rest.Config) (rest.Interface, error) {
	config.QPS, config.ContentType = -1, runtime.ContentTypeJSON
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return clients.RESTClient(), nil
}

// applyBare sends one object as it is, and reads nothing first.
func (w workload) applyBare(ctx context.Context, restClient rest.Interface, i int) error {
	path, text := w.object(i)
	return restClient.Patch(types.ApplyYAMLPatchType).AbsPath(path).Param("fieldManager", "bare").Body([]byte(text)).Do(ctx).Error()
}

// bundleObjects returns the objects to create on the control plane for a bundle of the workload, whose
// kubeconfig Secret is named after its namespace. The first one holds the manifests or values, so an edit sends only that.
func (w workload) bundleObjects(source string) ([]client.Object, error) {
	bundle := newResource("ManifestBundle", w.namespace)
	spec := map[string]any{"cluster": map[string]any{"secretRef": map[string]any{"name": w.namespace}}, "namespace": w.namespace}
	bundle.Object["spec"] = map[string]any{"forProvider": spec}
	switch source {
	case "inline":
		spec["templates"] = []any{map[string]any{"inline": w.file()}}
		return []client.Object{bundle}, nil
	case "template":
		spec["templates"], spec["values"] = []any{map[string]any{"inline": w.template()}}, map[string]any{"setting": w.value}
		return []client.Object{bundle}, nil
	}
	spec["templates"] = []any{map[string]any{"configMapRef": map[string]any{"name": w.namespace}}}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write([]byte(w.file())); err != nil {
		return nil, err
	}
	err := packer.Close()
	return []client.Object{&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: resourceNamespace, Name: w.namespace},
		BinaryData: map[string][]byte{"objects.yaml.gz": packed.Bytes()},
	}, bundle}, err
}
