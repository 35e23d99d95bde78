apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Y2E=
    disable-compression: true
    extensions:
    - extension:
        big: 9007199254740993
        "on": "yes"
      name: note
    proxy-url: socks5://proxy.example:1080
    server: https://one.example:6443/k8s
    tls-server-name: api
  name: verified
contexts:
- context:
    cluster: verified
    extensions:
    - extension:
        "n": 1
      name: note
    namespace: apps
    user: "007"
  name: token
current-context: token
kind: Config
users:
- name: "007"
  user:
    as: bob
    as-groups:
    - a
    - b
    as-uid: "7"
    as-user-extra:
      k:
      - v
    client-certificate-data: Y3J0
    client-key-data: a2V5
    extensions:
    - extension:
        owner: ops
      name: note
    token: example-token
