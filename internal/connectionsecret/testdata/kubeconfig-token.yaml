# Test data. No server accepts these credentials.
apiVersion: v1
kind: Config
current-context: prod
contexts:
- {name: prod, context: {cluster: prod, user: admin}}
clusters:
- name: prod
  cluster:
    server: https://prod.example.com
users:
- name: admin
  user:
    token: golden-token
