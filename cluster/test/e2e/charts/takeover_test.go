package charts

import (
	"slices"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

const takeOver = "{existing: TakeOver, wait: false}"

func (f *fixture) helmInstall(program string, files tarball.Files, args ...string) {
	f.t.Helper()
	_, err := f.helm(program, append([]string{"upgrade", "--install", app, files.Write(f.t)}, args...)...)
	framework.Check(f.t, err)
}

func (f *fixture) helmRecords() []string {
	return slices.DeleteFunc(f.target.Names("Secret"), func(name string) bool { return !strings.HasPrefix(name, "sh.helm.release") })
}

func TestTakeOverChangesNothingAndRetiresTheRelease(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"helm", "helm4"} {
		t.Run(program, func(t *testing.T) {
			f := newFixture(t)
			provider, jobs := f.OwnProvider(), f.completeJobs()
			files := randomChart().With(tarball.Files{
				"templates/release.yaml": configMap("release", release),
				"templates/block.yaml":   "apiVersion: v1\nkind: Secret\nmetadata: {name: block}\nstringData:\n  last: |+\n    text \n",
				"templates/hooks.yaml":   hookJob("migrate", "pre-install,pre-upgrade", "", ""),
			})
			f.helmInstall(program, files, "--set-string=v=one")
			f.helmInstall(program, files, "--set-string=v=two")
			jobs.take()
			secret, checksum, described := f.secret("db"), f.podChecksum(), f.target.Get("ConfigMap", "release").Field("data")
			block := f.secret("block")
			f.Protect(secret["password"])

			f.put(files, takeOver, "values: {v: two}", "managementPolicies: [Observe]")
			want(t, "take-overs in the preview", 5, f.WaitNotReady(kind, app, "HeldByPolicy").Int("status.atProvider.plan.takeOver"))
			want(t, "writes of the preview", 0, len(f.writes()))

			f.putReady(files, takeOver, "values: {v: two}")
			want(t, "the Secret", secret, f.secret("db"))
			want(t, "a block scalar, which the versions of Helm end differently", block, f.secret("block"))
			want(t, "the pods' checksum", checksum, f.podChecksum())
			want(t, "what the chart knows of its release", described, f.target.Get("ConfigMap", "release").Field("data"))
			want(t, "hooks", nil, jobs.take())
			want(t, "Helm's records", nil, f.helmRecords())
			want(t, "Helm's mark", "", f.target.Get("Secret", "db").GetAnnotations()["meta.helm.sh/release-name"])
			if _, err := f.helm(program, "uninstall", app); err == nil {
				t.Error("helm uninstall still finds the release")
			}
			f.wantAtRest(provider)

			f.putReady(files, takeOver, "values: {v: three}")
			want(t, "the next revision", "3", f.target.Get("ConfigMap", "release").Str("data.revision"))
			want(t, "its hooks, in the place of Helm's", []string{"migrate"}, jobs.take())
			want(t, "its Secret", secret, f.secret("db"))
			want(t, "its block scalar", block, f.secret("block"))
			want(t, "its pods' checksum", checksum, f.podChecksum())

			// Helm has kept no key of the authority, so another certificate needs another authority.
			f.putReady(files, takeOver, "values: {v: three, host: shop.example.com}")
			f.wantValidCertificate("shop.example.com")
			want(t, "the password beside a new certificate", secret["password"], f.secret("db")["password"])
			want(t, "that the pods restart for it", true, f.podChecksum() != checksum)
		})
	}
}

func TestTakeOverPrunesWhatOnlyTheReleaseHad(t *testing.T) {
	f := newFixture(t)
	files := chart("main.yaml", configMap("main", release))
	f.helmInstall("helm4", files.With(tarball.Files{
		"templates/old.yaml": configMap("old", "") + configMap("moved", "") + configMap("kept, annotations: {helm.sh/resource-policy: keep}", ""),
	}))
	f.target.Annotate("ConfigMap", "moved", "meta.helm.sh/release-name", "another")
	f.put(files, takeOver, "values: {v: one}", "managementPolicies: [Observe]")
	want(t, "deletes in the preview", 1, f.WaitNotReady(kind, app, "HeldByPolicy").Int("status.atProvider.plan.delete"))
	f.put(files, takeOver, "values: {v: one}", "prune: {maxPercent: 10}")
	held := f.WaitNotSynced(kind, app, "PruneHeld", "ConfigMap "+f.Namespace+"/old")
	f.Annotate(kind, app, prefix+"approve-prune", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	want(t, "ConfigMaps", []string{"kept", "kube-root-ca.crt", "main", "moved"}, f.target.Names("ConfigMap"))
	want(t, "the revision, as the values have changed", "2", f.target.Get("ConfigMap", "main").Str("data.revision"))
}

func TestAValueThatCannotBeRecoveredIsShownFirst(t *testing.T) {
	f := newFixture(t)
	files := chart("all.yaml", configMap("hashed", `v: "{{ randAlphaNum 20 | sha256sum }}", plain: "{{ randAlphaNum 20 }}"`))
	f.helmInstall("helm4", files)
	before := f.target.Get("ConfigMap", "hashed")
	f.put(files, takeOver)
	held := f.WaitNotSynced(kind, app, "GeneratedValuesLost", "ConfigMap hashed")
	paths := held.Str("status.atProvider.plan.changes.0.paths")
	if !strings.Contains(paths, "/data/v") || strings.Contains(paths, "/data/plain") {
		t.Errorf("the plan changes %s", paths)
	}
	want(t, "writes while held", 0, len(f.writes()))
	f.Annotate(kind, app, prefix+"regenerate", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	want(t, "the value that could be read back", before.Str("data.plain"), f.target.Get("ConfigMap", "hashed").Str("data.plain"))
	want(t, "Helm's records", nil, f.helmRecords())
}

func TestTakeOverRestartsPodsWhoseConfigurationChanges(t *testing.T) {
	f := newFixture(t)
	files := chart("web.yaml", checksummedDeployment, "secret.yaml", configMap("settings", `key: "{{ randAlphaNum 20 }}", v: "{{ .Values.v }}"`))
	f.helmInstall("helm4", files, "--set-string=v=one")
	checksum, key := f.podChecksum(), f.target.Get("ConfigMap", "settings").Str("data.key")
	f.putReady(files, takeOver, "values: {v: two}")
	want(t, "the key", key, f.target.Get("ConfigMap", "settings").Str("data.key"))
	want(t, "that the pods restart", true, f.podChecksum() != checksum)
}

func TestAReleaseStaysUnlessItIsTakenOver(t *testing.T) {
	f := newFixture(t)
	files := chart("main.yaml", configMap("main", ""), "old.yaml", configMap("old", ""))
	f.helmInstall("helm4", files)
	f.putReady(files.With(tarball.Files{"templates/old.yaml": ""}))
	want(t, "Helm's records under Share", 1, len(f.helmRecords()))
	f.putReady(chart("main.yaml", configMap("main", "")).With(tarball.Files{"Chart.yaml": "{apiVersion: v2, name: other, version: 1.0.0}"}), takeOver)
	f.WaitEvent(kind, app, "ReleaseNotTakenOver", "not of other")
	want(t, "Helm's records of another chart", 1, len(f.helmRecords()))
	f.target.Get("ConfigMap", "old")

	f.putReady(files.With(tarball.Files{"templates/old.yaml": ""}), takeOver)
	want(t, "Helm's records", nil, f.helmRecords())
	f.wantMissing("ConfigMap", "old")
}

func TestTakeOverWaitsForHelm(t *testing.T) {
	f := newFixture(t)
	files := chart("all.yaml", configMap("main", "")+hookJob("slow", "pre-install", "", ""))
	folder, installed := files.Write(t), make(chan error, 1)
	go func() {
		_, err := f.helm("helm", "install", app, folder)
		installed <- err
	}()
	f.target.WaitExists("Job", "slow")
	f.put(files, takeOver)
	f.WaitNotSynced(kind, app, "RenderFailed", "pending-install")
	f.endJob("slow", true)
	framework.Check(t, <-installed)
	f.WaitReady(kind, app)
	want(t, "Helm's records", nil, f.helmRecords())
}

func TestARefusedBundleRunsNoHookAndCanStillTakeOver(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	files := chart("all.yaml", configMap("main", release)+secretOf("db", `password: "{{ randAlphaNum 20 }}"`)+
		hookJob("create", "pre-install", deleteIfSucceeded, "")+hookJob("migrate", "pre-upgrade", deleteIfSucceeded, "")+hookJob("seed", "post-install", deleteIfSucceeded, ""))
	f.helmInstall("helm", files)
	f.put(files, "existing: Refuse")
	f.WaitNotSynced(kind, app, "Conflict", "existing is Refuse")
	want(t, "writes", 0, len(f.writes()))

	f.helmInstall("helm", files)
	f.helmInstall("helm", files)
	jobs.take()
	described, secret := f.target.Get("ConfigMap", "main").Field("data"), f.secret("db")
	f.putReady(files, takeOver)
	want(t, "hooks", nil, jobs.take())
	want(t, "what the chart knows of its release", described, f.target.Get("ConfigMap", "main").Field("data"))
	want(t, "the Secret", secret, f.secret("db"))
}

func TestSharingAHelmReleaseIsNoInstall(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	files := chart("all.yaml", configMap("main", "")+hookJob("create", "pre-install", deleteIfSucceeded, "")+hookJob("migrate", "pre-upgrade", deleteIfSucceeded, ""))
	f.helmInstall("helm", files)
	jobs.take()
	f.putReady(files)
	want(t, "hooks", []string{"migrate"}, jobs.take())
}

func TestTakeOverAfterRollbacks(t *testing.T) {
	f := newFixture(t)
	files := chart("main.yaml", configMap("main", release))
	f.helmInstall("helm", files, "--set-string=v=one")
	for _, revision := range []string{"1", "3"} {
		f.helmInstall("helm", files, "--set-string=v=two")
		_, err := f.helm("helm", "rollback", app, revision)
		framework.Check(t, err)
	}
	described := f.target.Get("ConfigMap", "main").Field("data")
	f.putReady(files, takeOver, "values: {v: one}")
	want(t, "what the chart knows of its release", described, f.target.Get("ConfigMap", "main").Field("data"))
	f.putReady(files, takeOver, "values: {v: two}")
	want(t, "the next revision", "6", f.target.Get("ConfigMap", "main").Str("data.revision"))
}

func TestTakeOverPrunesWhatEachFailedUpgradeHasLeft(t *testing.T) {
	f := newFixture(t)
	files := chart("main.yaml", configMap("main", "")+configMap("more", ""))
	f.helmInstall("helm", files)
	for _, name := range []string{"left-a", "left-b"} {
		broken := files.With(tarball.Files{"templates/broken.yaml": configMap(name, "") + "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: Wrong}}"})
		_, err := f.helm("helm", "upgrade", app, broken.Write(t))
		want(t, "that the upgrade fails and leaves an object", true, err != nil && f.target.Exists("ConfigMap", name))
	}
	f.putReady(files, takeOver)
	want(t, "ConfigMaps", []string{"kube-root-ca.crt", "main", "more"}, f.target.Names("ConfigMap"))
}
