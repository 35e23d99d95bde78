package main

import (
	"fmt"
	"slices"
	"time"
)

const mebibyte = 1 << 20

func note(what, figure string) { fmt.Printf("  %-44s %s\n", what, figure) }

func judge(what, figure, target string, holds bool) {
	verdict := "holds"
	if !holds {
		verdict = "MISSED"
	}
	note(what, fmt.Sprintf("%-36s %-24s %s", figure, target, verdict))
}

func judgeRatio(what string, took, base time.Duration, baseName string, limit float64) {
	ratio := took.Seconds() / base.Seconds()
	judge(what, fmt.Sprintf("%s = %.2f x %s", seconds(took), ratio, baseName), fmt.Sprintf("at most %g x", limit), ratio <= limit)
}

func judgeCount(what string, count, limit int) {
	judge(what, fmt.Sprint(count), fmt.Sprint("at most ", limit), count <= limit)
}

func judgeMemory(what string, bytes int64, limit float64) {
	judge(what, mebibytes(bytes), fmt.Sprintf("at most %g MiB", limit), float64(bytes) <= limit*mebibyte)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func mebibytes(bytes int64) string { return fmt.Sprintf("%.2f MiB", float64(bytes)/mebibyte) }

type timings []time.Duration

func (t timings) median() time.Duration { return slices.Sorted(slices.Values(t))[len(t)/2] }

func (t timings) String() string {
	return fmt.Sprintf("%s (%.3f to %.3f)", seconds(t.median()), slices.Min(t).Seconds(), slices.Max(t).Seconds())
}

func timed(do func() error) (time.Duration, error) {
	start := time.Now()
	err := do()
	return time.Since(start), err
}
