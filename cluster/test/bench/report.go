package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"
)

const mebibyte = 1 << 20

// A figure is one row of a report, with its value in each run.
type figure struct {
	name, unit string
	// limit is the target, or NaN if there is none.
	limit float64
	// everyRun means that the highest value must meet the target, and not only the median.
	everyRun bool
	values   []float64
}

// A report collects the figures of a scenario's runs, in the order in which they were first added.
type report struct{ figures []*figure }

func (r *report) record(f figure, value float64) {
	i := slices.IndexFunc(r.figures, func(known *figure) bool { return known.name == f.name })
	if i < 0 {
		i, r.figures = len(r.figures), append(r.figures, &f)
	}
	r.figures[i].values = append(r.figures[i].values, value)
}

// add records a figure that has no target.
func (r *report) add(name string, value float64, unit string) { r.check(name, value, unit, math.NaN()) }

func (r *report) addTime(name string, took time.Duration) { r.add(name, took.Seconds(), "s") }

func (r *report) addCount(name string, count int) { r.add(name, float64(count), "") }

func (r *report) addMemory(name string, bytes int64) { r.add(name, float64(bytes)/mebibyte, "MiB") }

func (r *report) check(name string, value float64, unit string, limit float64) {
	r.record(figure{name: name, unit: unit, limit: limit}, value)
}

// checkRatio records a time, and its ratio to a time of the same run. The machine's speed varies too much to compare times of different runs.
func (r *report) checkRatio(name string, took, base time.Duration, baseName string, limit float64) {
	r.addTime(name, took)
	r.check(name+", as a ratio", took.Seconds()/base.Seconds(), "x "+baseName, limit)
}

func (r *report) checkCount(name string, count, limit int) {
	r.record(figure{name: name, limit: float64(limit), everyRun: true}, float64(count))
}

func (r *report) checkMemory(name string, bytes int64, limit float64) {
	r.check(name, float64(bytes)/mebibyte, "MiB", limit)
}

func (r *report) print(w io.Writer) {
	for _, f := range r.figures {
		_, _ = fmt.Fprintf(w, "  %-66s %-36s %s\n", f.name, f.summary(), f.verdict())
	}
}

func (f *figure) summary() string {
	text := round(median(f.values)) + " " + f.unit
	if lowest, highest := round(slices.Min(f.values)), round(slices.Max(f.values)); lowest != highest {
		text += " (" + lowest + " to " + highest + ")"
	}
	return text
}

func (f *figure) verdict() string {
	value := median(f.values)
	if f.everyRun {
		value = slices.Max(f.values)
	}
	switch {
	case math.IsNaN(f.limit):
		return ""
	case value <= f.limit:
		return fmt.Sprintf("holds: at most %g", f.limit)
	}
	return fmt.Sprintf("MISSED: at most %g", f.limit)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// round keeps three significant digits, and every digit before the point.
func round(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func timed(do func() error) (time.Duration, error) {
	start := time.Now()
	err := do()
	return time.Since(start), err
}
