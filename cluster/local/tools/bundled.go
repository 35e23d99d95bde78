package tools

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
)

const vclusterVersion = "0.36.1"

// DownloadBundled downloads the official Linux release of vcluster or helm, for
// the runtime image, to dest. If mirror is set, it is the URL of the folder to
// take the release and its checksum file from.
func DownloadBundled(ctx context.Context, name, arch, mirror, dest string) error {
	folder := func(official string) string { return strings.TrimSuffix(cmp.Or(mirror, official), "/") + "/" }
	switch name {
	case "vcluster":
		base := folder("https://github.com/loft-sh/vcluster/releases/download/v" + vclusterVersion)
		return artifact{url: base + "vcluster-linux-" + arch, checksums: base + "checksums.txt"}.download(ctx, dest)
	case "helm":
		url := folder("https://get.helm.sh") + "helm-v" + helmVersion + "-linux-" + arch + ".tar.gz"
		return artifact{url: url, checksums: url + ".sha256sum", member: "linux-" + arch + "/helm"}.download(ctx, dest)
	default:
		return errors.Errorf("cannot download %q: not one of the image's programs", name)
	}
}
