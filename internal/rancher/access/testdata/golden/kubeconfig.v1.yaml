apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: UmFuY2hlcidzIENB
    server: https://rancher.example.org/k8s/clusters/c-abcde
  name: prod
contexts:
- context:
    cluster: prod
    user: prod
  name: prod
current-context: prod
kind: Config
users:
- name: prod
  user:
    token: token-abcde:example
