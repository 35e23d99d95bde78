# A Helm chart that is kept in a ConfigMap:
#   kubectl create configmap guestbook --from-file guestbook-0.1.0.tgz
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ManifestBundle
metadata:
  name: guestbook
  namespace: default
spec:
  forProvider:
    cluster:
      ref: {kind: Shoot, name: prod}
    namespace: guestbook
    createNamespace: true
    templates:
    - configMapRef: {name: guestbook, key: guestbook-0.1.0.tgz}
      helm:
        values: |
          title: Guestbook of {{ cluster.name }}
