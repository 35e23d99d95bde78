package apply

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

var (
	// ErrChanged means that the object is no longer in the state that a write was decided on.
	ErrChanged = errors.New("the object keeps changing while it is being written")
	// ErrMoved means that the cluster has stopped serving a kind where it did. That says nothing about its objects.
	ErrMoved = errors.New("the cluster no longer serves this version of the kind")
	// ErrHoldsClaims means that an object is not replaced, as its PersistentVolumeClaims would be deleted with it.
	ErrHoldsClaims = errors.New("its claims would be deleted with it")

	// The server has no code for a field that cannot change, only these wordings.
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

// missing returns the resource and the name of what the server says does not exist.
// A path that it does not serve gives 404 as well, but names nothing.
func missing(err error) (resource, name string) {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return "", ""
	}
	return status.Status().Details.Kind, status.Status().Details.Name
}

// LacksNamespace reports whether a create failed because its namespace does not exist or is being deleted.
func LacksNamespace(err error) bool {
	resource, _ := missing(err)
	return resource == "namespaces" || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsImmutable reports whether an update failed because it changes a field that cannot change.
func IsImmutable(err error) bool {
	return apierrors.IsInvalid(err) && slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool {
		return immutableWording.MatchString(withoutValue(cause.Message))
	})
}

// A Clash is a field to which another manager has given another value.
type Clash struct{ Manager, Field string }

// A ClashError means that another bundle gives a field of a shared object another value.
type ClashError struct{ Clash }

func (e ClashError) Error() string {
	return "the bundle " + strings.TrimPrefix(e.Manager, managerPrefix) + " gives " + e.Field + " another value"
}

func clashesOf(err error) []Clash {
	var clashes []Clash
	for _, cause := range causesOf(err) {
		if match := conflictManager.FindStringSubmatch(cause.Message); cause.Type == metav1.CauseTypeFieldManagerConflict && match != nil {
			clashes = append(clashes, Clash{match[1], cause.Field})
		}
	}
	slices.SortFunc(clashes, func(a, b Clash) int { return strings.Compare(a.Field+a.Manager, b.Field+b.Manager) })
	return clashes
}

// Explain returns the text of a server's error, one line for all its causes. With discreet it leaves out the
// values that the server quotes: they may be old or reshaped secrets, which no redaction would recognise.
func Explain(err error, discreet bool) string {
	causes := causesOf(err)
	if !apierrors.IsInvalid(err) || len(causes) == 0 || apierrors.IsUnexpectedServerError(err) {
		text := firstLine(err.Error())
		if before, _, found := strings.Cut(text, ", got "); discreet && found {
			return before
		}
		return text
	}
	parts := make([]string, len(causes))
	for i, cause := range causes {
		message := cause.Message
		// A quoted struct would crowd out the reason.
		if bare := withoutValue(message); discreet || len(message)-len(bare) > 100 {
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
	// Older servers print Go syntax, whose end can only be guessed.
	if end := strings.LastIndex(rest, "}: "); end >= 0 {
		return head + redact.Mask + rest[end+1:]
	}
	if !strings.Contains(rest, `"`) && !strings.Contains(rest, "{") {
		return message
	}
	return head + redact.Mask
}
