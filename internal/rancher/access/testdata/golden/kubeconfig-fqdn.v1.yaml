apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: UmFuY2hlcidzIENB
    server: https://rancher.example.org/k8s/clusters/c-abcde
  name: prod
- cluster:
    certificate-authority-data: dGhlIGVuZHBvaW50J3MgQ0E=
    server: https://api.example.org
  name: prod-fqdn
contexts:
- context:
    cluster: prod
    user: prod
  name: prod
- context:
    cluster: prod-fqdn
    user: prod
  name: prod-fqdn
current-context: prod
kind: Config
users:
- name: prod
  user:
    token: token-abcde:example
