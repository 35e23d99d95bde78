# A kubeconfig to hand out: it has every cluster's address and CA, and no cluster's credential.
# People sign in as themselves, through the oidc user of the base kubeconfig.
apiVersion: v1
kind: Secret
metadata:
  name: team-base
  namespace: default
stringData:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    users:
    - name: oidc
      user:
        exec:
          apiVersion: client.authentication.k8s.io/v1
          command: kubectl
          args: [oidc-login, get-token, --oidc-issuer-url=https://login.example.com, --oidc-client-id=kubernetes]
          interactiveMode: IfAvailable
---
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: KubeconfigMerge
metadata:
  name: team
  namespace: default
spec:
  forProvider:
    base:
      secretRef: {name: team-base}
    sources:
    - selector: {}
      user: oidc
  writeConnectionSecretToRef:
    name: team-kubeconfig
