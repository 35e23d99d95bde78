# Syncs the folder team-a: a claim first, then its registration, then what runs on it.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: team-a-clusters
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/acme/platform.git
    targetRevision: main
    path: examples/argocd/team-a
  destination: {name: in-cluster, namespace: team-a}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
    # A Degraded resource fails the sync. Retry, so that the sync continues once someone has fixed it.
    retry:
      limit: 10
      backoff: {duration: 30s, factor: 2, maxDuration: 10m}
