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
    certificate-authority-data: Z29sZGVuLWNh
users:
- name: admin
  user:
    username: admin
    password: golden-password
    client-certificate-data: Z29sZGVuLWNlcnRpZmljYXRl
    client-key-data: Z29sZGVuLWtleQ==
