// Package tools finds, installs and builds the programs that the local stack
// and the tests run. Every program has a pinned version, a download is used only
// if it matches the published checksum, and an interrupted or concurrent
// installation never leaves a half-written program in use.
package tools

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/pkg/errors"
)

const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.4.16"
	helmVersion       = "3.19.0"
	lintVersion       = "2.12.2"
	// Tests compare the provider's own rendering with these two.
	helm4Version     = "4.2.0"
	kustomizeVersion = "5.8.1"
)

// A source says where one program comes from: conda-forge if micromamba is on the PATH, else the artifact.
type source struct {
	version      string
	condaPackage string
	program      string // its file's name in the installation
	artifact     artifact
}

func sources(goos, arch string) map[string]source {
	kubernetes := func(name, condaPackage string) source {
		url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", kubernetesVersion, goos, arch, name)
		return source{kubernetesVersion, condaPackage, name, artifact{url: url, checksums: url + ".sha256"}}
	}
	platform := goos + "-" + arch
	etcd := "etcd-v" + etcdVersion + "-" + platform
	etcdBase := "https://github.com/etcd-io/etcd/releases/download/v" + etcdVersion + "/"
	etcdProgram := func(name string) source {
		return source{etcdVersion, "etcd", name, artifact{url: etcdBase + etcd + ".tar.gz", checksums: etcdBase + "SHA256SUMS", member: etcd + "/" + name}}
	}
	helm := func(version string) source {
		url := "https://get.helm.sh/helm-v" + version + "-" + platform + ".tar.gz"
		return source{version, "kubernetes-helm", "helm", artifact{url: url, checksums: url + ".sha256sum", member: platform + "/helm"}}
	}
	kustomizeBase := "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv" + kustomizeVersion + "/"
	lint := "golangci-lint-" + lintVersion
	lintBase := "https://github.com/golangci/golangci-lint/releases/download/v" + lintVersion + "/"

	return map[string]source{
		"kube-apiserver":          kubernetes("kube-apiserver", "kubernetes-server"),
		"kube-controller-manager": kubernetes("kube-controller-manager", "kubernetes-server"),
		"kubectl":                 kubernetes("kubectl", "kubernetes-client"),
		"etcd":                    etcdProgram("etcd"),
		"etcdctl":                 etcdProgram("etcdctl"),
		"helm":                    helm(helmVersion),
		"helm4":                   helm(helm4Version),
		"kustomize": {kustomizeVersion, "kustomize", "kustomize", artifact{
			url:       kustomizeBase + "kustomize_v" + kustomizeVersion + "_" + goos + "_" + arch + ".tar.gz",
			checksums: kustomizeBase + "checksums.txt",
			member:    "kustomize",
		}},
		"golangci-lint": {lintVersion, "golangci-lint", "golangci-lint", artifact{
			url:       lintBase + lint + "-" + platform + ".tar.gz",
			checksums: lintBase + lint + "-checksums.txt",
			member:    lint + "-" + platform + "/golangci-lint",
		}},
	}
}

// Path returns the path of etcd, etcdctl, kube-apiserver, kube-controller-manager,
// kubectl, helm (Helm 3), helm4, kustomize or golangci-lint, and installs it on
// first use. In KUBEBUILDER_ASSETS, each goes by that name.
func Path(ctx context.Context, name string) (string, error) {
	src, ok := sources(runtime.GOOS, runtime.GOARCH)[name]
	if !ok {
		return "", errors.Errorf("cannot install %q: not one of the stack's programs", name)
	}
	if path, err := fromAssets(name); path != "" || err != nil {
		return path, err
	}

	key, install := name+"-"+src.version, func(dir string) error {
		return src.artifact.download(ctx, filepath.Join(dir, "bin", src.program))
	}
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		key, install = "conda-"+src.condaPackage+"-"+src.version, func(dir string) error {
			return run(exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", dir,
				"--override-channels", "--channel", "conda-forge", src.condaPackage+"=="+src.version))
		}
	}
	dir, err := cached(key, install)
	if err != nil {
		return "", errors.Wrapf(err, "cannot install %s %s (or put it in a folder and name that in KUBEBUILDER_ASSETS)", name, src.version)
	}
	return filepath.Join(dir, "bin", src.program), nil
}

// fromAssets looks in KUBEBUILDER_ASSETS. A program that is not there is no
// error, because envtest's own bundles have no kube-controller-manager or helm.
func fromAssets(name string) (string, error) {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" {
		return "", nil
	}
	if _, err := os.Stat(dir); err != nil {
		return "", errors.Wrap(err, "cannot use KUBEBUILDER_ASSETS")
	}
	if path := filepath.Join(dir, name); exists(path) {
		return filepath.Abs(path)
	}
	return "", nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	return errors.Wrapf(err, "cannot run %s:\n%s", cmd, out)
}
