# A cluster made with kubeadm. Store its kubeconfig first:
#   kubectl create secret generic kubeadm-admin --from-file=kubeconfig=admin.conf
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: ExternalCluster
metadata:
  name: lab
  namespace: default
  labels: {env: dev}
spec:
  forProvider:
    secretRef: {name: kubeadm-admin}
  writeConnectionSecretToRef:
    name: lab-connection
