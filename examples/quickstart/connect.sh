#!/bin/sh
# Stores a kubeconfig for kubectl's current cluster in the Secret bundle-quickstart/this-cluster.
# Its token can edit only that namespace, and lasts up to a day. Run this again for a new token.
#
# Your own kubeconfig is not stored: it has more rights than a trial needs, and the provider
# refuses one that runs a program, as those of EKS, GKE and AKS do.
set -eu
namespace=bundle-quickstart

kubectl wait --for=condition=Established crd/manifestbundles.clusters.m.crossplane.io

kubectl apply --server-side -f - <<EOF
apiVersion: v1
kind: Namespace
metadata: {name: $namespace}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: bundle, namespace: $namespace}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bundle, namespace: $namespace}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: bundle, namespace: $namespace}]
EOF

cluster=$(kubectl config view --minify --flatten -o 'jsonpath={.clusters[0].cluster}')
token=$(kubectl -n $namespace create token bundle --duration=24h)

# A client-side apply would copy the token into an annotation.
kubectl apply --server-side -f - <<EOF
apiVersion: v1
kind: Secret
metadata: {name: this-cluster, namespace: $namespace}
stringData:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters: [{name: this, cluster: $cluster}]
    users: [{name: bundle, user: {token: $token}}]
    contexts: [{name: this, context: {cluster: this, user: bundle}}]
    current-context: this
EOF
