// Package condition lets an error say how it shows on a resource: as ordinary waiting (Ready=False)
// or as something that a person must fix (Synced=False), and with which reason. Wrapping an error keeps
// its severity and reason. If several errors in a chain have them, the outermost one counts.
package condition

import (
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
)

// Severity says what an error does to a resource's conditions.
type Severity int

const (
	// Failed sets Synced=False, and Ready=False unless this generation was already Ready.
	Failed Severity = iota
	// Waiting sets Ready=False and leaves Synced true.
	Waiting
	// Pending is a short wait, such as for a new connection. Conditions that were set for the current
	// generation stay as they are, so a restart or a renewed credential does not make them flap.
	Pending
)

type classifiedError struct {
	error

	severity Severity
	reason   xpv2.ConditionReason
}

func (e classifiedError) Unwrap() error { return e.error }

// Failf returns an error with the severity Failed, which someone must act on. The format may use %w.
func Failf(reason xpv2.ConditionReason, format string, args ...any) error {
	return classifiedError{fmt.Errorf(format, args...), Failed, reason}
}

// Waitf returns an error with the severity Waiting. The format may use %w.
func Waitf(reason xpv2.ConditionReason, format string, args ...any) error {
	return classifiedError{fmt.Errorf(format, args...), Waiting, reason}
}

// Pendingf returns an error with the severity Pending. The format may use %w.
func Pendingf(reason xpv2.ConditionReason, format string, args ...any) error {
	return classifiedError{fmt.Errorf(format, args...), Pending, reason}
}

// ControlPlanef adds context to an error from the control plane. It keeps only the error's text,
// so that a 401 or 503 from the control plane is not mistaken for one from a target cluster.
func ControlPlanef(err error, format string, args ...any) error {
	return errors.New(fmt.Sprintf(format, args...) + ": " + err.Error())
}

// SeverityAndReason returns an error's severity and reason. They default to Failed and ReconcileError.
func SeverityAndReason(err error) (Severity, xpv2.ConditionReason) {
	var classified classifiedError
	if errors.As(err, &classified) {
		return classified.severity, classified.reason
	}
	return Failed, xpv2.ReasonReconcileError
}

// IsFailure reports whether err is an error that someone must act on.
func IsFailure(err error) bool {
	severity, _ := SeverityAndReason(err)
	return err != nil && severity == Failed
}
