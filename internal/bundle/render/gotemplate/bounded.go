package gotemplate

import (
	"fmt"
	"strconv"
	"strings"
)

// This file replaces the Sprig functions whose result grows with a numeric argument.
// Each checks the size of its result before it allocates.

var (
	errTooLong = safeError(fmt.Sprintf("the text would exceed the limit of %d MiB", MaxText>>20))
	errTooMany = safeError(fmt.Sprintf("the sequence would exceed the limit of %d numbers", maxSequence))
)

func until(stop int64) ([]int64, error) {
	return untilStep(0, stop, direction(0, stop))
}

func direction(start, stop int64) int64 {
	if stop < start {
		return -1
	}
	return 1
}

func untilStep(start, stop, step int64) ([]int64, error) {
	return sequence(start, stop, step, false)
}

// sequence counts from start towards stop, and includes stop only if inclusive is set.
// As in Sprig, the result is empty if step is zero or leads away from stop.
func sequence(start, stop, step int64, inclusive bool) ([]int64, error) {
	numbers := []int64{}
	if step == 0 || (start != stop && direction(start, stop) != direction(0, step)) {
		return numbers, nil
	}
	stride := distance(0, step)
	count := distance(start, stop) / stride
	if count > maxSequence {
		return nil, errTooMany
	}
	if inclusive || distance(start, stop)%stride != 0 {
		count++
	}
	for n := start; uint64(len(numbers)) < count; n += step {
		numbers = append(numbers, n)
	}
	return numbers, nil
}

func distance(a, b int64) uint64 {
	return uint64(max(a, b)) - uint64(min(a, b)) //nolint:gosec // Unsigned overflow still gives the right difference.
}

// seq takes "last", "first last" or "first step last".
func seq(args ...int64) (string, error) {
	if len(args) == 0 || len(args) > 3 {
		return "", safeError("it takes one to three numbers")
	}
	first, last := int64(1), args[len(args)-1]
	if len(args) > 1 {
		first = args[0]
	}
	step := direction(first, last)
	if len(args) == 3 {
		step = args[1]
	}
	numbers, err := sequence(first, last, step, true)
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.FormatInt(n, 10)
	}
	return strings.Join(words, " "), err
}

func repeat(count int, text string) (string, error) {
	if count < 0 {
		return "", safeError("the count is negative")
	}
	if len(text) > 0 && count > MaxText/len(text) {
		return "", errTooLong
	}
	return strings.Repeat(text, count), nil
}

func indent(width int, text string) (string, error) {
	if width > MaxText/(1+strings.Count(text, "\n")) {
		return "", errTooLong
	}
	pad, err := repeat(width, " ")
	return pad + strings.ReplaceAll(text, "\n", "\n"+pad), err
}

func nindent(width int, text string) (string, error) {
	indented, err := indent(width, text)
	return "\n" + indented, err
}
