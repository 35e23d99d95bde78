# ManifestBundle team/app: revision 61424dc63536, 5 objects, default namespace apps
---
# templates[0], line 1
apiVersion: v1
data:
  limits: '{"memory":2}'
  sum: sum-canar
  ttl: "9007199254740993"
  url: postgres://app:canary-7@db
  zones: a,b
kind: ConfigMap
metadata:
  labels:
    tier: web
  name: settings
  namespace: apps
---
# templates[0], line 14
apiVersion: example.com/v1
kind: Login
metadata:
  name: app
spec:
  pin: 987654
---
# templates[0], line 19
apiVersion: v1
data:
  password: Y2FuYXJ5LTc=
kind: Secret
metadata:
  name: login
---
# ConfigMap alerts key rules.yaml.gz, line 1, wave 1, keep
apiVersion: v1
data:
  summary: '{{ $labels.pod }} is down'
kind: ConfigMap
metadata:
  name: rules
---
# Secret private key token.yaml, line 1
apiVersion: example.com/v1
kind: Token
metadata:
  name: apps
spec:
  value: canary-8
