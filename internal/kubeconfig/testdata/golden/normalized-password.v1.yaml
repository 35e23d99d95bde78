apiVersion: v1
clusters:
- cluster:
    insecure-skip-tls-verify: true
    server: https://two.example
  name: insecure
contexts:
- context:
    cluster: insecure
    user: "no"
  name: password
current-context: password
kind: Config
users:
- name: "no"
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      args:
      - -q
      command: login
      env:
      - name: A
        value: b
      installHint: ask
      interactiveMode: Never
      provideClusterInfo: true
    password: example-password
    username: ann
