apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Y2E=
    server: https://lb.example.com:443
    tls-server-name: dev.team
  name: dev
contexts:
- context:
    cluster: dev
    user: dev
  name: dev
current-context: dev
kind: Config
users:
- name: dev
  user:
    token: t
