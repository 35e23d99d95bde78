package manifestbundle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// processUsage returns the resident bytes and the CPU time so far of a process and its children.
func processUsage(pid int) (memory int, cpu time.Duration) {
	self, _ := process.ReadStat(pid)
	for _, stat := range append(process.Descendants(pid), self) {
		memory += int(stat.ResidentBytes)
		cpu += stat.CPU
	}
	return memory, cpu
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

// This test is not parallel. Beside the others, the runaway templates would get too little CPU to reach their limits in time.
func TestRunawayTemplateFailsOnlyItsOwnBundle(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads memory and processor time from /proc")
	}
	f := newSerialFixture(t)
	pid := f.OwnProviderWithoutRace().PID()
	runaways := map[string]string{
		"until":    "{{ until 2000000000 }}",
		"repeat":   `{{ repeat 2000000000 "x" }}`,
		"include":  `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`,
		"silent":   "{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}",
		"doubling": `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`,
		"output":   `{{ $m := repeat 1000000 "x" }}{{ range 70 }}# {{ $m }}` + "\n{{ end }}",
		"objects":  "{{ range 10001 }}\n" + configMaps("c{{ . }}") + "{{ end }}",
		"nesting":  `{{ repeat 100000 "[" }}`,
		"aliases":  aliasBomb(),
	}
	for name, template := range runaways {
		f.putBundle(name, template)
	}
	f.putBundle("app", configMaps("a"))

	peak := 0
	framework.Within(t, 3*framework.Timeout, func() error {
		for range 10 {
			memory, _ := processUsage(pid)
			peak = max(peak, memory)
			time.Sleep(20 * time.Millisecond)
		}
		for _, bundle := range f.List(kind) {
			if !bundle.Ready() && bundle.Condition("Synced").Reason != "RenderFailed" {
				return errors.New(bundle.Summary())
			}
		}
		return nil
	})
	for name := range runaways {
		f.WaitNotSynced(kind, name, "RenderFailed", "templates[0]")
	}
	f.wantConfigMaps("a")
	if t.Logf("The provider and its children peaked at %d MiB", peak>>20); peak >= 512<<20 {
		t.Error("want less than 512 MiB")
	}

	// A render that exceeded a limit is not run again by a later reconcile.
	_, before := processUsage(pid)
	f.Reconcile(kind, "silent")
	framework.Consistently(t, 3*time.Second, func() error {
		if _, now := processUsage(pid); now-before > time.Second {
			return errors.Errorf("it has used %s of processor time since the refusals", now-before)
		}
		return nil
	})
}

// longNames renders ConfigMaps whose names do not compress.
func longNames(count, length int) string {
	return fmt.Sprintf(`{{ range $i := until %d }}{{ $n := "c" }}{{ range 4 }}{{ $n = print $n (sha256sum (print $i $n)) }}{{ end }}`+"\n%s{{ end }}",
		count, configMaps(fmt.Sprintf("{{ trunc %d $n }}", length)))
}

func TestStatusOfAHugeFailureCanBeSaved(t *testing.T) {
	f := newFixture(t)
	f.OwnProviderWithoutRace()
	f.useProxy().Inject(faultproxy.Match{Writes: true}, faultproxy.Answer(http.StatusUnprocessableEntity))
	f.putBundle("app", longNames(5000, 200))
	bundle := f.WaitNotSynced(kind, "app", "ApplyFailed")
	counts, changes := planOf(bundle)
	want(t, "plan", [3]int64{5000, 0, 0}, counts)
	want(t, "listed changes", 50, len(changes))
	stored, err := json.Marshal(bundle.Object)
	framework.Check(t, err)
	if len(stored) > 1<<20 {
		t.Errorf("the bundle takes %d bytes", len(stored))
	}
	f.deleteBundle("app")
}

func TestInventoryThatCannotBeSavedIsRefusedBeforeAnyWrite(t *testing.T) {
	f := newFixture(t)
	f.OwnProviderWithoutRace()
	f.putBundle("app", longNames(10000, 253))
	f.WaitNotSynced(kind, "app", "TooLarge")
	f.wantNone("write", f.requests().Writes())
	f.deleteBundle("app")
}
