apiVersion: v1
clusters:
- cluster:
    server: https://secret-d.example
  name: D_long.long.long.long.long.long.long.long.long.long.long.long.name
- cluster:
    server: https://shoot-a.example
  name: a
- cluster:
    certificate-authority: ca.crt
    server: https://mine.example
  name: a-base
- cluster:
    server: https://vcluster-b.example
  name: b
- cluster:
    server: https://secret-c.example
  name: c
contexts:
- context:
    cluster: D_long.long.long.long.long.long.long.long.long.long.long.long.name
    user: D_long.long.long.long.long.long.long.long.long.long.long.long.name
  name: D_long.long.long.long.long.long.long.long.long.long.long.long.name
- context:
    cluster: a
    user: a
  name: a
- context:
    cluster: b
    user: oidc
  name: b
- context:
    cluster: c
    namespace: apps
    user: c
  name: c
- context:
    cluster: a-base
    user: a-base
  name: mine
current-context: mine
kind: Config
preferences:
  colors: true
users:
- name: D_long.long.long.long.long.long.long.long.long.long.long.long.name
  user:
    token: d1
- name: a
  user:
    token: a1
- name: a-base
  user:
    tokenFile: token.txt
- name: c
  user:
    token: c1
- name: oidc
  user:
    token: person
