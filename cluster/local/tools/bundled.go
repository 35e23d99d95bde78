package tools

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
)

const vclusterVersion = "0.36.1"

// DownloadBundled saves the makers' Linux release of a program that the
// runtime image holds, vcluster or helm, at dest. A mirror, if given, replaces
// the address of the folder that holds the release and its checksum file.
func DownloadBundled(ctx context.Context, name, arch, mirror, dest string) error {
	folder := func(makers string) string { return strings.TrimSuffix(cmp.Or(mirror, makers), "/") + "/" }
	switch name {
	case "vcluster":
		base := folder("https://github.com/loft-sh/vcluster/releases/download/v" + vclusterVersion)
		return release{url: base + "vcluster-linux-" + arch, checksums: base + "checksums.txt"}.download(ctx, dest)
	case "helm":
		url := folder("https://get.helm.sh") + "helm-v" + helmVersion + "-linux-" + arch + ".tar.gz"
		return release{url: url, checksums: url + ".sha256sum", member: "linux-" + arch + "/helm"}.download(ctx, dest)
	default:
		return errors.Errorf("cannot download %q: not one of the image's programs", name)
	}
}
