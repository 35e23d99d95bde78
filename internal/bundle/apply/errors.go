package apply

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var (
	// ErrChanged means that the object has changed since the caller read it. The caller should read it and decide again.
	ErrChanged = errors.New("the object keeps changing while it is being written")
	// ErrVersionGone means that the cluster has stopped serving this version of the kind. Its objects may still exist.
	ErrVersionGone = errors.New("the cluster no longer serves this version of the kind")
	// ErrDeletesClaims means that a StatefulSet is not replaced, because its PersistentVolumeClaims would be deleted with it.
	ErrDeletesClaims = errors.New("its claims would be deleted with it")

	// The API server has no status code for an immutable field, so its messages are matched.
	immutableWording = regexp.MustCompile(`(?i)immutable|may not change|may not be changed|cannot change|cannot be changed|updates to .* are forbidden`)
	conflictManager  = regexp.MustCompile(`conflict with "((?:[^"\\]|\\.)*)"`)
	quotesValue      = regexp.MustCompile(`^(Invalid value|Unsupported value|Duplicate value|Not found): `)
)

func causesOf(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}

// LacksNamespace reports whether a create failed because its namespace does not exist or is being deleted.
func LacksNamespace(err error) bool {
	resource, _ := remote.MissingObject(err)
	return resource == "namespaces" || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsImmutable reports whether an update failed because it changes a field that cannot change.
func IsImmutable(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool {
		return immutableWording.MatchString(withoutValue(cause.Message))
	})
}

// isInconclusive reports whether a request failed for a reason that says nothing about its content.
func isInconclusive(err error) bool {
	return errors.Is(err, ErrChanged) || errors.Is(err, ErrVersionGone) || errors.Is(err, context.Canceled) || remote.IsUnreachable(err) || remote.IsRefused(err) ||
		answer.IsLimit(err)
}

// failsValidation reports whether the kind's own rules refused an object. A policy's refusal has causes without a type.
func failsValidation(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool {
		return strings.HasPrefix(string(cause.Type), "FieldValue")
	})
}

// failsSchema reports whether an apply was refused because its own body has an unknown field or one of a wrong type.
func failsSchema(err error) bool { return says(err, "failed to create typed patch object") }

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// A FieldConflict is a field that another field manager has set to another value.
type FieldConflict struct{ Manager, Field string }

// A FieldConflictError means that another bundle gives a field of a shared object another value.
type FieldConflictError struct{ FieldConflict }

func (e FieldConflictError) Error() string {
	return "the bundle " + strings.TrimPrefix(e.Manager, managerPrefix) + " gives " + e.Field + " another value"
}

func fieldConflicts(err error) []FieldConflict {
	var conflicts []FieldConflict
	for _, cause := range causesOf(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); cause.Type == metav1.CauseTypeFieldManagerConflict && match != nil {
			conflicts = append(conflicts, FieldConflict{match[1], cause.Field})
		}
	}
	slices.SortFunc(conflicts, func(a, b FieldConflict) int { return strings.Compare(a.Field+a.Manager, b.Field+b.Manager) })
	return conflicts
}

// DescribeError returns a server's error as one line. omitValues masks the values that the server quotes:
// they may be old or transformed secrets, which redaction would not recognise.
func DescribeError(err error, omitValues bool) string {
	causes := causesOf(err)
	if !apierrors.IsInvalid(err) || len(causes) == 0 || apierrors.IsUnexpectedServerError(err) {
		text := firstLine(err.Error())
		if before, _, found := strings.Cut(text, ", got "); omitValues && found {
			return before
		}
		return text
	}
	parts := make([]string, len(causes))
	for i, cause := range causes {
		message := cause.Message
		// A long value is masked too, or it would push the reason out of the message.
		if bare := withoutValue(message); omitValues || len(message)-len(bare) > 100 {
			message = bare
		}
		parts[i] = strings.TrimPrefix(cause.Field+": ", ": ") + firstLine(message)
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "; ")
}

// firstLine drops the diff that follows some messages, and keeps a list that merely starts on the next line.
func firstLine(text string) string {
	text = strings.Replace(text, "errors:\n ", "", 1)
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// withoutValue takes the value out of a message such as `Invalid value: "x": must be a number`.
func withoutValue(message string) string {
	head := quotesValue.FindString(message)
	if head == "" {
		return message
	}
	rest := message[len(head):]
	decoder := json.NewDecoder(strings.NewReader(rest))
	if quoted, err := strconv.QuotedPrefix(rest); err == nil {
		return head + redact.Mask + rest[len(quoted):]
	} else if decoder.Decode(&json.RawMessage{}) == nil {
		return head + redact.Mask + rest[decoder.InputOffset():]
	}
	// Older servers print the value in Go syntax, so its end is a guess.
	if end := strings.LastIndex(rest, "}: "); end >= 0 {
		return head + redact.Mask + rest[end+1:]
	}
	if !strings.Contains(rest, `"`) && !strings.Contains(rest, "{") {
		return message
	}
	return head + redact.Mask
}
