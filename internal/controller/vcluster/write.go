package vcluster

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// Create installs the release.
func (e *external) Create(ctx context.Context) error { return e.write(ctx, e.converge) }

// Update upgrades, repairs, pauses or resumes the release.
func (e *external) Update(ctx context.Context) error { return e.write(ctx, e.converge) }

// write runs act with the host namespace to itself, on what the host holds
// by then: the CLI would overwrite a release that has appeared since Observe.
func (e *external) write(ctx context.Context, act func(context.Context, cli.Target, *host.State, ownership.Claim) error) error {
	leave, err := e.queue.enter(e.identity.UID+"/"+e.place.namespace, string(e.vc.UID), e.scope.Waker())
	if err != nil {
		return err
	}
	defer leave()

	settings, err := e.place.hostSettings()
	if err != nil {
		return err
	}
	state, err := e.read(ctx)
	if err != nil {
		return err
	}
	claim, err := e.claim(ctx, state)
	if err != nil {
		return err
	}
	return act(ctx, cli.Target{Host: settings, Namespace: e.place.namespace, Name: e.place.name, Redact: e.scope.Hidden().Text}, state, claim)
}

func (e *external) converge(ctx context.Context, target cli.Target, state *host.State, claim ownership.Claim) error {
	d, p, err := e.decide(ctx, state, claim)
	if err != nil || p.why == "" {
		return err
	}
	if err := e.scope.Bind(ctx, e.place.binding()); err != nil {
		return err
	}
	if p.apply {
		if err := e.ensureNamespace(ctx); err != nil {
			return err
		}
	}
	// A call may take minutes, in which Ready must not stay true. After a failure it is false already.
	if e.memory.pace.failure == nil {
		if err := e.scope.SaveStatus(ctx); err != nil {
			return err
		}
	}
	err = e.execute(ctx, target, state, d, p)
	if err != nil && p.apply && p.pause && state.Workload != nil {
		// A change that fails must not leave running what is meant to be paused.
		_ = e.cli.Pause(ctx, target) // The next attempt pauses too; the first failure is the one to report.
	}
	e.memory.pace.record(e.change(d, p), err, time.Now())
	return err
}

func (e *external) ensureNamespace(ctx context.Context) error {
	err := e.site.EnsureNamespace(ctx, e.scope.Mark(), ptr.Deref(e.vc.Spec.ForProvider.CreateNamespace, true), e.place.namespaceLabels())
	switch {
	case errors.Is(err, host.ErrNoNamespace):
		e.watchNamespace()
		return condition.Waitf(v1alpha1.ReasonWaitingForHostNamespace, "%w; create it, or set createNamespace to true", err)
	case errors.Is(err, host.ErrNamespaceTerminating):
		e.watchNamespace()
		return condition.Waitf(v1alpha1.ReasonWaitingForHostNamespace, "%w", err)
	}
	return explainRefusal(err)
}

func (e *external) execute(ctx context.Context, target cli.Target, state *host.State, d *release, p plan) error {
	applied := "Upgraded"
	if !state.Exists() {
		applied = "Installed"
	}
	for _, step := range []struct {
		needed bool
		event  string
		run    func() error
	}{
		{p.unlock, "Unlocked", func() error { return e.site.Unlock(ctx, state.Latest()) }},
		{p.restoreConfig, "Repaired", func() error { return e.site.RestoreConfig(ctx, state.Latest()) }},
		{p.resume, "Resumed", func() error { return cliFailure(e.cli.Resume(ctx, target)) }},
		{p.apply, applied, func() error { return e.apply(ctx, target, d) }},
		{p.pause, "Paused", func() error { return cliFailure(e.cli.Pause(ctx, target)) }},
		{p.scaleUp, "Repaired", func() error { return e.site.Scale(ctx, state.Workload, d.replicas()) }},
	} {
		if !step.needed {
			continue
		}
		if err := step.run(); err != nil {
			return explainRefusal(err)
		}
		message := step.event + " " + e.place.String()
		if step.event == "Upgraded" || step.event == "Repaired" {
			message += ", as " + p.why
		}
		e.scope.Event(step.event, message)
	}
	if p.drift {
		e.scope.Repaired(1)
	}
	return nil
}

func (e *external) apply(ctx context.Context, target cli.Target, d *release) error {
	file, err := values.ToYAML(map[string]any(d.values))
	if err != nil {
		return errors.Wrap(err, "cannot write the values")
	}
	return cliFailure(e.cli.Apply(ctx, target, d.chart, file))
}
