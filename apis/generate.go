// Package apis holds the provider's API versions and the recipe that generates their code, CRDs and reference.
package apis

//go:generate rm -rf ../package/crds
//go:generate go tool controller-gen object paths=./... crd:crdVersions=v1 output:crd:artifacts:config=../package/crds
//go:generate go run ../hack/crdtimes ../package/crds
//go:generate go tool angryjet generate-methodsets ./...
//go:generate go run ../hack/apidocs ../package/crds ../docs/api.md
