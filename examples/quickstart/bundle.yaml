# A first bundle. Run connect.sh first: it creates the namespace and the Secret.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata: {name: hello, namespace: bundle-quickstart}
spec:
  forProvider:
    cluster: {secretRef: {name: this-cluster}}
    namespace: bundle-quickstart
    values: {name: world}
    templates:
    - inline: |
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: hello}
        data: {greeting: "Hello, {{ .name }}"}
