package main

import (
	"fmt"
	"slices"
	"time"
)

const mebibyte = 1 << 20

func printRow(what, figure string) { fmt.Printf("  %-44s %s\n", what, figure) }

func printVerdict(what, figure, target string, holds bool) {
	verdict := "holds"
	if !holds {
		verdict = "MISSED"
	}
	printRow(what, fmt.Sprintf("%-36s %-24s %s", figure, target, verdict))
}

func checkRatio(what string, took, base time.Duration, baseName string, limit float64) {
	ratio := took.Seconds() / base.Seconds()
	printVerdict(what, fmt.Sprintf("%s = %.2f x %s", seconds(took), ratio, baseName), fmt.Sprintf("at most %g x", limit), ratio <= limit)
}

func checkCount(what string, count, limit int) {
	printVerdict(what, fmt.Sprint(count), fmt.Sprint("at most ", limit), count <= limit)
}

func checkMemory(what string, bytes int64, limit float64) {
	printVerdict(what, mebibytes(bytes), fmt.Sprintf("at most %g MiB", limit), float64(bytes) <= limit*mebibyte)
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
