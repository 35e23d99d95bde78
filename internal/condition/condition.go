// Package condition lets an error say how it shows on a resource: as ordinary waiting
// (Ready=False) or as something that a person must fix (Synced=False), and with which reason.
// Wrapping an error keeps that; the outermost verdict wins.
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
	// Pending is a short wait for a first answer. Conditions that describe this generation stay as
	// they are, so a restart or a renewed credential does not make them flap.
	Pending
)

type verdict struct {
	error

	severity Severity
	reason   xpv2.ConditionReason
}

func (v verdict) Unwrap() error { return v.error }

// Failf returns an error that someone must act on. The format may use %w.
func Failf(reason xpv2.ConditionReason, format string, args ...any) error {
	return verdict{fmt.Errorf(format, args...), Failed, reason}
}

// Waitf returns an error that stands for ordinary waiting. The format may use %w.
func Waitf(reason xpv2.ConditionReason, format string, args ...any) error {
	return verdict{fmt.Errorf(format, args...), Waiting, reason}
}

// Pendingf returns an error that stands for an answer that is on its way. The format may use %w.
func Pendingf(reason xpv2.ConditionReason, format string, args ...any) error {
	return verdict{fmt.Errorf(format, args...), Pending, reason}
}

// ControlPlanef describes an error of the control plane's, and keeps only its text:
// its 401 or 503 must not pass for that of a managed cluster.
func ControlPlanef(err error, format string, args ...any) error {
	return errors.New(fmt.Sprintf(format, args...) + ": " + err.Error())
}

// Of returns an error's severity and reason. An error that has none is a failure.
func Of(err error) (Severity, xpv2.ConditionReason) {
	var v verdict
	if errors.As(err, &v) {
		return v.severity, v.reason
	}
	return Failed, xpv2.ReasonReconcileError
}

// IsFailure reports whether err is an error that someone must act on.
func IsFailure(err error) bool {
	severity, _ := Of(err)
	return err != nil && severity == Failed
}
