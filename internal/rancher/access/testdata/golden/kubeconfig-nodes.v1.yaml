apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: UmFuY2hlcidzIENB
    server: https://rancher.example.org/k8s/clusters/c-abcde
  name: prod
- cluster:
    certificate-authority-data: dGhlIGNsdXN0ZXIncyBDQQ==
    server: https://192.0.2.1:6443
  name: prod-control-1
- cluster:
    certificate-authority-data: dGhlIGNsdXN0ZXIncyBDQQ==
    server: https://[2001:db8::1]:6443
  name: prod-metal
contexts:
- context:
    cluster: prod
    user: prod
  name: prod
- context:
    cluster: prod-control-1
    user: prod
  name: prod-control-1
- context:
    cluster: prod-metal
    user: prod
  name: prod-metal
current-context: prod
kind: Config
users:
- name: prod
  user:
    token: token-abcde:example
